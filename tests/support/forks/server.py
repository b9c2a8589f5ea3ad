"""Loads what a command needs, or with an argument what that worker needs, and forks for each client.

Its stdin is the socket on which it listens.
"""

import atexit
import contextlib
import gc
import importlib
import json
import os
import resource
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from . import forking_workers

FOR_A_COMMAND = (
    "orchestrator._eval.run",
    "orchestrator._report.junit",
    "orchestrator._report.progress",
    "orchestrator._validate.validate",
)
# What is loaded only once an eval is under way. `python -X importtime` finds them.
FOR_AN_EVAL = (
    "inspect_ai.hooks._startup",
    "inspect_ai.model._providers.anthropic",
    "inspect_ai.model._providers.openai_compatible",
    "orchestrator._inspect.agents.loading",
    "orchestrator._inspect.agents.program_agent",
)


def load_command(address):
    from orchestrator._cli import main

    for name in FOR_A_COMMAND:
        importlib.import_module(name)
    subprocess.Popen.__init__ = forking_workers(lambda: address)
    return main


def load_worker(module):
    from orchestrator._eval.workers.startup import quick_start

    main = importlib.import_module(module).main
    with quick_start():
        importlib.import_module("orchestrator._inspect.evaluation")
    for name in FOR_AN_EVAL:
        with contextlib.suppress(ImportError):  # Another release of Inspect is then only slower.
            importlib.import_module(name)
    return main


def next_client(listener):
    """Returns only in a fork. The server itself ends with the session, even one that was killed."""
    session = Path(listener.getsockname()).with_name("session.json")
    pytest_pid = json.loads(session.read_text())["pid"]
    listener.settimeout(1)
    while session.exists():
        with contextlib.suppress(ChildProcessError):
            os.waitpid(-1, os.WNOHANG)
        try:
            connection, _ = listener.accept()
        except TimeoutError:
            os.kill(pytest_pid, 0)  # Raises once it is gone.
            continue
        if os.fork() == 0:
            return connection
        connection.close()
    os._exit(0)


def supervise(pid, connection):
    """Tells the client how the fork ended, or kills the fork if the client ends first."""

    def kill_with_client():
        with contextlib.suppress(OSError):
            connection.recv(1)
        os.kill(pid, signal.SIGKILL)

    threading.Thread(target=kill_with_client, daemon=True).start()
    _, status = os.waitpid(pid, 0)
    with contextlib.suppress(OSError):
        connection.sendall(str(os.waitstatus_to_exitcode(status)).encode())
    os._exit(0)


def take_place_of_client(request, streams):
    os.setsid()
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        os.dup2(streams[number], number)
        os.close(streams[number])
        old = getattr(sys, name)
        text = {"encoding": old.encoding, "errors": old.errors, "newline": "\n"}
        new = os.fdopen(number, old.mode, buffering=1, closefd=False, **text)
        setattr(sys, name, new)
        setattr(sys, f"__{name}__", new)
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["env"])
    resource.setrlimit(resource.RLIMIT_NOFILE, request["open_files"])
    sys.argv = request["argv"]
    tempfile.tempdir = None


def serve():
    status = 1

    # Registered first, so it runs last. It spares each fork the unloading of every module.
    @atexit.register
    def leave():
        sys.stdout.flush()
        os._exit(status)

    listener = socket.socket(fileno=os.dup(0))
    gc.disable()
    main = load_worker(*sys.argv[1:]) if sys.argv[1:] else load_command(listener.getsockname())
    gc.freeze()
    gc.enable()

    with listener:
        connection = next_client(listener)
    os.close(0)  # The listener again.
    os.open(os.devnull, os.O_RDONLY)
    _, streams, _, _ = socket.recv_fds(connection, 1, 3)
    with connection.makefile() as lines:
        request = json.loads(lines.readline())
    if pid := os.fork():
        supervise(pid, connection)
    connection.close()
    take_place_of_client(request, streams)
    try:
        main()
        status = 0
    except SystemExit as ending:
        if not isinstance(ending.code, int | None):
            raise  # Python prints it, and the status is 1.
        status = ending.code or 0


if __name__ == "__main__":
    serve()
