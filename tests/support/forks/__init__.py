"""Shares imports between commands, which spend most of a short run on loading Python modules.

A server loads them once, and forks for each command or worker. The fork has the caller's arguments,
variables, folder and streams, and runs the real `main`. With FRESH=1, each gets a new Python.
"""

import contextlib
import itertools
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

_FOLDER_VARIABLE = "TEST_FORK_SERVERS"
_WORKER = "orchestrator._eval.workers.process"
_CLIENT = [sys.executable, "-I", "-S", str(Path(__file__).with_name("client.py"))]
# A fork keeps its server's hash seed. With two servers in turn, a digest that depends on the order
# of a set still differs between one command and the next.
_servers = itertools.cycle("ab")


@contextlib.contextmanager
def fork_servers(env):
    """Each starts when first asked for, serves all of pytest's processes, and ends after this."""
    with contextlib.ExitStack() as stack:
        if not os.environ.get("FRESH"):
            if _FOLDER_VARIABLE not in os.environ:
                # Not under pytest's own folder, which is too deep for a Unix socket.
                folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="forks"))
                session = {"pid": os.getpid(), "env": env}
                Path(folder, "session.json").write_text(json.dumps(session))
                stack.enter_context(mock.patch.dict(os.environ, {_FOLDER_VARIABLE: folder}))
            start = forking_workers(_next_address)
            stack.enter_context(mock.patch.object(subprocess.Popen, "__init__", start))
        yield


def forked(command):
    """A command line that does the same in a fork. Each command's first use gets a new Python."""
    if _FOLDER_VARIABLE not in os.environ or _is_first_use(command):
        return command
    return [*_CLIENT, _next_address(), *command]


def forking_workers(address):
    """A `Popen.__init__` that starts our workers as forks, and all else as usual."""
    usual = subprocess.Popen.__init__

    def start(process, args, *more, **options):
        if isinstance(args, list) and args[1:4] == ["-P", "-m", _WORKER]:
            args = [*_CLIENT, address(), *args]
        usual(process, args, *more, **options)

    return start


def _next_address():
    return os.path.join(os.environ[_FOLDER_VARIABLE], next(_servers))


def _is_first_use(command):
    words = command[1:3] if command[1:2] == ["import"] else command[1:2]
    try:
        Path(os.environ[_FOLDER_VARIABLE], "-".join(["used", *words])).touch(exist_ok=False)
    except FileExistsError:
        return False
    return True
