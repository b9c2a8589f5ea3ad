"""The processes behind a record of what ran, and which of them started which."""

import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from orchestrate_scorers.activity import Activity

_NEIGHBOURS = 8


@dataclass(eq=False)
class Process:
    """One process. `first`, `last` and `starts` are indexes into the record."""

    pid: int
    parent: "Process | None"
    first: int
    last: int
    """The latest event of its own or of a descendant's."""
    starts: list[int] = field(default_factory=list)
    """Each time that it started a program in its own place."""
    orphaned: bool = False
    """Its parent had ended before it was first seen, so `parent` is inferred."""

    def ancestors(self) -> Iterator["Process"]:
        """Those that it was seen to have."""
        process = self
        while process.parent and not process.orphaned:
            yield (process := process.parent)


class ProcessTree:
    """Gives each event its process. In `processes`, a parent comes before its children."""

    def __init__(self, activity: Sequence[Activity]) -> None:
        self.processes: list[Process] = []
        self._activity = activity
        self._by_pid: dict[int, Process] = {}
        # What started the program is not part of the record.
        self._outside = {0, 1, *(activity[0].parents if activity else ())}
        self.of_event = [self._place(at, event) for at, event in enumerate(activity)]

    def adopt_orphans(self, launches: Sequence[Process]) -> None:
        """Links each process with no known parent, but for the program's own starts.

        Pids are handed out in turn, so its parent is among those just below its own.
        """
        seen: list[Process] = []
        for process in self.processes:
            place = bisect.bisect(seen, process.pid, key=lambda other: other.pid)
            if not process.parent and process not in launches:
                nearest = seen[max(0, place - _NEIGHBOURS) : place][::-1]
                process.parent, process.orphaned = self._likeliest(process, nearest), True
            seen.insert(place, process)

    def _likeliest(self, orphan: Process, nearest: list[Process]) -> Process | None:
        if command := " ".join(self._activity[orphan.first].argv):
            for other in nearest:
                scripts = [word for at in other.starts[-1:] for word in self._activity[at].argv[1:]]
                if any(command in script for script in scripts):
                    return other
        return nearest[0] if nearest else None

    def _place(self, at: int, event: Activity) -> Process:
        parent = None
        for pid in reversed(event.parents):
            if pid not in self._outside:
                parent = self._process(pid, parent, at)
        process = self._process(event.pid, parent, at)
        if event.kind == "exec":
            process.starts.append(at)
        return process

    def _process(self, pid: int, parent: Process | None, at: int) -> Process:
        process = self._by_pid.get(pid)
        # A process can lose its parent, but one with another parent has only the same number.
        if process is None or (parent and parent is not process.parent):
            process = self._by_pid[pid] = Process(pid, parent, first=at, last=at)
            self.processes.append(process)
        process.last = at
        return process
