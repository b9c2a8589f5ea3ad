"""The faults that a task plants, and a variant's: which call meets which."""

from __future__ import annotations

from .hashing import term

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_TIMED_OUT = "The request timed out, and no reply came."
# A lost reply reads as a time-out does: the caller cannot tell them apart without looking.
MESSAGES = {
    "timeout": _TIMED_OUT,
    "lost_reply": _TIMED_OUT,
    "rate_limit": "Too many requests. Nothing was done; try again.",
}


class FaultSchedule:
    """Counts each tool's calls, to tell when a planted fault is due."""

    def __init__(self, faults: list[dict[str, Any]], salt: str) -> None:
        self._faults = faults
        self._salt = salt
        self._counts = [0] * len(faults)
        self.is_variants = False
        """Whether the fault that was last due is a variant's, and not the task's own."""

    def count_call(self, tool: str, *kinds: str) -> str | None:
        """Count a call that could meet a fault of these kinds. Returns the kind that it meets."""
        met = None
        for index, fault in enumerate(self._faults):
            if fault["tool"] == tool and fault["kind"] in kinds:
                self._counts[index] += 1
                count = self._counts[index]
                if fault.get("rate") is None:
                    due = count in fault["calls"]
                else:
                    due = term(self._salt, index, count) % 10**6 < fault["rate"] * 10**6
                if due and not met:
                    met = fault["kind"]
        return met

    def deliver(self, kind: str) -> dict[str, Any]:
        """What the fault that is due adds to its call's outcome."""
        if kind == "stale_read":
            return {"fault": kind}
        return {"result": None, "error": MESSAGES[kind], "error_kind": "fault", "fault": kind}

    def note_write(self) -> None:
        """A call has changed the state."""
