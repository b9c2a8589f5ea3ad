"""What a node needs from the driver, since they share no file system."""

import os
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from orchestrator._episode.job import Job
from orchestrator._eval.agent_files import python_file
from orchestrator._packs import context_shapes
from orchestrator._packs.folder import files_of
from orchestrator._packs.format.sandbox import Sandbox

from .credentials import GOOGLE_KEY_FILE, forwarded_variables

_GOOGLE_KEY = "keys/google.json"
_FUNCTION = "agent/function.pickle"


@dataclass(frozen=True)
class AgentCode:
    """What a node needs of the user's agent."""

    files: Collection[str] = ()
    """The names of those in its folder that are part of it."""
    pickled: bytes | None = None
    """A function that was handed to `evaluate()`."""


def _names(folder: Path, recorded: Collection[str]) -> set[str]:
    """With the modules that its digests leave out, as they do an empty `__init__.py`."""
    names = {name for name in recorded if (folder / name).is_file()}
    for inner in {Path(), *(above for name in names for above in Path(name).parents)}:
        names |= {(inner / file.name).as_posix() for file in (folder / inner).glob("*.py")}
    return names


@dataclass(frozen=True)
class JobBundle:
    """It travels in Ray's object store. A runtime environment would show keys in Ray's logs."""

    job: Job
    sandboxes: list[Sandbox]
    files: dict[str, tuple[bytes, bool]] = field(repr=False)
    """Each one's content, and whether it is executable."""
    variables: dict[str, str] = field(repr=False)
    agent_file: Path | None = None
    """Among `files`."""
    shape: context_shapes.Shape = field(default_factory=dict, repr=False)

    @classmethod
    def packed(
        cls, job: Job, sandboxes: Iterable[Sandbox], agent: AgentCode | None = None
    ) -> "JobBundle":
        agent, on_node = agent or AgentCode(), None
        root = Path(job.pack_folder)
        paths = {f"pack/{file.relative_to(root).as_posix()}": file for file in files_of(root)}
        if job.foreign_agent and (agent_file := python_file(job.agent)):
            folder = agent_file.absolute().parent
            names = _names(folder, agent.files)
            paths.update({f"agent/{folder.resolve().name}/{name}": folder / name for name in names})
            # The folder keeps its name, by which its modules may import each other.
            on_node = Path("agent", folder.resolve().name, agent_file.name)
        variables = forwarded_variables(job)
        # A path that is not the driver's is one that the user knows the nodes to have.
        if (key_file := Path(variables.get(GOOGLE_KEY_FILE, ""))).is_file():
            paths[_GOOGLE_KEY] = key_file
        files = {
            name: (path.read_bytes(), os.access(path, os.X_OK)) for name, path in paths.items()
        }
        if agent.pickled:
            files[_FUNCTION] = agent.pickled, False
        distinct = list({sandbox.model_dump_json(): sandbox for sandbox in sandboxes}.values())
        return cls(
            job=job,
            sandboxes=distinct,
            shape=context_shapes.shape_of(root, distinct),
            files=files,
            variables=variables,
            agent_file=on_node,
        )

    def unpack(self, folder: Path) -> Job:
        """The job, with this node's paths."""
        for name, (content, executable) in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
            (folder / name).chmod(0o755 if executable else 0o644)
        context_shapes.restore(folder / "pack", self.shape)
        os.environ.update(self.variables)
        if _GOOGLE_KEY in self.files:
            (folder / _GOOGLE_KEY).chmod(0o600)
            os.environ[GOOGLE_KEY_FILE] = str(folder / _GOOGLE_KEY)
        paths = {"pack_folder": str(folder / "pack"), "log_folder": str(folder / "logs")}
        if _FUNCTION in self.files:
            paths["function_file"] = str(folder / _FUNCTION)
        elif self.agent_file:
            _, at, name = self.job.agent.rpartition(".py@")
            paths["agent"] = str(folder / self.agent_file)
            if at:
                paths["agent"] += f"@{name}"
        return self.job.model_copy(update=paths)
