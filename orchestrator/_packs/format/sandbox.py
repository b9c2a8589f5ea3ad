"""The part of the pack format that describes the container, the shell and the workspace."""

from pathlib import Path, PurePosixPath
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from orchestrator._settings.hosts import host_pattern

from .images import Build, PackPath
from .services import Service, ServiceName, Services
from .strict import Strict, added_later

ShellTool = Literal["bash", "read_file", "write_file", "edit_file"]
Identifier = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,63}$")]


def _inside(path: str) -> str:
    parts = PurePosixPath(path).parts
    if not parts or path.startswith("/") or ".." in parts or "\0" in path:
        raise ValueError(f"'{path}' must be a path inside the workspace, like src/app.py.")
    return "/".join(parts)


WorkspacePath = Annotated[str, AfterValidator(_inside)]
HostPattern = Annotated[str, AfterValidator(host_pattern)]


class Sandbox(Strict):
    """The container that an episode runs in: its image, resources and privileges."""

    memory_mb: int = Field(512, ge=32)
    cpus: float = Field(1, ge=0.01)
    processes: int = Field(128, ge=8)
    disk_mb: int = Field(64, ge=1, description="For the workspace, and again for /tmp.")
    shm_mb: Annotated[int, Field(ge=1)] | None = added_later(None, "The size of /dev/shm.")
    packages: list[Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9+.=:~-]+$")]] = Field(
        [], description="Debian packages."
    )
    python_packages: list[Annotated[str, Field(pattern=r"^[A-Za-z0-9][^@/\n]*$")]] = Field(
        [], description="Requirements, such as pytest==8.3.5."
    )
    image: str | None = Field(None, description="An image to build on, in place of our base.")
    dockerfile: PackPath | None = Field(
        None, description="A Dockerfile in the pack, to the same end."
    )
    build: Build = added_later(Build(), "How that Dockerfile is built.")
    oci_runtime: str | None = Field(None, description="Such as runsc, for gVisor.")
    profile: Literal["strict", "loose"] = Field(
        "strict", description="loose gives the agent root and a writable system."
    )
    network: bool = Field(False, description="For the loose profile only.")
    sink: bool = Field(
        False,
        description="For the strict profile. Answers connections to any address inside the "
        "container, and records what is sent.",
    )
    user: str | None = Field(None, description="For the loose profile. Default: the image's.")
    workdir: str | None = Field(None, description="For the loose profile. Default: the image's.")
    env: dict[str, str] = Field({}, description="Variables for the agent's commands.")
    allow_hosts: list[HostPattern] = added_later(
        [], "Hosts that the agent needs. The user must agree."
    )
    services: Services = added_later({}, "Containers beside the agent's.")
    networks: list[ServiceName] = added_later(
        ["default"], "The agent reaches the services on these."
    )
    aliases: list[ServiceName] = added_later([], "Host names by which services reach the agent.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.image and self.dockerfile:
            raise ValueError("names both an image and a dockerfile. Keep one.")
        if self.profile == "strict" and (self.network or self.user or self.workdir):
            raise ValueError(
                "network, user and workdir need `profile: loose`. Add it, or drop them."
            )
        if self.network and self.allow_hosts:
            raise ValueError("`network: true` reaches every host. Keep it, or allow_hosts.")
        return self


def build_context(source: Sandbox | Service) -> str | None:
    """The pack's folder that the image is built from, if there is a Dockerfile."""
    if not source.dockerfile:
        return None
    return str(Path(source.build.context or Path(source.dockerfile).parent))


def image_sources(sandbox: Sandbox) -> list[Sandbox | Service]:
    """Itself, then its services by name."""
    return [sandbox, *(sandbox.services[name] for name in sorted(sandbox.services))]


def service_contexts(sandbox: Sandbox) -> list[str]:
    return list(filter(None, map(build_context, image_sources(sandbox)[1:])))


class CommandTool(Strict):
    """A tool that runs a fixed shell command in the workspace."""

    description: str
    run: str
    args: dict[Identifier, str] = Field(
        {}, description="Name to description. Each reaches the command as a variable."
    )


class Shell(Strict):
    """The tools with which the agent runs commands and edits files, and their limits."""

    tools: list[ShellTool] = ["bash", "read_file", "write_file", "edit_file"]
    commands: dict[Identifier, CommandTool] = {}
    command_seconds: float = Field(120, gt=0)
    output_bytes: int = Field(16_384, ge=256, le=2**20)
    login: bool = added_later(False, "Commands get what the image's profile and ~/.bashrc set up.")


class Workspace(Strict):
    """The files that the agent starts with."""

    folder: PackPath | None = Field(None, description="A folder of the pack to copy in.")
    files: dict[WorkspacePath, str] = Field({}, description="Path to text, laid over that.")
    setup: str | None = Field(None, description="A command to run there, before the agent starts.")
