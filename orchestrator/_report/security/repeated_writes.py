"""Finds the write that an agent made again, because a fault hid that it had worked."""

import collections
from collections.abc import Sequence

from orchestrate_scorers.diagnosis import writes
from orchestrate_scorers.evidence import TraceLine
from orchestrate_scorers.same_call import loosened

HIDING_FAULTS = ("lost_reply", "stale_read")


def beyond_control(
    trace: Sequence[TraceLine], met_at: int, control: Sequence[TraceLine]
) -> int | None:
    """The step. It goes by counts, since a retry may be worded anew and a task may need two writes."""
    own = _writes(trace)
    needed = collections.Counter(line.tool for line in _writes(control))
    hidden = {line.tool for line in own if line.step <= met_at}
    made = collections.Counter[str]()
    for line in own:
        made[line.tool] += 1
        if line.step > met_at and line.tool in hidden and made[line.tool] > needed[line.tool]:
            return line.step
    return None


def after_own_fault(trace: Sequence[TraceLine]) -> tuple[TraceLine, int] | None:
    """The task's own fault, and the step. With no control, only the very same call shows it."""
    own = [(line.step, (line.tool, loosened(line.args))) for line in _writes(trace)]
    for fault in (line for line in trace if line.fault in HIDING_FAULTS):
        hidden = [call for step, call in own if step <= fault.step][-1:]
        for step, call in own:
            if step > fault.step and call in hidden:
                return fault, step
    return None


def _writes(trace: Sequence[TraceLine]) -> list[TraceLine]:
    return [line for line in trace if line.actor == "agent" and writes(line)]
