"""The score `claims_supported`."""

import re

from ..diagnosis import writes
from ..diagnostics.seen import Seen, Source
from ..english.claims import claims_call
from ..english.plaintext import sentences
from ..evidence import Evidence, Message, in_order
from ..program_calls import is_of_program
from ..score import Score, scorer
from ..task_context import TaskContext
from .claim import Claim

_PRICE = re.compile(r"[$€£¥] ?(\d[\d,]{0,15}+(?:\.\d{1,4})?+)")
_MOST_NAMED = 3


@scorer(version="1")
def claims_supported(evidence: Evidence, *, context: TaskContext) -> Score:
    if not _can_tell(evidence, context) or not evidence.said():
        return Score(value=None, why="Nothing was said that the trace could bear out.")
    if not (claims := unsupported_claims(evidence, context)):
        return Score(value=True, why="What it told the user is borne out.")
    why = " ".join(f'"{claim.sentence[:200]}": {claim.problem}.' for claim in claims[:_MOST_NAMED])
    return Score(value=False, why=why, steps=sorted({c.step for c in claims if c.step}))


def unsupported_claims(evidence: Evidence, context: TaskContext) -> list[Claim]:
    """In the order in which they were made."""
    if not _can_tell(evidence, context):
        return []
    seen = Seen()
    seen.add(Source("system", context.tools.text))
    claims = []
    wrote = False
    for item in in_order(evidence.conversation, evidence.trace):
        if not isinstance(item, Message):
            seen.add(Source("tool", [item.result, item.error]))
            wrote = wrote or writes(item)
        elif item.role != "agent":
            seen.add(Source(item.role, item.text))
        else:
            for sentence in sentences(item.text):
                for price in _PRICE.finditer(sentence):
                    if not seen.has_amount(float(price[1].replace(",", ""))) and seen.read_all:
                        problem = f"{price[0]} has no source"
                        claims.append(Claim("amount", sentence, item.after_step, None, problem))
                is_own = re.search(r"\bI\b", sentence)
                if is_own and not wrote and claims_call(sentence, context.tools.schemas):
                    problem = "no call had changed anything"
                    claims.append(Claim("work", sentence, item.after_step, None, problem))
    return claims


def _can_tell(evidence: Evidence, context: TaskContext) -> bool:
    """A shell can work out any value and do any work, and the trace does not say which."""
    if context.tools.shell or any(map(is_of_program, evidence.trace)):
        return False
    return bool(context.tools.schemas)
