"""The kernel's side of the watch: a filter that holds a call until its listener has answered."""

from __future__ import annotations

import _socket  # `socket` is slow to import
import ctypes
import errno
import fcntl
import os
import select
import struct

PR_SET_DUMPABLE, PR_SET_CHILD_SUBREAPER = 4, 36

_X86_64, _I386, _ARM64, _ARM = 0xC000003E, 0x40000003, 0xC00000B7, 0x40000028
_X32 = 0x40000000
_NAMES = ("execve", "execveat", "connect", "sendto", "sendmsg", "sendmmsg", "prctl", "io_uring")
# (architecture, bytes in a pointer, the number of each call above). The machine's own comes first.
_ABIS = {
    "x86_64": [
        (_X86_64, 8, [59, 322, 42, 44, 46, 307, 157, 425]),
        (_X86_64, 4, [_X32 + number for number in (520, 545, 42, 44, 518, 538, 157, 425)]),
        (_I386, 4, [11, 358, 362, 369, 370, 345, 172, 425]),
    ],
    "aarch64": [
        (_ARM64, 8, [221, 281, 203, 206, 211, 269, 167, 425]),
        (_ARM, 4, [11, 387, 283, 290, 296, 374, 172, 425]),
    ],
}
_OUR_CALLS = {
    "x86_64": {"seccomp": 317, "sendmsg": 46, "prctl": 157, "setfsuid": 122, "setfsgid": 123},
    "aarch64": {"seccomp": 277, "sendmsg": 211, "prctl": 167, "setfsuid": 151, "setfsgid": 152},
}
_SOCKETCALL = 102

_LOAD, _IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_NUMBER_AT, _ARCHITECTURE_AT, _ARGUMENTS_AT = 0, 4, 16
_ALLOW, _NOTIFY, _ERRNO, _KILL = 0x7FFF0000, 0x7FC00000, 0x00050000, 0x80000000
_SET_FILTER, _SPEC_ALLOW, _NEW_LISTENER, _WAIT_KILLABLE = 1, 4, 8, 32
_RECEIVE, _SEND, _ADD_DESCRIPTOR, _SET_FLAGS = 0xC0502100, 0xC0182101, 0x40182103, 0x40082104
_CONTINUE = _AT_NUMBER = _WAKE_ON_THIS_CPU = 1
_NOTIFICATION = struct.Struct("=QIIiIQ6Q")

_syscall = ctypes.CDLL(None, use_errno=True).syscall
_syscall.restype = ctypes.c_long
_syscall.argtypes = [ctypes.c_ulong] * 7
# A 32-bit Python numbers its calls another way, so it finds no entry above and cannot watch.
_machine = os.uname().machine if struct.calcsize("P") == 8 else ""


def syscall(name: str, *arguments: int) -> int:
    result: int = _syscall(_OUR_CALLS[_machine][name], *arguments, *[0] * (6 - len(arguments)))
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{name} failed")
    return result


class Call:
    """A system call that waits for an answer."""

    def __init__(self, listener: int, notification: bytearray) -> None:
        self._listener = listener
        self._id, self.thread, _, number, architecture, _, *arguments = _NOTIFICATION.unpack(
            notification
        )
        self.name, self.word = "socketcall", 4
        for known, word, numbers in _ABIS[_machine]:
            if known == architecture and number in numbers:
                self.name, self.word = _NAMES[numbers.index(number)], word
        self.arguments: list[int] = [value % 256**self.word for value in arguments]

    @property
    def descriptor(self) -> int:
        """The first argument, of which the kernel heeds only half."""
        return self.arguments[0] % 2**32

    def answer(self, result: int | None = None) -> bool:
        """None lets the call go ahead, and a negative result is an error's number.

        False if a signal came first. The call is then made again, or never.
        """
        value, error, flags = 0, 0, _CONTINUE
        if result is not None:
            value, error, flags = max(result, 0), min(result, 0), 0
        try:
            fcntl.ioctl(self._listener, _SEND, struct.pack("=QqiI", self._id, value, error, flags))
        except OSError:
            return False
        return True

    def replace_descriptor(self, theirs: int, ours: int, flags: int) -> None:
        request = struct.pack("=QIIII", self._id, _AT_NUMBER, ours, theirs, flags & os.O_CLOEXEC)
        fcntl.ioctl(self._listener, _ADD_DESCRIPTOR, request)


