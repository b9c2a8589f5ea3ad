"""What a node needs from the driver, since they share no file system."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from orchestrator._episode.job import Job
from orchestrator._eval.agent_files import python_file
from orchestrator._packs.folder import files_of
from orchestrator._packs.format.sandbox import Sandbox

from .credentials import GOOGLE_KEY_FILE, forwarded_variables

_GOOGLE_KEY = "keys/google.json"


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
        variables = forwarded_variables(job)
        # A path that is not the driver's is one that the user knows the nodes to have.
        if (key_file := Path(variables.get(GOOGLE_KEY_FILE, ""))).is_file():
            paths[_GOOGLE_KEY] = key_file
        return cls(
            job=job,
            sandboxes=list({sandbox.model_dump_json(): sandbox for sandbox in sandboxes}.values()),
            files={
                name: (path.read_bytes(), os.access(path, os.X_OK)) for name, path in paths.items()
            },
            variables=variables,
        )

    def unpack(self, folder: Path) -> Job:
        """The job, with this node's paths."""
        for name, (content, executable) in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
            (folder / name).chmod(0o755 if executable else 0o644)
        os.environ.update(self.variables)
        if _GOOGLE_KEY in self.files:
            (folder / _GOOGLE_KEY).chmod(0o600)
            os.environ[GOOGLE_KEY_FILE] = str(folder / _GOOGLE_KEY)
        paths = {"pack_folder": str(folder / "pack"), "log_folder": str(folder / "logs")}
        if self.job.foreign_agent and (agent_file := python_file(self.job.agent)):
            _, at, name = self.job.agent.rpartition(".py@")
            paths["agent"] = str(folder / "agent" / agent_file.name)
            if at:
                paths["agent"] += f"@{name}"
        return self.job.model_copy(update=paths)
