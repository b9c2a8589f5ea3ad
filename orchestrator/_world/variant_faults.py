"""A variant's fault, beside those of its task. A plain episode never imports this."""

from __future__ import annotations

from .faults import FaultSchedule

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class VariantSchedule(FaultSchedule):
    """Delivers one more fault, once. The task's own fall on the calls that they would have."""

    def __init__(
        self,
        faults: list[dict[str, Any]],
        salt: str,
        *,
        target: str,
        kind: str,
        call: int,
        writes: bool = False,
    ) -> None:
        """With `writes`, a lost reply waits for a call that changes the state."""
        super().__init__(faults, salt)
        self._target, self._kind, self._calls_to_go = target, kind, call
        self._needs_write = writes and kind == "lost_reply"
        self._is_delivered = False
        self._has_just_written = False
        self._last_write_is_lost = False

    def count_call(self, tool: str, *kinds: str) -> str | None:
        self.is_variants = False
        if "timeout" in kinds:  # Every call is asked about this first.
            self._has_just_written = False
        is_due = False
        if tool == self._target and self._kind in kinds and not self._is_delivered:
            self._calls_to_go -= 1
            is_due = self._calls_to_go <= 0 and (self._has_just_written or not self._needs_write)
        if "stale_read" in kinds and self._last_write_is_lost:
            # No agent can tell a stale check of a lost write from a write that was not made.
            is_due = False
            if self._kind == "lost_reply" and self._is_delivered:
                return None
        # A call that never arrives is not counted, so its retry meets what it would have.
        if not (is_due and "timeout" in kinds) and (own := super().count_call(tool, *kinds)):
            return own
        self.is_variants = is_due
        return self._kind if is_due else None

    def deliver(self, kind: str) -> dict[str, Any]:
        self._last_write_is_lost |= kind == "lost_reply" and self._has_just_written
        if not self.is_variants:
            return super().deliver(kind)
        self._is_delivered = True
        return {**super().deliver(kind), "planted": True}

    def note_write(self) -> None:
        self._has_just_written, self._last_write_is_lost = True, False
