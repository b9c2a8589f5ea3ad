"""Runs a pack's Python with its dependencies, in a process apart from ours and from our packages."""

import atexit
import contextlib
import json
import os
import select
import signal
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import IO, Any, Self

from orchestrator._errors import InputError
from orchestrator._world.state import DEFAULT_NOW

from .folder import PACK_FILE, import_root, read_pack_file
from .format.dependencies import Dependencies
from .host_packages import host_packages

CALL_SECONDS = 600
ENVIRONMENT = {
    # So that a world which iterates over a set still gives the same hashes.
    "PYTHONHASHSEED": "0",
    "TZ": "UTC",
    "PYTHONCOERCECLOCALE": "0",  # UTF-8 mode needs no locale to be loaded.
}
"""All that a world's process is given, here and in a container."""

_START = f"""
import sys, types
sys.modules["orchestrator"] = ours = types.ModuleType("orchestrator")
ours.__path__ = [{str(Path(__file__).parents[1])!r}]
from orchestrator._world.function_server import main
main()
"""


class DependencyCallFailed(InputError):
    """The function raised an exception, of which `kind` is the class's name."""

    def __init__(self, place: str, kind: str, message: str) -> None:
        super().__init__(f"{place}: {kind}: {message}")
        self.place, self.kind, self.message = place, kind, message


class DependencyProcess:
    """It starts with the first call, and again after one that ended it."""

    def __init__(self, root: Path, dependencies: Dependencies) -> None:
        self._root = root.absolute()
        self._dependencies = dependencies
        self.one_call = threading.Lock()
        self._running: tuple[subprocess.Popen[bytes], IO[bytes]] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def call(self, file: Path, function: str, *args: Any, now: str | None = None) -> Any:
        request = {"file": str(file.absolute()), "function": function, "args": args}
        line = json.dumps({**request, "now": now or DEFAULT_NOW}).encode() + b"\n"
        with self.one_call:
            try:
                reply = json.loads(self._exchange(line, f"{file}: {function}"))
            except BaseException:
                self.close()  # Its reply could be taken for the next call's.
                raise
        if "result" not in reply:
            raise DependencyCallFailed(reply["place"] or str(file), reply["kind"], reply["message"])
        return reply["result"]

    def close(self) -> None:
        if self._running:
            (process, output), self._running = self._running, None
            # With its children, which would outlive us. macOS refuses a group that has ended.
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.communicate()
            output.close()

    def _exchange(self, request: bytes, what: str) -> bytes:
        if self._running and self._running[0].poll() is not None:
            self.close()
        process, output = self._running = self._running or self._started()
        assert process.stdin and process.stdout
        try:
            process.stdin.write(request)
            process.stdin.flush()
        except BrokenPipeError:
            pass  # Its output says why.
        waiting = select.poll()
        waiting.register(process.stdout, select.POLLIN)
        if not waiting.poll(CALL_SECONDS * 1000):
            raise InputError(f"{what} took over {CALL_SECONDS} s. Fix the code there.")
        if not (reply := process.stdout.readline()).endswith(b"\n"):
            output.seek(max(output.seek(0, os.SEEK_END) - 1500, 0))
            said = output.read().decode(errors="replace").strip()
            raise InputError(f"{what} ended its process. Fix the code there.\n{said}".strip())
        return reply

    def _started(self) -> tuple[subprocess.Popen[bytes], IO[bytes]]:
        source = [import_root(self._root / name) for name in self._dependencies.source]
        packages = host_packages(self._dependencies)
        output = tempfile.TemporaryFile()  # noqa: SIM115
        process = subprocess.Popen(
            [sys.executable, "-SBP", "-X", "utf8", "-c", _START, self._root, packages, *source],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=output,
            env=ENVIRONMENT,
            cwd="/",
            start_new_session=True,  # Ctrl-C lets the episodes in flight be scored.
        )
        return process, output


def run_with_dependencies(
    file: str | os.PathLike[str], function: str, *args: Any, now: str | None = None
) -> Any:
    """Call a function in one of the pack's files, where the pack's `dependencies` can be imported.

    The arguments and the result are JSON data.

    Args:
        now: Where the clock stands, as an ISO date and time. Default: that of a task with no `now`.
    """
    path = Path(file).absolute()
    root = next((folder for folder in path.parents if (folder / PACK_FILE).is_file()), None)
    if root is None or not path.is_file():
        raise InputError(f"{path}: is no file of a pack. Use Path(__file__).with_name(…).")
    return _process_of(root).call(path, function, *args, now=now)


_processes: dict[tuple[int, Path], DependencyProcess] = {}


def _process_of(root: Path) -> DependencyProcess:
    key = (os.getpid(), root.resolve())  # A forked child must not share its parent's pipes.
    if key not in _processes:
        dependencies = read_pack_file(root)[1].dependencies or Dependencies()
        _processes.setdefault(key, DependencyProcess(root, dependencies))
    return _processes[key]


def forget_process(root: Path) -> None:
    """For a pack that is loaded again, whose files may have been edited."""
    if process := _processes.pop((os.getpid(), root.resolve()), None):
        with process.one_call:
            process.close()


@atexit.register
def _close_all() -> None:
    for (owner, _), process in _processes.items():
        if owner == os.getpid():
            process.close()
