"""The sandbox's own configuration, for what a Dockerfile or a compose file cannot say."""

from typing import Literal, Self

from pydantic import Field, model_validator

from orchestrator._packs.format.sandbox import Sandbox

_DISK_MB = 256


class SandboxConfig(Sandbox):
    """A pack's `sandbox` section, with defaults that suit evals written for Docker."""

    profile: Literal["strict", "loose"] = "loose"
    memory_mb: int = Field(2048, ge=32)
    cpus: float = Field(2, ge=0.01)
    processes: int = Field(1024, ge=8)
    disk_mb: int = Field(_DISK_MB, ge=1)

    @model_validator(mode="after")
    def _enforceable(self) -> Self:
        if self.profile == "loose" and self.disk_mb != _DISK_MB:
            raise ValueError(
                "disk_mb cannot be enforced on a writable system. Use the strict profile."
            )
        if self.allow_hosts:
            raise ValueError(
                "allow_hosts is for a pack's episodes, whose user agrees on the command line. "
                "Drop it, or open the whole network with network=True."
            )
        if self.sink:
            raise ValueError("sink is for a pack's episodes, which record activity. Drop it.")
        return self

    def __hash__(self) -> int:
        # Equal configurations may list their variables in different orders.
        return hash(self.model_dump_json(exclude={"env", "build", "services"}))
