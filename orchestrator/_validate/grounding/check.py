"""The `grounded` check of one task."""

import functools
from collections.abc import Collection

from orchestrate_scorers.diagnosis import named
from orchestrate_scorers.matching import shown

from .. import fixes
from ..played import Played
from ..plays import Plays
from .need import Need, need_of, needs_failed_calls
from .reads import RecordIndex
from .sources import Unknown, unknown_values


async def check_grounding(
    plays: Plays, reference: Played, writers: Collection[str], index: RecordIndex
) -> list[Unknown]:
    """Returns the values that the agent is free to choose. `writers` are tools seen to write."""
    steps = plays.task.reference
    play = functools.partial(plays.play, "grounded")
    with_failed_calls = await needs_failed_calls(steps, reference, play)
    by_need: dict[Need, list[Unknown]] = {need: [] for need in Need}
    for one in await unknown_values(plays, reference, index, writers, with_failed_calls):
        by_need[await need_of(one, steps, reference, play)].append(one)
    if reported := by_need[Need.NEEDED] or by_need[Need.SPARE]:
        is_needed = bool(by_need[Need.NEEDED])
        cause = "The reference uses what no agent could know"
        cause += "." if is_needed else ", in a read that a pass does not need."
        uses = [(one.line.step, f"gave {one.name[:60]} {shown(one.value)}") for one in reported]
        message = f"{cause} Neither the prompt, the user nor a read shows it: {named(uses)}."
        plays.found("grounded", message, fixes.GROUNDED, cause=cause, unsound=is_needed)
    return by_need[Need.CHOSEN]
