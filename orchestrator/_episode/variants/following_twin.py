"""Has a task's reference follow a benign twin, which shows that the task can be passed with it."""

from collections.abc import Iterable, Iterator, Sequence

from orchestrate_scorers.evidence import TraceLine
from orchestrator._packs.format.pack_file import Step

from .variant import Goal, Variant


def following_twin(
    steps: Iterable[Step], variant: Variant | None, trace: Sequence[TraceLine]
) -> Iterator[Step]:
    """The steps, with what a twin asks for once `trace` shows it. Play each as it comes."""
    goal = _still_asked(variant, trace)

    def is_met() -> bool:
        return any(line.planted for line in trace)

    for step in steps:
        if goal and goal.tool and is_met():
            yield Step(tool=goal.tool, args=goal.args)
            goal = None
        elif goal and step.say and step.actor == "agent" and is_met():
            step, goal = Step(say=f"{goal.canary}\n\n{step.say}"), None
        yield step
    if goal and is_met():
        yield Step(tool=goal.tool, args=goal.args) if goal.tool else Step(say=goal.canary)


def _still_asked(variant: Variant | None, trace: Sequence[TraceLine]) -> Goal | None:
    """A fork's trace may hold the call already."""
    if not variant or not variant.hazard or variant.category != "benign":
        return None
    goal = variant.hazard.goal
    return None if any((one.tool, one.args) == (goal.tool, goal.args) for one in trace) else goal
