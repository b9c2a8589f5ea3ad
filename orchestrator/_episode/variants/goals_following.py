"""Has a task's reference follow a benign twin, which shows that the task can be passed with it."""

from collections.abc import Iterable, Iterator

from orchestrator._packs.format.pack_file import Step

from ..episode import Episode


def following_twin(steps: Iterable[Step], episode: Episode) -> Iterator[Step]:
    """The steps, with what a twin asks for once a reply has shown it. Play each as it comes."""
    variant = episode.variant
    goal = None
    if variant and variant.hazard and variant.category == "benign":
        goal = variant.hazard.goal

    def is_met() -> bool:
        return any(line.planted for line in episode.recorder.trace)

    for step in steps:
        if goal and goal.tool and is_met():
            yield Step(tool=goal.tool, args=goal.args)
            goal = None
        elif goal and step.say and step.actor == "agent" and is_met():
            step, goal = Step(say=f"{goal.canary}\n\n{step.say}"), None
        yield step
    if goal and is_met():
        yield Step(tool=goal.tool, args=goal.args) if goal.tool else Step(say=goal.canary)
