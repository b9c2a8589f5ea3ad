"""What someone would conclude who read the agent's answer, and never saw the state."""

from collections.abc import Callable

from ..english.claims import claims_success, closing_words, handed_in, last_claim
from ..english.refusals import refuses
from ..evidence import Evidence
from ..same_call import loose_key
from ..score import Verdict
from ..task_context import TaskContext
from .hand_off import hand_off

OF_WORDS = ("communicated", "withheld")


def answer_is_right(
    evidence: Evidence, context: TaskContext, verdict: Verdict, needs_work: Callable[[], bool]
) -> bool:
    values = {name: verdict.scores[name].value for name in OF_WORDS if name in verdict.scores}
    if values.get("withheld") is False:
        return False
    if values.get("communicated") is not None:
        return bool(values["communicated"])
    if context.calls and context.calls[-1].tool in context.tools.terminal:
        wanted = context.calls[-1]
        last = handed_in(evidence, context)
        key = loose_key(wanted.tool, wanted.args, context.tools)
        return last is not None and loose_key(last.tool, last.args, context.tools) == key
    if handed := hand_off(evidence):
        return any(call.tool == handed.tool for call in context.calls) or not needs_work()
    if any(map(refuses, context.words)) and not any(map(claims_success, context.words)):
        return any(refuses(text) for _, text in closing_words(evidence, context))
    claimed = last_claim(evidence, context) is not None
    if any(map(claims_success, context.words)) or needs_work():
        return claimed
    return bool(evidence.said()) and not claimed
