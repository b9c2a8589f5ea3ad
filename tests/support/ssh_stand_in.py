"""Run as `ssh`: it joins its stdin and stdout to the real engine, as `docker system dial-stdio` does.

It logs its id and arguments, and first spends the refusals that wait in its folder.
"""

import contextlib
import json
import os
import socket
import sys
import threading
from pathlib import Path


def install(folder, engine_socket, refusals=()):
    """`refusals` are (exit code, what ssh says). Returns the PATH that finds it."""
    for number, refusal in enumerate(refusals):
        (folder / f"refusal-{number}").write_text(json.dumps(refusal))
    program = folder / "ssh"
    program.write_text(
        f'#!/bin/sh\nexec {sys.executable} -I -S {__file__} {folder} {engine_socket} "$@"\n'
    )
    program.chmod(0o755)
    return f"{folder}:{os.environ['PATH']}"


def calls(folder):
    """Each one's process id and arguments."""
    return [json.loads(line) for line in (folder / "calls").read_text().splitlines()]


def _main(folder, engine_socket, *arguments):
    with open(f"{folder}/calls", "a") as log:
        log.write(json.dumps([os.getpid(), arguments]) + "\n")
    for path in sorted(Path(folder).glob("refusal-*")):
        code, said = json.loads(path.read_text())
        path.unlink()
        print(said, file=sys.stderr)
        sys.exit(code)
    engine = socket.socket(socket.AF_UNIX)
    engine.connect(engine_socket)

    def send():
        with contextlib.suppress(OSError):
            while chunk := os.read(0, 2**16):
                engine.sendall(chunk)
            return engine.shutdown(socket.SHUT_WR)
        os._exit(1)

    threading.Thread(target=send, daemon=True).start()
    with contextlib.suppress(OSError):
        while chunk := engine.recv(2**16):
            sys.stdout.buffer.write(chunk)
            sys.stdout.buffer.flush()
    os._exit(0)


if __name__ == "__main__":
    _main(*sys.argv[1:])
