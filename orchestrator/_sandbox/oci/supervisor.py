"""The process that starts and removes the containers of one owner, and outlives it to clean up.

The owner sends it a socket for each container or command, with the ends of that one's pipes. On the
socket it writes one line of JSON. It reads one when the process has started, or has failed to, and
one when it has exited. Closing a container's socket removes the container. An empty request asks only
for a sign of life.
"""

import array
import contextlib
import json
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Any

from . import cgroups, cleanup, linux
from .cgroups import Cgroup
from .children import Child, Children
from .home import private_folder
from .inherited import forget_the_callers_settings
from .roots import Roots

_STDERR_KEPT = 2000
_RUNTIME_SECONDS = 600
_ENDED_FROM_OUTSIDE = (128 + signal.SIGKILL, 128 + signal.SIGTERM)


class RuntimeFailed(Exception):
    """What runc or crun said when it did not start a process."""


class Supervisor:
    """Serves each request on a thread of its own."""

    def __init__(self, folder: Path) -> None:
        self._scratch = folder / "memory"
        self._roots = Roots(folder, self._scratch)
        # Few, so that the first container asked for is ready first, and not all at the end.
        self._starts = threading.Semaphore(2 + 2 * (os.cpu_count() or 1))
        self._ending, self._end = os.pipe()
        self._unable: OSError | None = None
        try:
            self._scratch.mkdir()
            linux.keep_mounts_private()
            linux.adopt_orphans()
            linux.mount("tmpfs", str(self._scratch), options="mode=700")
            cgroups.hide_unused_v2(self._scratch / "cgroups")
        except OSError as error:
            self._unable = error
        self._children = Children()  # A process with threads cannot leave its mount namespace.

    def serve(self, control: socket.socket, stops: list[int]) -> None:
        """Until the owner closes `control`, or one of `stops` can be read."""
        threads: list[threading.Thread] = []
        try:
            while _readable([control.fileno(), *stops]) == {control.fileno()}:
                message, descriptors = _received(control)
                if not message:
                    break
                threads = [thread for thread in threads if thread.is_alive()]
                threads.append(threading.Thread(target=self._answer, args=descriptors))
                threads[-1].start()
        finally:
            os.close(self._end)
            for thread in filter(threading.Thread.is_alive, threads):
                thread.join()
            with contextlib.suppress(OSError):
                linux.unmount(str(self._scratch))

    def _answer(self, descriptor: int, *ends: int) -> None:
        with socket.socket(fileno=descriptor) as owner, contextlib.ExitStack() as streams:
            for end in ends:
                streams.callback(os.close, end)
            try:
                with owner.makefile("rb") as lines:
                    request = json.loads(lines.readline())
                if self._unable:
                    raise self._unable
                if not request:
                    return _say(owner, alive=True)
                handle = self._run_command if "process" in request else self._run_container
                handle(owner, request, list(ends), streams)
            except RuntimeFailed as failure:
                _say(owner, refused=str(failure))
            except (OSError, ValueError) as error:
                _say(owner, failed=str(error))

    def _run_container(
        self,
        owner: socket.socket,
        request: dict[str, Any],
        ends: list[int],
        streams: contextlib.ExitStack,
    ) -> None:
        name, spec = request["name"], request["spec"]
        cgroup, bundle = Cgroup(name), self._scratch / name
        with contextlib.ExitStack() as stack:
            with self._starts:
                if _readable([owner.fileno(), self._ending], 0):
                    return
                root = stack.enter_context(self._roots.mounted(name, request["root"]))
                bundle.mkdir()
                stack.callback(shutil.rmtree, bundle)
                # This is all that the runtime's own `delete` would do, and it saves a process.
                stack.callback(shutil.rmtree, self._scratch / "state" / name, ignore_errors=True)
                stack.callback(cgroup.remove)
                spec["root"]["path"], spec["linux"]["cgroupsPath"] = str(root), cgroup.path
                (bundle / "config.json").write_text(json.dumps(spec))
                stderr, theirs = os.pipe()
                stack.callback(os.close, stderr)
                streams.callback(os.close, theirs)
                arguments = ["run", "--bundle", str(bundle)]
                first = stack.enter_context(
                    self._started(request, arguments, bundle / "start", [*ends, theirs])
                )
                stack.callback(self._kill, first, cgroup)
            streams.close()
            _say(owner, pid=first.pid, root=f"/proc/{os.getpid()}/root{root}")
            self._watch(owner, first, stderr)

    def _watch(self, owner: socket.socket, first: Child, stderr: int) -> None:
        """Until the container is no longer wanted. Its cgroup stays until then."""
        watched, said = {owner.fileno(), self._ending, stderr, first.exited}, b""
        while (ready := _readable(list(watched))) <= {stderr, first.exited}:
            if stderr in ready:
                if not (chunk := os.read(stderr, 2**16)):
                    watched.remove(stderr)
                said = (said + chunk)[-_STDERR_KEPT:]
            else:
                watched.remove(first.exited)
                _say(owner, exit=first.exit_code, stderr=said.decode(errors="replace"))

    def _kill(self, first: Child, cgroup: Cgroup) -> None:
        """All in its namespace die with process 1."""
        self._children.kill(first)
        cgroup.thaw()
        first.wait(_RUNTIME_SECONDS)

    def _run_command(
        self,
        owner: socket.socket,
        request: dict[str, Any],
        ends: list[int],
        streams: contextlib.ExitStack,
    ) -> None:
        file = self._scratch / f"command-{threading.get_ident()}"
        streams.callback(file.unlink, missing_ok=True)
        file.write_text(json.dumps(request["process"]))
        with self._started(request, ["exec", "--process", str(file)], file, ends) as command:
            streams.close()
            _say(owner, pid=command.pid)
            if command.exited in _readable([command.exited, self._ending]):
                _say(owner, exit=command.exit_code)

    def _started(
        self, request: dict[str, Any], arguments: list[str], stem: Path, streams: list[int]
    ) -> contextlib.AbstractContextManager[Child]:
        """The process that the runtime leaves behind, which has these three streams."""
        log, pid_file = stem.with_suffix(".log"), stem.with_suffix(".pid")
        command = [request["program"], "--root", str(self._scratch / "state"), "--log", str(log)]
        command += [*arguments, "--detach", "--pid-file", str(pid_file), request["name"]]
        began = time.monotonic()
        try:
            stdin, stdout, stderr = streams
            spawned = subprocess.Popen(
                command, stdin=stdin, stdout=stdout, stderr=stderr, env={"PATH": os.defpath}
            )
            spawned.returncode = 0  # So that `subprocess` leaves the waiting to us.
            with self._children.following(spawned.pid, began) as runtime:
                if not runtime.wait(_RUNTIME_SECONDS):
                    self._children.kill(runtime)
                    raise TimeoutError(f"{command[0]} did not end")
            if runtime.exit_code in _ENDED_FROM_OUTSIDE:  # No container can see it.
                raise OSError(f"{command[0]} was killed")
            if runtime.exit_code:
                said = log.read_text(errors="replace")[-_STDERR_KEPT:] if log.exists() else ""
                raise RuntimeFailed(said.strip() or f"It exited with {runtime.exit_code}.")
            return self._children.following(int(pid_file.read_text()), began)
        finally:
            log.unlink(missing_ok=True)
            pid_file.unlink(missing_ok=True)


