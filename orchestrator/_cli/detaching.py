"""Puts a command's work out of reach of the program that started it.

An MCP client closes its server's stdin, sends SIGTERM after two seconds and SIGKILL after two more,
to the process, its group or its descendants. Hidden tests can take minutes.
"""

import contextlib
import os
import signal
import socket
import sys
import threading
from typing import NoReturn

_NO_EXIT_CODE = 3


def detach() -> None:
    """Returns in a process of another session, which does not descend from this one.

    This one stays as a stand-in, and exits with the other's code. When it is signalled or killed,
    the other gets one SIGTERM. Call it before any thread starts.
    """
    sys.stdout.flush()
    sys.stderr.flush()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # If it came ignored, no exit code could be read.
    near, far = socket.socketpair()
    if middle := os.fork():
        far.close()
        _stand_in(near, middle)
    near.close()
    os.setsid()
    if os.fork():
        os._exit(0)
    if worker := os.fork():
        _supervise(far, worker)
    far.close()


def _stand_in(line: socket.socket, middle: int) -> NoReturn:
    def hang_up(*_: object) -> None:
        with contextlib.suppress(OSError):
            line.shutdown(socket.SHUT_WR)

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, hang_up)
    os.waitpid(middle, 0)
    code = line.recv(1)
    os._exit(code[0] if code else _NO_EXIT_CODE)


def _supervise(line: socket.socket, worker: int) -> NoReturn:
    def pass_on_hang_up() -> None:
        with contextlib.suppress(OSError):
            line.recv(1)
            os.kill(worker, signal.SIGTERM)

    try:
        threading.Thread(target=pass_on_hang_up, daemon=True).start()
        code = os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])
        if code >= 0:
            line.send(bytes([code]))
    finally:
        os._exit(0)
