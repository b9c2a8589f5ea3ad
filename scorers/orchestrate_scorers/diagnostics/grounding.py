"""Whether the ids, dates and amounts in the agent's calls came from anywhere."""

import contextlib
import datetime
import re
from typing import Any

from ..diagnosis import diagnostic, inapplicable, is_prose, leaves, share
from ..evidence import Evidence, Message, in_order
from ..matching import shown
from ..program_calls import comparable, is_exit, own_steps
from ..score import Score
from ..seen import Seen, Source
from ..task_context import TaskContext

_ID_NAME = re.compile(r"(?:^|_)(?:id|number|reference|pin|passcode|zip)s?$|[a-z]Ids?$")
AMOUNT_NAME = re.compile(
    r"(?:^|_)(?:amount|balance|charge|cost|credit|fare|fee|payment|price|refund|total)s?"
    r"(?:_(?:usd|eur|gbp|cny|due))?$|[a-z]Amount$"
)
_OWN_CHOICE = re.compile(r"^(?:line|page)_|(?:^|_)(?:path|file|url|key|pattern|name)s?$")
_CODE = re.compile(r"[\w#+][\w.@:#+-]{0,99}")
_MARK_OF_ID = re.compile(r"[\d@]")
_DATE = re.compile(r"(\d{4}-\d\d-\d\d)(?:[T ][\d:.+Z-]{1,24})?")
_FIGURE = re.compile(r"[$€£¥]?(-?\d[\d,]{0,20}(?:\.\d{1,9})?)")
_MOST_ECHOES = 20


@diagnostic(version="4", whole_trace=True)
def arguments_grounded(evidence: Evidence, *, context: TaskContext) -> Score:
    seen = Seen()
    seen.add(Source("system", context.tools.text))
    own = own_steps(evidence, context.tools)
    checked = 0
    problems = []
    for item in in_order(evidence.conversation, evidence.trace):
        if isinstance(item, Message):
            if item.role != "agent":
                seen.add(Source(item.role, item.text))
        elif item.actor == "agent" and item.via is None and not is_exit(item):
            invented = []
            is_local = item.tool in context.tools.shell or item.step in own
            arguments = () if is_local else leaves(item.args)
            for name, value in arguments:
                known = is_known(name, value, seen)
                if known is not None:
                    checked += 1
                if known is False:
                    invented.append(value)
                    problem = f"gave {name[:60]} {shown(value)}, which it had not been shown"
                    problems.append((item.step, problem))
            echoes = tuple(text for value in invented[:_MOST_ECHOES] for text in spellings(value))
            seen.add(Source("tool", [item.result, item.error], echoes))
    if not checked:
        why = "No call held an id, a date or an amount that could be checked."
        return inapplicable(why, comparable(evidence, context), context)
    return share(checked, problems, "Every id, date and amount had a source.")


def is_known(name: str, value: Any, seen: Seen) -> bool | None:
    """None where the value is no id, date or amount, or there is no telling."""
    if type(value) not in (str, int, float) or is_prose(name) or _OWN_CHOICE.search(name):
        return None
    is_amount, is_id = AMOUNT_NAME.search(name), _ID_NAME.search(name)
    if not isinstance(value, str):
        if is_amount:
            return _if_sure(seen.has_amount(value), seen)
        if is_id:
            return seen.has_id(str(value).removesuffix(".0"))
        return None
    if is_amount and (figure := _FIGURE.fullmatch(value)):
        return _if_sure(seen.has_amount(float(figure[1].replace(",", ""))), seen)
    if date := _DATE.fullmatch(value):
        with contextlib.suppress(ValueError):
            return _if_sure(seen.has_date(datetime.date.fromisoformat(date[1])), seen)
    if _CODE.fullmatch(value) and (is_id or _MARK_OF_ID.search(value)):
        return seen.has_id(value)
    return None


def _if_sure(found: bool, seen: Seen) -> bool | None:
    return found if found or seen.read_all else None


def spellings(value: Any) -> list[str]:
    """How a reply may repeat it."""
    if isinstance(value, str):
        return [value]
    if not abs(value) < 10**15:
        return [str(value)[:100]]
    return [f"{value:.2f}", f"{value:,.2f}", str(float(value)), str(value).removesuffix(".0")]
