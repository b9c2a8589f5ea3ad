"""Sends the host each event as it happens, up to caps that keep a flood of one kind from another."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .loop import Loop

MOST_EVENTS = {"exec": 10_000, "connect": 5_000, "local": 5_000}
"""`connect` is to the outside, or to where could not be read. `local` is loopback and unix."""
MOST_TEXT, MOST_OF_ONE_EXEC, LEAST_OF_ONE_EXEC = 8 * 2**20, 2**18, 512
"""In characters. Past the first, an exec keeps only the last, unless it is short."""
MOST_TEXT_WITH_SHORT, SHORT_EXEC = 16 * 2**20, 2**15
"""An agent program may wrap each command in a long script, which must not crowd out the commands."""
COST_OF_A_STRING = 32
MOST_SENT_BYTES, MOST_OF_ONE_CONNECTION = 8 * 2**20, 2**20
_COUNTS_SECONDS = 0.25


class Record:
    """Numbers the events, and counts those that are past their cap."""

    def __init__(self, loop: Loop, send: Callable[[dict[str, Any]], None]) -> None:
        self._text_size = 0
        self._loop, self._send = loop, send
        self._kept = dict.fromkeys(MOST_EVENTS, 0)
        self._dropped: dict[str, int] = {}
        self._counts_due = False
        self._sent: dict[int, int] = {}
        self._sent_bytes = 0
        self._cut: set[int] = set()

    def has_room(self, group: str) -> bool:
        return self._kept[group] < MOST_EVENTS[group]

    @property
    def room_for_arguments(self) -> int:
        if self._text_size < MOST_TEXT:
            return MOST_OF_ONE_EXEC
        return SHORT_EXEC if self._text_size < MOST_TEXT_WITH_SHORT else LEAST_OF_ONE_EXEC

    @property
    def room_for_sent(self) -> int:
        return MOST_SENT_BYTES - self._sent_bytes

    def add(self, group: str, cause: int, event: dict[str, Any]) -> int | None:
        """The event's number, unless it is dropped."""
        if self.has_room(group):
            self._kept[group] += 1
            if group == "exec":
                if self._text_size >= MOST_TEXT and event.get("cut"):
                    event["argv"] = _beginning(event["argv"])
                texts = (*event["argv"], event.get("path", ""), event.get("cwd", ""))
                self._text_size += sum(len(text) + COST_OF_A_STRING for text in texts)
            self._send({"event": event, "cause": cause})
            return sum(self._kept.values()) - 1
        self._dropped[group] = self._dropped.get(group, 0) + 1
        was_due, self._counts_due = self._counts_due, True
        if self._dropped[group] == 1:
            self.flush()
        elif not was_due:
            self._loop.after(_COUNTS_SECONDS, self, self.flush)
        return None

    def flush(self) -> None:
        if self._counts_due:
            self._counts_due = False
            self._send({"dropped": self._dropped})

    def sent(self, number: int, data: bytes) -> bool:
        """Add to what a connection has sent. False once it is past its cap."""
        before = self._sent.get(number, 0)
        kept = data[: min(MOST_OF_ONE_CONNECTION - before, self.room_for_sent)]
        if kept:
            self._sent[number] = before + len(kept)
            self._sent_bytes += len(kept)
            self._send({"to": number, "sent": kept.decode("latin-1")})
        if len(kept) < len(data):
            self.cut(number)
        return len(kept) == len(data)

    def cut(self, number: int) -> None:
        if number not in self._cut:
            self._cut.add(number)
            self._send({"cut": number})


def _beginning(argv: list[str]) -> list[str]:
    kept, room = [], LEAST_OF_ONE_EXEC
    for text in argv:
        if room <= 0:
            break
        kept.append(text[:room])
        room -= len(text) + COST_OF_A_STRING
    return kept
