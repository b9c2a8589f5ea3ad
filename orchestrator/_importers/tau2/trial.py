"""Scores each task of a new pack twice: with its gold actions, and with nothing done."""

from typing import TypedDict

from orchestrate_scorers.evidence import Evidence, Message
from orchestrate_scorers.verdict import ScoringError, Verdict, judge
from orchestrator._errors import InputError
from orchestrator._packs.format.pack_file import Task
from orchestrator._packs.pack import Pack
from orchestrator._packs.states import overlaid

from .conversion import Converted


class Findings(TypedDict):
    """Lists of task ids."""

    need_judge: list[str]
    gold_action_fails: list[str]
    reference_fails: list[str]
    noop_passes: list[str]


def findings(pack: Pack, converted: list[Converted]) -> Findings:
    found = Findings(need_judge=[], gold_action_fails=[], reference_fails=[], noop_passes=[])
    for task, one in zip(pack.tasks(0).values(), converted, strict=True):
        gold = _verdict(pack, task, one)
        if gold.unjudged:
            found["need_judge"].append(task.id)
        if one.gold_fails:
            found["gold_action_fails"].append(task.id)
        if not gold.passed:
            found["reference_fails"].append(task.id)
        if _verdict(pack, task).passed:
            found["noop_passes"].append(task.id)
    return found


def _verdict(pack: Pack, task: Task, played: Converted | None = None) -> Verdict:
    """For the gold actions or, without them, for doing nothing."""
    first = pack.first_state(task).collections
    if played:
        trace = played.gold
        said = [step.say for step in task.reference if step.say]
        last = overlaid(first, played.changed)
    else:
        trace, said = [], []
        last = first
    evidence = Evidence(
        task_id=task.id,
        seed=0,
        stop_reason="final_answer",
        trace=trace,
        conversation=[Message(role="agent", text=text, after_step=len(trace)) for text in said],
        first_state=first,
        last_state=last,
    )
    with pack.code.running(pack.root, "could not be scored"):
        try:
            return judge(evidence, task.criteria.model_dump(), pack.scorers(0))
        except ScoringError as error:
            raise InputError(f"Task {task.id} cannot be scored: {error}. Fix the world.") from None
