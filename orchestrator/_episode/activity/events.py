"""Takes in what the world says of the agent's processes, and trusts none of it."""

from dataclasses import dataclass, field
from typing import Any

from orchestrate_scorers.activity import Activity
from orchestrator._world import activity as caps
from orchestrator._world.frames import FrameError
from orchestrator._world.text import as_text

_MOST_EVENTS = sum(caps.MOST_EVENTS.values())
# More than an honest world can send.
_MOST_CHARACTERS = 2 * caps.MOST_TEXT_WITH_SHORT + 4 * caps.LEAST_OF_ONE_EXEC * _MOST_EVENTS
_MOST_PARENTS = 64
_FIELDS = Activity.model_fields.keys() - {"step", "asked", "dropped"}


@dataclass
class _Event:
    """One line, and what is known of it only later."""

    line: Activity
    cause: int
    sent: bytearray = field(default_factory=bytearray)
    cut: bool = False

    def whole(self, step: int | None) -> Activity:
        known: dict[str, Any] = {"step": step, "cut": self.cut or self.line.cut}
        if self.line.sent is not None:
            known["sent"] = as_text(bytes(self.sent))
        return self.line.model_copy(update=known)


class Events:
    """The events in the kernel's order, with one `capped` line where the first was dropped."""

    def __init__(self) -> None:
        self.all: list[_Event] = []
        self._numbered: list[_Event] = []
        self._capped: _Event | None = None
        self._characters = self._sent_bytes = 0

    def take(self, news: Any, usual_cause: int) -> None:
        """Raises `FrameError` at what makes no sense, or is past what a world would send."""
        try:
            match news:
                case {"event": dict(fields), "cause": int(cause)}:
                    self._add(fields, cause or usual_cause)
                case {"to": int(number), "sent": str(text)}:
                    self._sent_bytes += len(text)
                    if self._sent_bytes > caps.MOST_SENT_BYTES:
                        raise ValueError("too much was sent")
                    self._numbered[number].sent += text.encode("latin-1")
                case {"cut": int(number)}:
                    self._numbered[number].cut = True
                case {"dropped": dict(counts)} if counts.keys() <= caps.MOST_EVENTS.keys():
                    self._cap(counts, usual_cause)
                case _:
                    raise ValueError("it is of no known kind")
        except (ValueError, IndexError) as problem:
            raise FrameError(f"a report of activity makes no sense: {problem}"[:500]) from None

    def lose_what_was_in_flight(self) -> None:
        for event in self._numbered:
            event.cut |= event.line.sent is not None

    def _add(self, fields: dict[str, Any], cause: int) -> None:
        if not fields.keys() <= _FIELDS or fields.get("kind") == "capped":
            raise ValueError("it says what only the host may")
        line = Activity.model_validate(fields)
        numbers = (line.pid, line.port or 0, *line.parents)
        if len(line.parents) > _MOST_PARENTS or not all(0 <= n < 2**32 for n in numbers):
            raise ValueError("a number is out of range")
        texts = (*line.argv, line.path, line.cwd, line.address, line.host, line.sent or "")
        self._characters += sum(len(text) + caps.COST_OF_A_STRING for text in texts)
        if len(self._numbered) >= _MOST_EVENTS or self._characters > _MOST_CHARACTERS:
            raise ValueError("there is too much of it")
        self._numbered.append(_Event(line, cause))
        self.all.append(self._numbered[-1])

    def _cap(self, counts: dict[str, Any], cause: int) -> None:
        line = Activity(kind="capped", pid=0, dropped=counts)
        if not all(0 < count < 2**53 for count in line.dropped.values()):
            raise ValueError("a count is out of range")
        if self._capped:
            self._capped.line = line
        else:
            self._capped = _Event(line, cause)
            self.all.append(self._capped)
