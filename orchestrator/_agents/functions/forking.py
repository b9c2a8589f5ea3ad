"""The program that starts a function's processes. Its arguments: a socket, the agent, libraries.

It imports the libraries once, so that its forks start quickly and share their memory. Each fork
imports the agent's own code for itself, so that no two share a client or a connection.
"""

import asyncio
import contextlib
import gc
import importlib
import os
import signal
import socket
import sys
from collections.abc import Awaitable
from typing import Any, NoReturn

from orchestrator._errors import InputError

from .calling import play
from .loading import load
from .seats import Connection

START, END, READY = b"s", b"e", b"\n"
NUMBER_BYTES = 8


def as_bytes(number: int) -> bytes:
    return number.to_bytes(NUMBER_BYTES, signed=True)


def read_number(control: socket.socket) -> int:
    data = control.recv(NUMBER_BYTES, socket.MSG_WAITALL)
    if len(data) < NUMBER_BYTES:
        raise ConnectionError("the socket has closed")
    return int.from_bytes(data, signed=True)


def main() -> None:
    descriptor, spec, *libraries = sys.argv[1:]
    del sys.argv[1:]
    for name in libraries:
        with contextlib.suppress(Exception):  # If it matters, the agent's own import will say so.
            importlib.import_module(name)
    gc.freeze()
    forks: set[int] = set()
    with socket.socket(fileno=int(descriptor)) as control, contextlib.suppress(ConnectionError):
        while order := _received(control):
            word, descriptors = order
            if word == START:
                forks.add(answer := _fork(control, descriptors[0], spec))
            else:
                forks.remove(process := read_number(control))
                answer = _end(process)
            control.sendall(as_bytes(answer))
    for process in forks:
        _end(process)
    os._exit(0)


def _received(link: socket.socket) -> tuple[bytes, list[int]] | None:
    word, descriptors, _, _ = socket.recv_fds(link, 1, 1)
    for descriptor in descriptors:
        os.set_inheritable(descriptor, False)
    return (word, descriptors) if word else None


def _fork(control: socket.socket, descriptor: int, spec: str) -> int:
    process = os.fork()
    if not process:
        control.close()
        os.setpgid(0, 0)  # So that what the agent starts can be ended with it.
        _serve(socket.socket(fileno=descriptor), spec)
    os.close(descriptor)
    return process


def _end(process: int) -> int:
    """Its exit code. Only here is it waited for, so its id cannot have passed to another."""
    for kill in (os.kill, os.killpg):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            kill(process, signal.SIGKILL)
    return os.waitstatus_to_exitcode(os.waitpid(process, 0)[1])


def _serve(episodes: socket.socket, spec: str) -> NoReturn:
    """Plays one episode at a time, all on one event loop, to which the agent's clients are bound."""

    def await_on_loop(work: Awaitable[Any], connection: Connection) -> Any:
        return loop.run_until_complete(work)

    def is_idle() -> bool:
        """Tasks that are left would run on the next episode's clock. After `asyncio.run`, which
        unsets the loop, the agent's clients may be bound to one that has closed."""
        with contextlib.suppress(RuntimeError):
            is_ours = asyncio.get_event_loop() is loop and not loop.is_closed()
            return is_ours and not asyncio.all_tasks(loop)
        return False

    try:
        loop = asyncio.new_event_loop()
        asyncio.set_event_loop(loop)
        function = load(spec)
        episodes.sendall(READY)
        while order := _received(episodes):
            _, [descriptor] = order
            play(function, socket.socket(fileno=descriptor), await_on_loop, is_idle)
    except InputError as error:
        episodes.sendall(" ".join(str(error).split()).encode(errors="replace") + READY)
    finally:
        os._exit(0)


if __name__ == "__main__":
    main()
