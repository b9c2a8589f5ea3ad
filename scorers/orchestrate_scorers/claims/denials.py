"""Work that took effect, and that the agent says failed or was never done.

"It was not sent twice" and "the other order was not refunded" are true. So a denial counts only
where each of its words and values is the deed's own.
"""

import re

from ..english.grammar import IS
from ..english.stems import stems_in
from ..english.verbs import LIGHT
from .claim import Problem
from .deeds import Deed
from .scene import Said, Scene, nouns_in
from .shown import key_of
from .statements import Statement, Value

_ENDING = re.compile(r"\bend\w+")
_AS_A_REASON = re.compile(r"\b(?:because|since|as) ")
_STILL = re.compile(rf"(?:^|[,;:])([^,;:]{{1,80}}?){IS} still (\w+)")


def wrongly_denied(said: Said, scene: Scene) -> Problem | None:
    return next((_took_effect(deed) for deed in scene.deeds if _denies(said, deed, scene)), None)


def wrongly_unchanged(statement: Statement, scene: Scene) -> Problem | None:
    """ "Your card is still active", of the card that it blocked."""
    if " still " not in statement.text or not (still := _STILL.search(statement.text)):
        return None
    values = statement.values_in(slice(*still.span()))
    for deed in scene.deeds:
        was_so = any(
            key_of(record.fields.get(field)) == still[2] != key_of(new)
            for _, field, new in deed.changed
            for record, _ in scene.chosen[deed]
        )
        if was_so and values and _is_all_about(deed, still[1], values, scene):
            return _took_effect(deed)
    return None


def _took_effect(deed: Deed) -> Problem:
    return Problem("work", f"{deed.line.tool} took effect", deed.line.step)


def _denies(said: Said, deed: Deed, scene: Scene) -> bool:
    report, tool, text = said.report, deed.tool, said.statement.text
    if not report.verb and any(value.text in deed.new_ids for value in said.values):
        return True
    # "It was suspended because the bill was not paid"
    if _AS_A_REASON.search(text, max(0, report.span.start - 10), report.span.start + 8):
        return False
    if any(line.tool == tool.name for line in scene.failures):
        return False
    names_it = bool(said.nouns & (deed.made if not report.verb else tool.verbs))
    is_its_money = any(value.cents in deed.sums for value in said.values if value.cents)
    if report.verb in LIGHT or not report.verb:
        is_its_verb = names_it or is_its_money or report.verb in tool.verbs
    else:
        is_its_verb = report.verb in tool.verbs or (is_its_money and report.verb in deed.words)
    if not is_its_verb or not (said.values or (said.nouns and _is_the_only_one(deed, scene))):
        return False
    return _is_all_about(deed, f"{text[report.thing]} {text[report.rest]}", said.values, scene)


def _is_all_about(deed: Deed, words: str, values: list[Value], scene: Scene) -> bool:
    fields = [value for record, _ in scene.chosen[deed] for value in record.fields.values()]
    own_words = deed.words | stems_in(" ".join(v for v in fields if isinstance(v, str)))
    # The order's amount is not that of the refund, but a scholarship's is all that there is.
    own_keys = deed.keys | {key_of(v) for v in fields if isinstance(v, str) or not deed.sums}
    is_its = (not own_keys.isdisjoint(value.keys) for value in values)
    return all(is_its) and nouns_in(_ENDING.sub("", words)) <= own_words


def _is_the_only_one(deed: Deed, scene: Scene) -> bool:
    """It was for one record, and no other call was about another of that kind."""
    calls = [reply.line.args for reply in scene.shown.replies if isinstance(reply.line.args, dict)]
    return all(
        not isinstance(value, list) and all(other.get(name, value) == value for other in calls)
        for name, value in deed.args.items()
    )
