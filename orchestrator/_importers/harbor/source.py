"""A Harbor task's folder. It may be a stranger's, so no link is followed out of it."""

import os
from collections.abc import Iterator
from pathlib import Path

from orchestrate_scorers.workspace import File, Files
from orchestrator._errors import InputError
from orchestrator._packs.folder import MAX_PACK_BYTES

TASK_FILE = "task.toml"
_MOST_ENTRIES = 100_000


def find_tasks(source: Path) -> dict[str, Path]:
    """By id. A folder that looks like a task but is none is found too, so as to be refused."""
    if source.name == TASK_FILE and source.is_file():
        source = source.parent
    if not source.is_dir():
        raise InputError(f"{source}: is no folder. Name a Harbor task, or a folder of them.")
    found = {}
    for folder, folders, names in os.walk(source):
        path = Path(folder)
        folders[:] = [name for name in folders if not name.startswith(".")]
        if TASK_FILE in names or "instruction.md" in names:
            if path == source:
                found[source.resolve().name] = path
            else:
                found[path.relative_to(source).as_posix()] = path
            folders.clear()
        for link in (path / name for name in folders if (path / name).is_symlink()):
            found[link.relative_to(source).as_posix()] = link
    if not found:
        raise InputError(
            f"{source}: holds no {TASK_FILE}. Name a Harbor task, or a folder of them."
        )
    return dict(sorted(found.items()))


class Source:
    """Reads one task's files, within limits on their size and number."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.empty_folders: list[str] = []
        self._real = folder.resolve()
        self._bytes = self._entries = 0

    def file(self, name: str) -> Path:
        path = self.folder / name
        self._require_inside(path, self._real)
        if not path.is_file():
            raise InputError(f"{path}: is missing, or is no plain file. Add it.")
        return path

    def files(self, name: str) -> Files:
        """A folder's files, with each link replaced by what it names."""
        top = self.folder / name
        if not os.path.lexists(top):
            return {}
        # What the agent is given may not draw on the rest of the task.
        bound = self._real / name if name == "environment" else self._real
        files = {}
        for path in self._walk(top, bound, ()):
            if name != "solution" and path.resolve().is_relative_to(self._real / "solution"):
                raise InputError(f"{path}: links to the solution. Replace the link with a copy.")
            status = path.stat()
            self._bytes += status.st_size
            if self._bytes > MAX_PACK_BYTES:
                raise InputError(f"{self.folder}: holds over 1 GiB. Put its data in an image.")
            files[path.relative_to(top).as_posix()] = File(
                path.read_bytes(), executable=bool(status.st_mode & 0o100)
            )
        return files

    def _walk(self, path: Path, bound: Path, above: tuple[Path, ...]) -> Iterator[Path]:
        real = self._require_inside(path, bound)
        self._entries += 1
        if self._entries > _MOST_ENTRIES or len(above) > 100:
            raise InputError(f"{self.folder}: has too many files or levels. Put them in an image.")
        if not path.name.isprintable():
            raise InputError(f"{str(path)!a}: has a name that is not plain text. Rename it.")
        if real in above:
            raise InputError(f"{path}: links to a folder that holds it. Remove the link.")
        if path.is_dir():
            children = sorted(path.iterdir())
            if above and not children:
                self.empty_folders.append(path.relative_to(self.folder).as_posix())
            for child in children:
                yield from self._walk(child, bound, (*above, real))
        elif path.is_file() and above:
            yield path
        else:
            raise InputError(f"{path}: is a broken link, or the wrong kind of file. Remove it.")

    @staticmethod
    def _require_inside(path: Path, bound: Path) -> Path:
        real = Path(os.path.realpath(path))
        if not real.is_relative_to(bound):
            raise InputError(f"{path}: links outside {bound.name}/. Replace the link with a copy.")
        return real
