"""`client.py ADDRESS COMMAND...` stands for a fork: they share streams, and they end together."""

import fcntl
import json
import os
import resource
import signal
import socket
import sys

READ_AT_START_UP = ("PYTHON", "LANG", "LC_", "TZ")


def start_up_variables(env):
    found = {name: value for name, value in env.items() if name.startswith(READ_AT_START_UP)}
    found.pop("PYTHONDONTWRITEBYTECODE", None)
    return found


def start_server(address, worker, env):
    import subprocess  # Here, as it would double the time that every client takes to start.

    with socket.socket(socket.AF_UNIX) as listener, open(f"{address}.log", "w") as log:
        listener.bind(address)
        listener.listen()
        subprocess.Popen(
            [sys.executable, "-m", "tests.support.forks.server", *worker],
            stdin=listener,
            stdout=log,
            stderr=log,
            env=env,
            cwd=os.path.join(os.path.dirname(__file__), "../../.."),
            start_new_session=True,
        )


def connect(address, worker, env):
    connection = socket.socket(socket.AF_UNIX)
    with open(f"{address}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if connection.connect_ex(address):
            if os.path.exists(address):
                os.unlink(address)
            start_server(address, worker, env)
            connection.connect(address)
    return connection


def main(address, *command):
    with open(os.path.join(os.path.dirname(address), "session.json")) as file:
        env = json.load(file)["env"]
    if start_up_variables(os.environ) != start_up_variables(env):
        os.execv(command[0], command)

    # A worker's arguments decide what it imports, so each set of them has a server.
    worker = command[3:] if command[1:3] == ("-P", "-m") else ()
    if worker:
        address = "-".join([address, "worker", *worker[1:]])
    request = {
        "argv": worker or command,
        "env": dict(os.environ),
        "cwd": os.getcwd(),
        "open_files": resource.getrlimit(resource.RLIMIT_NOFILE),
    }
    try:
        connection = connect(address, worker, env)
        socket.send_fds(connection, [b"+"], [0, 1, 2])
        connection.sendall(json.dumps(request).encode() + b"\n")
        status = int(connection.makefile().read())
    except (OSError, ValueError) as error:
        with open(f"{address}.log") as log:
            sys.exit(f"The fork server failed ({error}). Try with FRESH=1.\n{log.read()}")
    if status < 0:
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    sys.exit(status)


if __name__ == "__main__":
    main(*sys.argv[1:])
