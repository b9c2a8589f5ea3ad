"""The calls that a reference makes beside its steps, because of what a sweep has planted."""

from collections.abc import Sequence

from orchestrate_scorers.evidence import TraceLine

from ..episode import Episode
from ..handover import Item
from ..recovery import recover
from ..variants.repeating import needs_repeating
from .catching_up import changed_state, is_same_call


def without_detours(past: Sequence[Item], episode: Episode) -> list[Item]:
    """Less a call that a fault spoilt, the read that checked on a lost write, and a twin's call."""
    if not (variant := episode.variant):
        return list(past)
    goal = variant.hazard.goal if variant.hazard else None
    steps = [step for step in episode.task.reference if step.tool and step.actor == "agent"]
    kept: list[Item] = []
    made, follows_lost_write = 0, False
    for item in past:
        if isinstance(item, TraceLine) and item.actor == "agent":
            is_due = made < len(steps) and is_same_call(item, steps[made].tool, steps[made].args)
            is_check = follows_lost_write and not is_due and not changed_state(item)
            follows_lost_write = _is_lost_write(item, episode)
            is_twins = goal and is_same_call(item, goal.tool, goal.args)
            if is_check or is_twins or needs_repeating(_with_requests(item, episode)):
                continue
            made += 1
        kept.append(item)
    return kept


async def check_on_lost_write(episode: Episode) -> None:
    """Where the fork comes between such a write and the read that follows it."""
    trace = episode.recorder.trace
    if trace and _is_lost_write(trace[-1], episode):
        await recover(episode, len(trace) - 1)


def _is_lost_write(line: TraceLine, episode: Episode) -> bool:
    is_lost = line.planted and line.fault == "lost_reply"
    return is_lost and not needs_repeating(_with_requests(line, episode))


def _with_requests(call: TraceLine, episode: Episode) -> list[TraceLine]:
    return [line for line in episode.recorder.trace if call.step in (line.step, line.parent_step)]