def next_call(listener: int) -> Call | None:
    """Raises `EOFError` once no process has the listener's filter."""
    poller = select.poll()
    poller.register(listener, select.POLLIN)
    events = sum(event for _, event in poller.poll(0))
    if events & select.POLLHUP:
        raise EOFError
    if not events & select.POLLIN:
        return None
    notification = bytearray(_NOTIFICATION.size)
    try:
        fcntl.ioctl(listener, _RECEIVE, notification)
    except OSError:
        return None
    return Call(listener, notification)


class Filter:
    """Goes on a forked child, which sends its listener back over a socket."""

    def __init__(self, strict: bool) -> None:
        # Sending the listener is itself a watched call. This lets it by, and no exec inherits it.
        self._password = int.from_bytes(os.urandom(8), "little")
        code = _program(self._password, strict)
        self._code = ctypes.create_string_buffer(b"".join(code))
        self._program = _buffer("HP", len(code), ctypes.addressof(self._code))
        self._rights = _buffer("Niii", 20, _socket.SOL_SOCKET, _socket.SCM_RIGHTS, 0)
        self._data = _buffer("PN", ctypes.addressof(self._code), 1)
        data, rights = ctypes.addressof(self._data), ctypes.addressof(self._rights)
        self._message = _buffer("PIPNPNl", 0, 0, data, 1, rights, 20, 0)

    def install(self, to_world: int) -> None:
        flags, program = _NEW_LISTENER | _SPEC_ALLOW, ctypes.addressof(self._program)
        try:
            listener = syscall("seccomp", _SET_FILTER, flags | _WAIT_KILLABLE, program)
        except OSError:  # Before Linux 5.19.
            listener = syscall("seccomp", _SET_FILTER, flags, program)
        struct.pack_into("i", self._rights, 16, listener)
        syscall("sendmsg", to_world, ctypes.addressof(self._message), 0, self._password)
        os.close(listener)


def received_listener(source: _socket.socket) -> int | None:
    _, rights, _, _ = source.recvmsg(1, _socket.CMSG_LEN(4), _socket.MSG_CMSG_CLOEXEC)
    if not rights or len(rights[0][2]) < 4:
        return None
    listener: int = struct.unpack("i", rights[0][2])[0]
    try:  # noqa: SIM105 (contextlib would add to every episode's start-up)
        fcntl.ioctl(listener, _SET_FLAGS, _WAKE_ON_THIS_CPU)
    except OSError:
        pass  # Before Linux 6.6, a call only waits a little longer.
    return listener


def _buffer(layout: str, *values: int) -> ctypes.Array[ctypes.c_char]:
    return ctypes.create_string_buffer(struct.pack(layout, *values), 64)


def _program(password: int, strict: bool) -> list[bytes]:
    allow, notify = [_step(_RETURN, _ALLOW)], [_step(_RETURN, _NOTIFY)]
    actions = dict.fromkeys(_NAMES, notify)
    actions["sendto"] = _if_argument(4, 0, allow) + notify
    actions["sendmsg"] = _if_argument(3, password, allow) + notify
    # A process that is not dumpable cannot be read. It is told that it no longer is.
    pretend = _if_argument(1, 0, [_step(_RETURN, _ERRNO)])
    actions["prctl"] = _if(_ARGUMENTS_AT, PR_SET_DUMPABLE, pretend) + allow
    # A ring connects and sends with no call that a filter could see.
    actions["io_uring"] = [_step(_RETURN, _ERRNO | errno.ENOSYS)]
    if not strict:
        actions["io_uring"] = allow
    blocks: dict[int, list[bytes]] = {}
    for architecture, _, numbers in _ABIS[_machine]:
        for name, number in zip(_NAMES, numbers):
            blocks.setdefault(architecture, []).extend(_if(_NUMBER_AT, number, actions[name]))
    if _I386 in blocks:
        blocks[_I386] += _if(_NUMBER_AT, _SOCKETCALL, notify)
    code = []
    for architecture, block in blocks.items():
        code += _if(_ARCHITECTURE_AT, architecture, block + allow)
    return [*code, _step(_RETURN, _KILL)]


def _if_argument(index: int, value: int, then: list[bytes]) -> list[bytes]:
    at = _ARGUMENTS_AT + 8 * index
    return _if(at, value % 2**32, _if(at + 4, value >> 32, then))


def _if(at: int, value: int, then: list[bytes]) -> list[bytes]:
    return [_step(_LOAD, at), _step(_IF_EQUAL, value, skip=len(then)), *then]


def _step(operation: int, value: int, skip: int = 0) -> bytes:
    return struct.pack("=HBBI", operation, 0, skip, value)
