"""Reads a process that waits in a watched call: its ids, its memory and its descriptors."""

from __future__ import annotations

import os
import struct

from . import seccomp

MOST_PARENTS = 64
UNREADABLE = (OSError, ValueError, OverflowError, LookupError)
"""What reading raises, where the process has gone, is shut to us or gave a wild pointer."""

_PAGE = 4096
_MOST_LINKS = 40
_OUR_MOUNTS = os.readlink(b"/proc/self/ns/mnt")


class Caller:
    """Within `with`, the world has this process's rights to files, which /proc asks for."""

    def __init__(self, call: seccomp.Call) -> None:
        self.pid = call.thread
        self.folder = f"/proc/{call.thread}"
        self._word = call.word
        self._memory = -1
        self._pages: dict[int, bytes] = {}
        self._parent = self._session = self._uid = self._gid = 0

    def __enter__(self) -> Caller:
        try:
            status = _contents(f"{self.folder}/status")
            self.pid, self._parent, self._uid, self._gid, self._session = (
                int(status.partition(b"\n%b:" % name)[2].split(None, 1)[0])
                for name in (b"Tgid", b"PPid", b"Uid", b"Gid", b"NSsid")
            )
            _act_as(self._uid, self._gid)
            self._memory = os.open(f"{self.folder}/mem", os.O_RDWR)
        except UNREADABLE:
            pass  # Each read then fails, and the event says so.
        return self

    def __exit__(self, *_: object) -> None:
        _act_as(0, 0)
        # The change shut /proc/1 to a root agent, whose programs may log through it.
        seccomp.syscall("prctl", seccomp.PR_SET_DUMPABLE, 1)
        if self._memory >= 0:
            os.close(self._memory)

    def parents(self) -> list[int]:
        """Nearest first. A session's leader is an ancestor too, even of an orphan."""
        ours = (0, 1, os.getpid())
        found: list[int] = []
        pid = self._parent
        try:
            while pid not in ours and len(found) < MOST_PARENTS - 1:
                found.append(pid)
                pid = int(_contents(f"/proc/{pid}/stat").rpartition(b")")[2].split(None, 2)[1])
        except UNREADABLE:
            pass
        if self._session not in (*ours, self.pid, *found):
            found.append(self._session)
        return found

    def read(self, address: int, size: int) -> bytes:
        data = os.pread(self._memory, size, _untagged(address))
        if len(data) < size:
            raise ValueError("the memory ends")
        return data

    def write(self, address: int, data: bytes) -> None:
        os.pwrite(self._memory, data, _untagged(address))

    def words(self, address: int, count: int) -> tuple[int, ...]:
        layout = f"={count}{'Q' if self._word == 8 else 'I'}"
        return struct.unpack(layout, self.read(address, count * self._word))

    def string(self, address: int, most: int) -> bytes:
        """Up to its NUL, or else `most` + 1 bytes."""
        text = b""
        while len(text) <= most:
            page, start = divmod(address + len(text), _PAGE)
            if page not in self._pages:
                self._pages = {page: self.read(page * _PAGE, _PAGE)}
            end = self._pages[page].find(b"\0", start)
            if end >= 0:
                text += self._pages[page][start:end]
                break
            text += self._pages[page][start:]
        return text[: most + 1]

    def link(self, name: str) -> bytes:
        return os.readlink(f"{self.folder}/{name}".encode())

    def socket(self, descriptor: int) -> tuple[str, int]:
        """Its protocol's name, and its inode."""
        file = f"{self.folder}/fd/{descriptor}"
        name = os.getxattr(file, "system.sockprotoname")
        return name.rstrip(b"\0").decode(), os.stat(file).st_ino

    def flags(self, descriptor: int) -> int:
        info = _contents(f"{self.folder}/fdinfo/{descriptor}")
        return int(info.partition(b"flags:")[2].split()[0], 8)

    def lacks(self, path: bytes) -> bool:
        """Whether there is surely no such file. Our /proc/self is not its, so /proc is never sure."""
        start = b"/root/" if path.startswith(b"/") else b"/cwd/"
        if os.path.lexists(self.folder.encode() + start + path):
            return False
        try:
            if self.link("root") != b"/" or self.link("ns/mnt") != _OUR_MOUNTS:
                return False
            left, walked, links = path.split(b"/"), b"/", 0
            if not path.startswith(b"/"):
                walked = self.link("cwd")
                if not os.path.samefile(walked, f"{self.folder}/cwd"):
                    return False
        except OSError:
            return False
        while left and links < _MOST_LINKS and not (walked + b"/").startswith(b"/proc/"):
            file = os.path.normpath(os.path.join(walked, left.pop(0)))
            try:
                target = os.readlink(file)
            except FileNotFoundError:
                return True
            except OSError:
                walked = file
            else:
                left[:0], links = target.split(b"/"), links + 1
                if target.startswith(b"/"):
                    walked = b"/"
        return False


def local_port(protocol: str, inode: int) -> int | None:
    """None for a socket that is neither bound nor connected."""
    with open(f"/proc/net/{protocol.lower().replace('v6', '6')}", "rb") as table:
        for row in map(bytes.split, table):
            if row[9] == b"%d" % inode:
                return int(row[1].rpartition(b":")[2], 16)
    return None


def _act_as(uid: int, gid: int) -> None:
    seccomp.syscall("setfsgid", gid)
    seccomp.syscall("setfsuid", uid)


def _untagged(address: int) -> int:
    """On arm64, a pointer's top byte is free for the program's own use."""
    return address % 2**56


def _contents(file: str) -> bytes:
    descriptor = os.open(file, os.O_RDONLY)
    try:
        return os.read(descriptor, 2**14)
    finally:
        os.close(descriptor)
