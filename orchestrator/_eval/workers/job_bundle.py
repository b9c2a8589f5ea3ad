"""What a node needs from the driver, since they share no file system."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from orchestrator._episode.job import Job
from orchestrator._eval.agent_files import python_file
from orchestrator._packs.folder import files_of
from orchestrator._packs.format.sandbox import Sandbox

FORWARD_VARIABLE = "ORCHESTRATE_FORWARD_ENV"

_OF_PROVIDERS = re.compile(
    r"_(API_KEY|BASE_URL|AUTH_TOKEN|API_VERSION)$|^(OPENAI|ANTHROPIC|AZUREAI)_"
)


@dataclass(frozen=True)
class JobBundle:
    """It travels in Ray's object store. A runtime environment would show keys in Ray's logs."""

    job: Job
    sandboxes: list[Sandbox]
    files: dict[str, tuple[bytes, bool]] = field(repr=False)
    """Each one's content, and whether it is executable."""
    variables: dict[str, str] = field(repr=False)

    @classmethod
    def packed(cls, job: Job, sandboxes: Iterable[Sandbox]) -> "JobBundle":
        root = Path(job.pack_folder)
        paths = {f"pack/{file.relative_to(root).as_posix()}": file for file in files_of(root)}
        if job.foreign_agent and (agent_file := python_file(job.agent)):
            # With the modules beside it, which it may import.
            paths.update({f"agent/{file.name}": file for file in agent_file.parent.glob("*.py")})
        named = os.environ.get(FORWARD_VARIABLE, "").replace(",", " ").split()
        return cls(
            job=job,
            sandboxes=list({sandbox.model_dump_json(): sandbox for sandbox in sandboxes}.values()),
            files={
                name: (path.read_bytes(), os.access(path, os.X_OK)) for name, path in paths.items()
            },
            variables={
                k: v for k, v in os.environ.items() if k in named or _OF_PROVIDERS.search(k)
            },
        )

    def unpack(self, folder: Path) -> Job:
        """The job, with this node's paths."""
        for name, (content, executable) in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
            (folder / name).chmod(0o755 if executable else 0o644)
        os.environ.update(self.variables)
        paths = {"pack_folder": str(folder / "pack"), "log_folder": str(folder / "logs")}
        if self.job.foreign_agent and (agent_file := python_file(self.job.agent)):
            _, at, name = self.job.agent.rpartition(".py@")
            paths["agent"] = str(folder / "agent" / agent_file.name)
            if at:
                paths["agent"] += f"@{name}"
        return self.job.model_copy(update=paths)
