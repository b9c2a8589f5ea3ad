"""Reads git's objects from a workspace's files, as an agent could with no git at hand.

Every object is read, whatever refers to it: a branch, a reflog, a stash or nothing.
"""

import contextlib
import hashlib
import posixpath
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from orchestrate_scorers.workspace import Files

_MOST_BYTES = 256 * 2**20
_LOOSE = re.compile(r"(^|/)[0-9a-f]{2}/[0-9a-f]{38}([0-9a-f]{24})?$")
_PACK = re.compile(rb"(?:# v[23] git bundle\n(?:[^\n]+\n)*\n)?PACK\0\0\0[\2\3]")
_KINDS = {1: b"commit", 2: b"tree", 3: b"blob", 4: b"tag"}
_DELTA_BY_OFFSET, _DELTA_BY_NAME = 6, 7
_DAMAGED = (zlib.error, IndexError, KeyError)

Place = tuple[str, int]
"""A file, and an offset in it."""


class _TooMuch(Exception):
    """The objects come to more than is read."""


@dataclass(frozen=True)
class _Entry:
    """An object as it is stored: whole, with its kind, or as a delta from a base."""

    place: Place
    data: bytes
    kind: bytes = b""
    base: Place | bytes | None = None


def linked_folders(files: Files) -> list[str]:
    """Where the workspace's repositories say that more of their objects are."""
    found = []
    for path, file in files.items():
        folder, name = posixpath.split(path)
        if path.endswith("objects/info/alternates"):
            lines = [line for line in file.text.splitlines() if line and line[0] != "#"]
            found += [posixpath.join(folder, "..", line) for line in lines]
        elif name == ".git":
            target = file.text.removeprefix("gitdir:").strip()
            found.append(posixpath.join(folder, re.sub(r"/worktrees/[^/]+$", "", target)))
    return sorted({posixpath.normpath(folder) for folder in found if "\0" not in folder})


def git_objects(files: Files) -> list[bytes]:
    """The contents of those that are loose, or in a pack or a bundle under any name."""
    reader = _Reader()
    with contextlib.suppress(_TooMuch):
        for path, file in files.items():
            with contextlib.suppress(*_DAMAGED):
                if start := _PACK.match(file.data):
                    for entry in reader.packed(path, file.data, start.end()):
                        reader.add(entry)
                elif _LOOSE.search(path):
                    reader.add(reader.loose(path, file.data))
    return reader.contents()


class _Reader:
    """Inflates entries, and applies each delta once its base is known."""

    def __init__(self) -> None:
        self._room = _MOST_BYTES
        self._known: dict[Place | bytes, tuple[bytes, bytes]] = {}
        self._waiting: dict[Place | bytes, list[_Entry]] = defaultdict(list)

    def contents(self) -> list[bytes]:
        # A delta whose base is missing, as in a thin pack, still shows the text that it adds.
        deltas = [entry.data for entries in self._waiting.values() for entry in entries]
        return list(dict.fromkeys([*(data for _, data in self._known.values()), *deltas]))

    def loose(self, path: str, data: bytes) -> _Entry:
        header, _, content = self._inflate(data, 0)[0].partition(b"\0")
        return _Entry((path, 0), content, header.partition(b" ")[0])

    def packed(self, path: str, data: bytes, at: int) -> Iterator[_Entry]:
        count = int.from_bytes(data[at : at + 4])
        # The pack's own checksum is all that tells how long its objects' names are.
        is_sha256 = hashlib.sha256(data[at - 8 : -32]).digest() == data[-32:]
        name_bytes = 32 if is_sha256 else 20
        at += 4
        for _ in range(count):
            start, kind = at, data[at] >> 4 & 7
            at = _after_number(data, at)
            base: Place | bytes | None = None
            if kind == _DELTA_BY_OFFSET:
                end, distance = _after_number(data, at), -1
                for byte in data[at:end][:10]:
                    distance = (distance + 1) << 7 | byte & 0x7F
                base, at = (path, start - distance), end
            elif kind == _DELTA_BY_NAME:
                base, at = data[at : at + name_bytes], at + name_bytes
            content, at = self._inflate(data, at)
            yield _Entry((path, start), content, b"" if base else _KINDS[kind], base)

    def add(self, first: _Entry) -> None:
        entries = [first]
        while entries:
            entry = entries.pop()
            kind, data = entry.kind, entry.data
            if entry.base is not None:
                if entry.base not in self._known:
                    self._waiting[entry.base].append(entry)
                    continue
                kind, base = self._known[entry.base]
                data = b"".join(map(self._counted, _pieces(base, data)))
            stored = b"%s %d\0%s" % (kind, len(data), data)
            for key in entry.place, hashlib.sha1(stored).digest(), hashlib.sha256(stored).digest():
                self._known[key] = kind, data
                entries += self._waiting.pop(key, [])

    def _inflate(self, data: bytes, at: int) -> tuple[bytes, int]:
        """The stream that starts there, and where it ends."""
        stream, parts = zlib.decompressobj(), []
        while not stream.eof and at < len(data):
            part = data[at : at + 4096]
            parts.append(self._counted(stream.decompress(part)))
            at += len(part) - len(stream.unused_data)
        return b"".join(parts), at

    def _counted(self, data: bytes) -> bytes:
        self._room -= len(data)
        if self._room < 0:
            raise _TooMuch
        return data


def _after_number(data: bytes, at: int) -> int:
    while data[at] & 0x80:
        at += 1
    return at + 1


def _pieces(base: bytes, delta: bytes) -> Iterator[bytes]:
    """After two sizes, each instruction gives new bytes or a span of the base."""
    at = _after_number(delta, _after_number(delta, 0))
    while at < len(delta):
        code = delta[at]
        at += 1
        if code < 0x80:
            yield delta[at : at + code]
            at += code
            continue
        span = 0
        for bit in range(7):
            if code >> bit & 1:
                span |= delta[at] << 8 * bit
                at += 1
        offset, size = span & 0xFFFFFFFF, span >> 32 or 0x10000
        yield base[offset : offset + size]
