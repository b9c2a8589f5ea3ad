"""Tar streams to and from containers. One that comes out is hostile, and never touches a disk."""

import io
import itertools
import tarfile
from collections.abc import Iterable, Iterator, Mapping

from orchestrate_scorers.workspace import File, Files

from .tar_reader import ArchiveTooLarge, DamagedArchive, entries

__all__ = [
    "LONGEST_NAME",
    "MAX_ENTRIES",
    "ArchiveTooLarge",
    "DamagedArchive",
    "Uncapturable",
    "collected",
    "largest_archive",
    "overlaid",
    "pack_files",
    "unpack_files",
]

MAX_ENTRIES = 20_000
_HEADERS_ALLOWANCE = MAX_ENTRIES * 2048
LONGEST_NAME = 3000


class Uncapturable(ArchiveTooLarge):
    """The container's own programs gave no whole archive. That is never the engine's fault."""


def largest_archive(most_bytes: int) -> int:
    """The size of one whose files hold this much."""
    return most_bytes + _HEADERS_ALLOWANCE


def pack_files(files: Mapping[str, File]) -> bytes:
    """The same files always give the same bytes. Links come last, so nothing is written through one."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", encoding="utf-8") as archive:
        for name, file in sorted(files.items(), key=lambda item: (item[1].link, item[0])):
            entry = tarfile.TarInfo(name)
            entry.mode = 0o755 if file.executable else 0o644
            if file.link:
                entry.type, entry.linkname = tarfile.SYMTYPE, file.text
            else:
                entry.size = len(file.data)
            archive.addfile(entry, io.BytesIO(file.data))
    return buffer.getvalue()


def unpack_files(chunks: Iterable[bytes], most_bytes: int, *, deepest: int | None = None) -> Files:
    """The files and links under the archive's top folder, or the one file that it holds.

    Devices, pipes and names that point outside are dropped. A name of over `deepest` bytes makes
    the archive too large.
    """
    return collected(_members(chunks, most_bytes, deepest), most_bytes)


def _members(
    chunks: Iterable[bytes], most_bytes: int, deepest: int | None
) -> Iterator[tuple[str, File | None]]:
    earlier: dict[str, File] = {}
    for entry, content in entries(chunks, largest_archive(most_bytes)):
        if deepest and len(entry.name.encode(errors="replace")) > deepest:
            raise ArchiveTooLarge
        file = None
        if entry.isfile():
            file = File(content, executable=bool(entry.mode & 0o100))
        elif entry.issym():
            file = File(_printable(entry.linkname).encode(), link=True)
        elif entry.islnk():
            file = earlier.get(_relative(entry.linkname) or "")
        if file and (name := _relative(entry.name)):
            earlier[name] = file
        yield entry.name, file


def collected(members: Iterable[tuple[str, File | None]], most_bytes: int) -> Files:
    """Members are named as in an archive, the top one first. None is what is no file or link."""
    files: Files = {}
    room = most_bytes
    for count, (path, file) in enumerate(members):
        if count > MAX_ENTRIES:
            raise ArchiveTooLarge
        if file and (name := _relative(path, top=count == 0)):
            files[name] = file
            room -= len(file.data)
            if room < 0:
                raise ArchiveTooLarge
    # A name that is not UTF-8 never takes the place of one that is.
    named = {_printable(name): file for name, file in files.items()}
    return overlaid({name: files.get(name, file) for name, file in named.items()}, {})


def overlaid(under: Files, over: Files) -> Files:
    """Both sets as one that can be unpacked: no file or link stands where a folder is needed."""
    taken = tuple(name + "/" for name in over)
    kept = {name: file for name, file in under.items() if not name.startswith(taken)}
    merged = {**kept, **over}
    # In this order, what is inside a folder comes right after the folder's name.
    names = sorted(merged, key=lambda name: name.replace("/", "\0"))
    in_the_way = {a for a, b in itertools.pairwise(names) if b.startswith(a + "/")}
    return {name: file for name, file in merged.items() if name not in in_the_way}


def _printable(name: str) -> str:
    """A question mark for each stray byte, so that no name grows too long to be unpacked."""
    return name.encode(errors="replace").decode()


def _relative(name: str, top: bool = False) -> str | None:
    if len(name.encode(errors="replace")) > LONGEST_NAME or "\0" in name:
        return None
    parts = name.split("/")
    if {"", ".", ".."} & set(parts):
        return None
    if len(parts) > 1:
        return "/".join(parts[1:])
    return name if top else None
