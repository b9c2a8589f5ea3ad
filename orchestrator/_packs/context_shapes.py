"""What a copy of a pack's files would lose of a build context: modes, links and empty folders."""

import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

from .folder import LITTER, is_environment, is_run_folder
from .format.sandbox import Sandbox, build_context, service_contexts

Shape = dict[str, int | str]
"""By path in the pack, a file's or folder's whole mode, or else where a link leads."""


def shape_of(root: Path, sandboxes: Iterable[Sandbox]) -> Shape:
    shape: Shape = {}
    for context, path, is_copied in _entries(root, sandboxes):
        name = path.relative_to(root).as_posix()
        if is_copied and not path.is_symlink():
            shape[name] = path.lstat().st_mode
        elif is_copied and _is_kept_as_link(context, path):
            shape[name] = os.readlink(path)
    return shape


def lost_in_a_copy(root: Path, sandboxes: Iterable[Sandbox]) -> list[Path]:
    """What even its shape cannot bring back, and a build may have wanted."""
    return [
        path
        for context, path, is_copied in _entries(root, sandboxes)
        if path.name == ".git"
        or (is_copied and path.is_symlink() and not _is_kept_as_link(context, path))
    ]


def restore(root: Path, shape: Shape) -> None:
    """In a copy that has the files. No digest of the pack changes by it."""
    for name, kind in shape.items():
        path = root / name
        if isinstance(kind, str):
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            path.unlink(missing_ok=True)
            path.symlink_to(kind)
        elif stat.S_ISDIR(kind):
            path.mkdir(parents=True, exist_ok=True)
            path.chmod(stat.S_IMODE(kind) | stat.S_IRWXU)  # Or the copy could not be removed.
        elif path.is_file():
            path.chmod(kind & 0o1777)


def _is_kept_as_link(context: Path, link: Path) -> bool:
    """One to a file elsewhere stands for that file in the digests, so a copy holds the file."""
    if not os.path.exists(link):
        return True
    return not link.readlink().is_absolute() and link.resolve().is_relative_to(context.resolve())


def _entries(root: Path, sandboxes: Iterable[Sandbox]) -> Iterator[tuple[Path, Path, bool]]:
    """Each with its context, and whether a copy of the pack has it. A folder precedes its own."""
    names = {name for one in sandboxes for name in (build_context(one), *service_contexts(one))}
    for context in sorted(root / name for name in names if name and name != "."):
        for folder, folders, files in os.walk(context):
            for path in (Path(folder, name) for name in (*folders, *files)):
                is_left_out = LITTER.fullmatch(path.name) or (
                    path.name in folders and (is_environment(path) or is_run_folder(path))
                )
                yield context, path, not is_left_out
                if is_left_out and path.name in folders:
                    folders.remove(path.name)
