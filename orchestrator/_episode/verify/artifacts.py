"""The files that cross from the agent's container to a separate verifier's."""

import posixpath
from dataclasses import dataclass
from fnmatch import fnmatchcase

from orchestrate_scorers.checks.reward import Artifact
from orchestrate_scorers.workspace import File, Files
from orchestrator._sandbox.container import ShellContainer
from orchestrator._sandbox.shell import Command

from ..shell.workspace import MAX_CAPTURE_BYTES


@dataclass(frozen=True)
class CapturedArtifact:
    """A file or folder from the agent's container, to be put in the verifier's."""

    path: str
    """What it replaces."""
    folder: str
    """Where its files are unpacked."""
    files: Files


def absolute(container: ShellContainer, artifact: Artifact) -> str:
    joined = posixpath.join(container.shell.login.cwd, artifact.path)
    return "/" + posixpath.normpath(joined).lstrip("/")


async def captured_artifacts(
    container: ShellContainer, artifacts: list[Artifact]
) -> list[CapturedArtifact]:
    """Outer ones first. Raises `ArchiveTooLarge` or `DamagedArchive`."""
    found = []
    room = MAX_CAPTURE_BYTES
    for artifact in artifacts:
        path = absolute(container, artifact)
        files = await container.capture(path, room)
        room -= sum(len(file.data) for file in files.values())
        parent, name = posixpath.split(path)
        # A file is captured just as a folder that holds one file of its own name would be.
        if files.keys() <= {name} and not await _is_folder(container, path):
            if files and not files[name].link:
                found.append(CapturedArtifact(path, parent, files))
            continue
        kept = {
            name: file
            for name, file in files.items()
            if _stays_inside(path, name, file)
            and not any(fnmatchcase(f"/./{name}/", f"*/{p.strip('/')}/*") for p in artifact.exclude)
        }
        found.append(CapturedArtifact(path, path, kept))
    return sorted(found, key=lambda captured: captured.path)


async def _is_folder(container: ShellContainer, path: str) -> bool:
    command = Command(["/bin/sh", "-c", '[ -d "$1" ]', "sh", path], cwd="/", user="0")
    return (await container.engine_shell.run(command)).exit_code == 0


def _stays_inside(root: str, name: str, file: File) -> bool:
    """A link that left its artifact could pass off the tests' own answers as the agent's."""
    if not file.link:
        return True
    if file.text.startswith("/"):
        return f"{file.text}/".startswith(f"{root}/") and ".." not in file.text.split("/")
    # Only at the start does `..` mean what it seems to: later it may follow another link.
    parts = file.text.split("/")
    climbs = parts.count("..")
    return climbs <= name.count("/") and ".." not in parts[climbs:]
