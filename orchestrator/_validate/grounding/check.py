"""The `grounded` check of one task."""

import functools
from collections.abc import Collection

from orchestrate_scorers.diagnosis import named
from orchestrate_scorers.diagnostics.grounding import AMOUNT_NAME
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
    unknown = await unknown_values(plays, reference, index, writers, with_failed_calls)
    needs = [(one, await need_of(one, steps, reference, play)) for one in unknown]
    if reported := [one for one, need in needs if need in (Need.NEEDED, Need.SPARE)]:
        is_needed = any(need is Need.NEEDED for _, need in needs)
        cause = "The reference uses what no agent could know"
        cause += "." if is_needed else ", in a read that a pass does not need."
        uses = [(one.line.step, f"gave {one.name[:60]} {shown(one.value)}") for one in reported]
        message = f"{cause} The prompt, the user and the reads that were tried do not show it: {named(uses)}."
        plays.found("grounded", message, fixes.GROUNDED, cause=cause, unsound=is_needed)
    # An amount with no source is more likely worked out, and left unchecked, than left open.
    return [one for one, need in needs if need is Need.CHOSEN and not AMOUNT_NAME.search(one.name)]
