"""The system calls that Python's `os` lacks."""

import ctypes
import errno
import os
import struct

NO_DEVICES = 4
_MOVE, _RECURSIVE, _PRIVATE, _DETACH = 0x2000, 0x4000, 0x40000, 2
_NEW_MOUNT_NAMESPACE = 0x20000
_SET_CHILD_SUBREAPER = 36
_OPENAT2 = 437  # On every architecture that Docker runs on.
_NO_MAGIC_LINKS, _NO_LINKS, _IN_ROOT = 0x02, 0x04, 0x10
_SIGACTION = {"x86_64": 13, "aarch64": 134}
_RESERVED_SIGNALS, _IGNORED = (32, 33), 1
_OPEN_TRIES = 1000

_libc = ctypes.CDLL(None, use_errno=True)


def keep_mounts_private() -> None:
    """From here on, what this process mounts is unseen by others, and goes when it does."""
    _checked(_libc.unshare(_NEW_MOUNT_NAMESPACE), "a mount namespace")
    mount("none", "/", _RECURSIVE | _PRIVATE)


def adopt_orphans() -> None:
    """A container's process becomes our child as the runtime exits, so we learn how it ends."""
    _checked(_libc.prctl(_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0))), "prctl")


def stop_ignoring_reserved_signals() -> None:
    """glibc keeps two for its threads, and lets no one set them. `make` passes them on ignored."""
    default = bytes(32)
    for number in _RESERVED_SIGNALS:
        call, signal, size = map(ctypes.c_long, (_SIGACTION[os.uname().machine], number, 8))
        before = ctypes.create_string_buffer(32)
        _libc.syscall(call, signal, None, before, size)
        if struct.unpack_from("Q", before)[0] == _IGNORED:
            _libc.syscall(call, signal, default, None, size)


def mount(kind: str, target: str, flags: int = 0, options: str = "") -> None:
    name, path = kind.encode(), os.fsencode(target)
    result = _libc.mount(name, path, name, ctypes.c_ulong(flags), os.fsencode(options))
    _checked(result, f"mounting {kind} at {target}")


def move_mount(source: str, target: str) -> None:
    paths = os.fsencode(source), os.fsencode(target)
    _checked(_libc.mount(*paths, None, ctypes.c_ulong(_MOVE), None), f"moving {source}")


def unmount(target: str) -> None:
    """With all that is mounted under it."""
    _checked(_libc.umount2(os.fsencode(target), _DETACH), target)


def open_inside(root: int, path: str, flags: int, *, follow: bool) -> int:
    """Opens as if the folder `root` were the whole file system, so no link leads out of it.

    Without `follow`, a link anywhere but at the end of an `O_PATH` is an error.
    """
    resolve = _IN_ROOT | (_NO_MAGIC_LINKS if follow else _NO_LINKS)
    how = struct.pack("QQQ", flags | os.O_CLOEXEC, 0, resolve)
    number, folder, size = map(ctypes.c_long, (_OPENAT2, root, len(how)))
    for _ in range(_OPEN_TRIES):
        result = _libc.syscall(number, folder, os.fsencode(path), how, size)
        # A rename anywhere on the machine makes the kernel doubt a `..`, and ask for another try.
        if result >= 0 or ctypes.get_errno() != errno.EAGAIN:
            break
    return _checked(result, path)


def _checked(result: int, subject: str) -> int:
    if result < 0:
        code = ctypes.get_errno()
        raise OSError(code, os.strerror(code), subject)
    return result
