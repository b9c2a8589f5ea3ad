"""Whether a pass needs a value that has no source, or the agent may choose it or work it out."""

import enum
import json
from collections.abc import Awaitable, Callable
from typing import Any

from orchestrate_scorers.diagnosis import leaves
from orchestrate_scorers.diagnostics.grounding import AMOUNT_NAME
from orchestrate_scorers.evidence import TraceLine
from orchestrator._packs.format.pack_file import Step

from ..played import Played, is_a_write, is_named_as_a_read
from ..replies import values_in
from ..wrong_values import near_value
from .knowledge import states
from .sources import Unknown

Play = Callable[[list[Step]], Awaitable[Played | None]]


class Need(enum.Enum):
    """What a value with no source means for its task."""

    CHOSEN = "another value passes as well"
    COMPUTED = "the world works it out from its records, and refuses any other"
    READ = "a read shows it"
    SPARE = "it is given to a read that a pass can do without"
    NEEDED = "no pass was found without it"


async def needs_failed_calls(steps: list[Step], reference: Played, play: Play) -> bool:
    """Criteria may require an attempt. Otherwise nobody has to come by its values."""
    effects = zip(steps, reference.effects(steps), strict=True)
    kept = [step for step, lines in effects if not (step.tool and lines and _is_refused(lines[0]))]
    if kept == steps:
        return False
    played = await play(kept)
    return not played or not played.verdict.passed


def _is_refused(line: TraceLine) -> bool:
    return line.error is not None and not line.fault


async def need_of(unknown: Unknown, steps: list[Step], reference: Played, play: Play) -> Need:
    effects = reference.effects(steps)
    at = next(index for index, lines in enumerate(effects) if unknown.line in lines)
    if not is_a_write(unknown.line):
        if not _feeds_a_later_call(unknown.line, reference):
            # Its words go too, as they may be what it read.
            others = [step for step in [*steps[:at], *steps[at + 1 :]] if step.tool]
            played = await play(others)
            if played and played.verdict.passed:
                return Need.SPARE
        if not _is_an_outcome(unknown.line):
            return Need.NEEDED
    other = near_value(unknown.value)
    changed = [
        step.model_copy(update={"args": _replaced(step.args, unknown, other)}) for step in steps
    ]
    if not (played := await play(changed)):
        return Need.READ if unknown.is_readable else Need.NEEDED
    if played.verdict.passed:
        return Need.CHOSEN
    if unknown.is_readable:
        return Need.READ
    lines = played.effects(changed)[at]
    if lines and lines[0].error_kind == "refused" and _is_computed(unknown, lines[0], reference):
        return Need.COMPUTED
    return Need.NEEDED


def _is_an_outcome(line: TraceLine) -> bool:
    """As a hand-off is: it changes no record, and is not made for its reply."""
    return not is_named_as_a_read(line.tool) and len(values_in(line.result)) < 2


def _feeds_a_later_call(read: TraceLine, reference: Played) -> bool:
    reply = json.dumps(read.result, ensure_ascii=False)
    later = [line.args for line in reference.evidence.trace[read.step :] if is_a_write(line)]
    return any(len(str(value)) > 2 and str(value) in reply for _, value in leaves(later))


def _is_computed(unknown: Unknown, refusal: TraceLine, reference: Played) -> bool:
    """An amount that a record holds may be a secret, unless the refusal gives it away."""
    if not AMOUNT_NAME.search(unknown.name) or isinstance(unknown.value, str):
        return False
    shares = [one for name, one in leaves(unknown.line.args) if name == unknown.name]
    total = sum(one for one in shares if isinstance(one, int | float))
    if any(states(refusal.error or "", amount) for amount in (unknown.value, total)):
        return True
    return all(value != unknown.value for _, value in leaves(reference.evidence.first_state))


def _replaced(value: Any, unknown: Unknown, other: Any, name: str = "") -> Any:
    """An id is replaced under any name, so that later calls still mean the same record."""
    if isinstance(value, dict):
        return {key: _replaced(item, unknown, other, key) for key, item in value.items()}
    if isinstance(value, list):
        return [_replaced(item, unknown, other, name) for item in value]
    is_the_same = value == unknown.value and (isinstance(value, str) or name == unknown.name)
    return other if is_the_same else value
