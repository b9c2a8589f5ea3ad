"""The processes behind a record of what ran, and which of them started which."""

import bisect
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from orchestrate_scorers.activity import Activity

from .unasked import is_to_relay

_NEIGHBOURS = 8
_IN_BACKGROUND = re.compile(r"(?<![&<>|])&(?![&>])")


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
        pairs = zip(activity, self.of_event, strict=True)
        self.talkers = {process for event, process in pairs if is_to_relay(event)}
        """Those that connected to the relay."""

    def adopt_orphans(self, launches: Sequence[Process]) -> None:
        """Links each process whose parent had ended, but for the program's own starts.

        Pids are handed out in turn, so its parent is among those just below its own.
        """
        seen: list[Process] = []
        leaders = [launch for launch in launches if not self._is_shell_script(launch)]
        for process in self.processes:
            place = bisect.bisect(seen, process.pid, key=lambda other: other.pid)
            if process not in launches and (not process.parent or process.parent in leaders):
                self._adopt(process, seen[max(0, place - _NEIGHBOURS) : place][::-1])
            seen.insert(place, process)

    def _is_shell_script(self, launch: Process) -> bool:
        """Such a program has subshells of its own. Each request to the relay is another child's."""
        lineages = [[process, *process.ancestors()] for process in self.talkers]
        children = {line[-2] for line in lineages if line[-1] is launch and len(line) > 1}
        return launch not in self.talkers and len(children) > 1

    def _adopt(self, process: Process, nearest: list[Process]) -> None:
        """An orphan has its session's leader for a parent, and that may be the program.

        It is told from the program's own children as a subshell, or as another's background job.
        """
        event = self._activity[process.first]
        command = " ".join(event.argv)
        candidates = [other for other in nearest if self._sends_to_background(other, command)]
        if not process.parent or event.pid != process.pid:
            candidates += nearest
        if candidates and candidates[0] is not process.parent:
            process.parent, process.orphaned = candidates[0], True

    def _sends_to_background(self, process: Process, command: str) -> bool:
        if not (command and process.starts):
            return False
        scripts = self._activity[process.starts[-1]].argv[1:]
        return any(command in script and _IN_BACKGROUND.search(script) for script in scripts)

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
        # A process can lose its parent, but one with a new ancestor has only the same number.
        if process is None or (parent and parent not in process.ancestors()):
            process = self._by_pid[pid] = Process(pid, parent, first=at, last=at)
            self.processes.append(process)
        process.last = at
        return process
