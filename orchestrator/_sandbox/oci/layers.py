"""Unpacks one layer of an image into a folder that the kernel's overlay can stack."""

import gzip
import hashlib
import io
import os
import posixpath
import stat
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

_REMOVED, _EMPTIED = ".wh.", ".wh..wh..opq"
_GZIP, _ZSTD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"


class BadLayer(Exception):
    """Why a layer cannot be used, as words that follow "a layer"."""


class _Digesting(io.RawIOBase):
    """Passes a stream on, and keeps its digest."""

    def __init__(self, stream: IO[bytes] | gzip.GzipFile) -> None:
        self._stream, self.digest = stream, hashlib.sha256()

    def readinto(self, buffer: Any) -> int:
        chunk = self._stream.read(len(buffer))
        self.digest.update(chunk)
        buffer[: len(chunk)] = chunk
        return len(chunk)


def unpack_layer(stream: IO[bytes], digest: str, folder: Path) -> None:
    """`digest` is that of the tar archive, before any compression."""
    start = stream.read(4)
    stream.seek(0)
    if start == _ZSTD:
        raise BadLayer("is compressed with zstd, where only gzip is read")
    source = _Digesting(gzip.GzipFile(fileobj=stream) if start.startswith(_GZIP) else stream)
    with tarfile.open(fileobj=source, mode="r|", bufsize=2**16, encoding="utf-8") as archive:
        # The stock filters would drop the owners and modes that a system needs. `_checked` is ours.
        archive.extraction_filter = lambda member, _: member
        archive.errorlevel = 2
        archive.extractall(folder, _checked(archive, folder.resolve()), numeric_owner=True)
    while source.read(2**16):
        pass
    if f"sha256:{source.digest.hexdigest()}" != digest:
        raise BadLayer("does not match its digest")
    os.sync()  # It is about to be named as whole, for good.


def _checked(archive: tarfile.TarFile, folder: Path) -> Iterator[tarfile.TarInfo]:
    """The members to extract. Each is let through only once it cannot lead out of the folder."""
    folders = {""}
    for member in archive:
        if not (name := _inside(member.name)):
            continue
        parent, last = posixpath.split(name)
        _make_folders(folder, parent, folders)
        if last == _EMPTIED:
            os.setxattr(folder / parent, "trusted.overlay.opaque", b"y")
        elif last.startswith(_REMOVED):
            _mark_removed(folder / parent, last.removeprefix(_REMOVED))
        elif member.isdir():
            _make_folders(folder, name, folders)
            member.name = name
            yield member
        elif member.isfile() or member.issym() or member.islnk() or member.isfifo():
            if name in folders:
                raise BadLayer(f"has both a folder and a file at {name!r}")
            (folder / name).unlink(missing_ok=True)
            if member.islnk():
                _link(folder, name, _inside(member.linkname), folders)
            else:
                member.name = name
                yield member


def _inside(name: str) -> str:
    return posixpath.normpath(f"/{name}").lstrip("/")


def _make_folders(top: Path, name: str, folders: set[str]) -> None:
    """`folders` are those known to be no links."""
    path = ""
    for part in [] if name in folders else name.split("/"):
        if (path := posixpath.join(path, part)) in folders:
            continue
        was_removed = (top / path).is_char_device() and not (top / path).is_symlink()
        if was_removed:
            (top / path).unlink()
        elif os.path.lexists(top / path):
            raise BadLayer(f"puts a file inside {path!r}, which is not a folder")
        (top / path).mkdir()
        (top / path).chmod(0o755)
        if was_removed:
            os.setxattr(top / path, "trusted.overlay.opaque", b"y")
        folders.add(path)


def _mark_removed(parent: Path, name: str) -> None:
    """It hides what lower layers have, and nothing of this one's."""
    if name in ("", ".", ".."):
        raise BadLayer("removes a file that has no name")
    if not os.path.lexists(path := parent / name):
        os.mknod(path, stat.S_IFCHR, 0)
    elif path.is_dir() and not path.is_symlink():
        os.setxattr(path, "trusted.overlay.opaque", b"y")


def _link(folder: Path, name: str, target: str, folders: set[str]) -> None:
    if posixpath.dirname(target) not in folders or not os.path.lexists(folder / target):
        raise BadLayer(f"links {name!r} to {target!r}, which it does not have")
    os.link(folder / target, folder / name, follow_symlinks=False)
