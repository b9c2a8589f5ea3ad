"""Reads a container's files from outside. They are hostile, and may change as they are read."""

import contextlib
import errno
import itertools
import os
import posixpath
import stat
from collections.abc import Iterator

from orchestrate_scorers.workspace import File, Files

from ..archives import LONGEST_NAME, MAX_ENTRIES, ArchiveTooLarge, collected
from .linux import open_inside

# What an agent can bring about, by a link, a missing folder or a change in the meantime.
_NOT_THERE = {errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENAMETOOLONG, errno.EXDEV}


def files_at(root: str, path: str, most_bytes: int) -> Files:
    """What an engine's archive of the path would give. Raises `ArchiveTooLarge` past the cap."""
    parent, name = posixpath.split(f"{path}/" if path.endswith(("/.", "/..")) else path)
    with _closing(os.open(root, os.O_PATH | os.O_DIRECTORY)) as top:
        # As for any program, a slash at the end follows a link to a folder.
        folder = _opened(top, parent or "/", os.O_DIRECTORY, follow=True)
    if folder is None:
        return {}
    with _closing(folder):
        return collected(_entries(folder, name, most_bytes), most_bytes)


def text_at(root: str, path: str, most_bytes: int) -> str:
    """Following links, inside the root. Empty if it is no plain file of that size."""
    with _closing(os.open(root, os.O_PATH | os.O_DIRECTORY)) as top:
        if (found := _opened(top, path, 0, follow=True)) is None:
            return ""
    with _closing(found):
        status = os.fstat(found)
        if not stat.S_ISREG(status.st_mode) or status.st_size > most_bytes:
            return ""
        return _content(found, status.st_size).decode(errors="replace")


def _entries(folder: int, first: str, most_bytes: int) -> Iterator[tuple[str, File | None]]:
    """Each by its whole path, so that no depth uses up descriptors or the stack."""
    waiting, top = [""], first or "top"
    listed = itertools.count(1)
    while waiting:
        below = waiting.pop()
        found = _opened(folder, (first or ".") + below, os.O_NOFOLLOW, follow=False)
        if found is None:
            continue
        with _closing(found):
            status = os.fstat(found)
            yield top + below, _file(found, status, most_bytes)
            if not stat.S_ISDIR(status.st_mode):
                continue
            with contextlib.suppress(FileNotFoundError), os.scandir(_path_of(found)) as listing:
                for entry in listing:
                    # Counted now, so that a folder of millions is given up at the cap.
                    if next(listed) > MAX_ENTRIES:
                        raise ArchiveTooLarge
                    if len(os.fsencode(f"{top}{below}/{entry.name}")) <= LONGEST_NAME:
                        waiting.append(f"{below}/{entry.name}")


def _file(found: int, status: os.stat_result, most_bytes: int) -> File | None:
    if stat.S_ISLNK(status.st_mode):
        return File(os.readlink("", dir_fd=found).encode(errors="replace"), link=True)
    if not stat.S_ISREG(status.st_mode):
        return None
    if status.st_size > most_bytes:
        raise ArchiveTooLarge
    return File(_content(found, status.st_size), executable=bool(status.st_mode & 0o100))


def _content(found: int, size: int) -> bytes:
    with open(_path_of(found), "rb") as file:
        return file.read(size)


def _path_of(found: int) -> str:
    """It leads to the very file that was examined, whatever has its name by now."""
    return f"/proc/self/fd/{found}"


def _opened(folder: int, path: str, flags: int, *, follow: bool) -> int | None:
    """Only as a place, so that nothing happens to a pipe or a device."""
    try:
        return open_inside(folder, path, os.O_PATH | flags, follow=follow)
    except OSError as error:
        if error.errno in _NOT_THERE:
            return None
        raise


@contextlib.contextmanager
def _closing(descriptor: int) -> Iterator[int]:
    try:
        yield descriptor
    finally:
        os.close(descriptor)
