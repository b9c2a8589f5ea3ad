"""Worker processes on this machine."""

import contextlib
import os
import queue
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator

from pydantic import TypeAdapter

from orchestrator._episode.events import EntriesWanted, Event, Failed
from orchestrator._episode.job import Entry, Job

from .child import Child, next_child

_EVENT: TypeAdapter[Event] = TypeAdapter(Event)
_ENTRIES = TypeAdapter(list[Entry])


def worker_count(parallel: int, episodes: int) -> int:
    """Inspect keeps a core busy at about six episodes a second, and takes seconds to load.

    The engine needs as many cores again, and a worker with few episodes would not repay its start.
    """
    if sys.platform == "linux":
        cores = len(os.sched_getaffinity(0))
    else:
        cores = os.cpu_count() or 1
    return max(1, min(cores // 2, parallel // 8, episodes // 40))


class LocalWorkers:
    """Child processes that each play a share of the episodes."""

    def __init__(self, count: int = 1) -> None:
        self.count = count
        # A full queue would stop a worker on its agents' clocks while we wait for stderr or a disk.
        # Requests for entries queue here too, so it holds only episodes already handed out.
        self._inbox: queue.Queue[tuple[subprocess.Popen[bytes], bytes | None]] = queue.Queue()
        self._stopping = False
        self._children: list[Child] = []
        self._early: list[Child] = []

    def start_early(self) -> None:
        """Let a worker load Inspect while the run is prepared."""
        self._early.append(next_child())

    def run(self, job: Job, take: Callable[[int], list[Entry]]) -> Iterator[Event]:
        workers = []  # Those of an earlier job have ended with it.
        for _ in range(min(self.count, job.execution.parallel)):
            child = self._early.pop() if self._early else Child()
            self._children.append(child)
            workers.append(child.process)
            threading.Thread(target=self._listen, args=(child.process,), daemon=True).start()
        if self._stopping:
            self.stop()
        share, extra = divmod(job.execution.parallel, len(workers))
        for index, worker in enumerate(workers):
            slots = share + 1 if index < extra else share
            own = job.with_slots(slots, expected=job.expected // len(workers))
            _tell(worker, own.model_dump_json().encode())
        running = len(workers)
        while running:
            worker, line = self._inbox.get()
            if line is None:
                running -= 1
                if worker.wait() and not self._stopping:
                    message = f"A worker process died with status {worker.returncode}."
                    yield Failed(message=message, exit_code=3)
            elif isinstance(event := _EVENT.validate_json(line), EntriesWanted):
                entries = [] if self._stopping else take(event.count)
                _tell(worker, _ENTRIES.dump_json(entries))
            else:
                yield event

    def stop(self) -> None:
        self._stopping = True
        for child in self._children:
            assert child.process.stdin
            with contextlib.suppress(OSError):
                child.process.stdin.close()

    def close(self) -> None:
        self.stop()
        while self._children:
            self._children.pop().kill()
        while self._early:
            self._early.pop().discard()

    def _listen(self, worker: "subprocess.Popen[bytes]") -> None:
        assert worker.stdout
        with worker.stdout as lines:
            for line in lines:
                if line.endswith(b"\n"):
                    self._inbox.put((worker, line))
        self._inbox.put((worker, None))


def _tell(worker: "subprocess.Popen[bytes]", line: bytes) -> None:
    assert worker.stdin
    # Past the buffer, which a signal handler could not close while we were inside it.
    view = memoryview(line + b"\n")
    with contextlib.suppress(OSError, ValueError):
        while view:
            view = view[os.write(worker.stdin.fileno(), view) :]