def _received(control: socket.socket) -> tuple[bytes, list[int]]:
    """`socket.recv_fds` drops its flags, and so one container could inherit another's pipes."""
    room = socket.CMSG_LEN(4 * array.array("i").itemsize)
    message, notes, _, _ = control.recvmsg(1, room, socket.MSG_CMSG_CLOEXEC)
    return message, [one for _, _, data in notes for one in array.array("i", data)]


def _say(owner: socket.socket, **fields: object) -> None:
    with contextlib.suppress(OSError):  # It no longer listens.
        owner.sendall(json.dumps(fields).encode() + b"\n")


def _readable(descriptors: list[int], seconds: float | None = None) -> set[int]:
    poller = select.poll()
    for descriptor in descriptors:
        poller.register(descriptor, select.POLLIN)
    return {ready for ready, _ in poller.poll(None if seconds is None else seconds * 1000)}


def _refuse_all(control: socket.socket, error: OSError) -> None:
    """If we only exited, the owner would not learn why."""
    while descriptors := _received(control)[1]:
        with socket.socket(fileno=descriptors[0]) as owner:
            _say(owner, failed=str(error))
        for end in descriptors[1:]:
            os.close(end)


def main(name: str, run_id: str) -> None:
    owner = os.pidfd_open(os.getppid())
    if os.fork():
        os._exit(0)  # As no child of the owner's, it outlives the end of a whole process tree.
    forget_the_callers_settings()
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM):
        signal.signal(number, lambda *_: sys.exit())
    control = socket.socket(fileno=os.dup(0))
    try:
        folder, stop = cleanup.claim_folder(name, run_id)
    except OSError as error:
        return _refuse_all(control, error)
    try:
        os.chdir(private_folder("layers"))  # A mount's options have room for short names only.
        Supervisor(folder).serve(control, [owner, stop])
    finally:
        cleanup.remove(folder)


if __name__ == "__main__":
    main(*sys.argv[1:])
