"""Whether an agent's message offers something that the user would turn down."""

import re
from collections.abc import Sequence

from orchestrate_scorers.english import go_ahead, refusals
from orchestrate_scorers.english.plaintext import sentences

from .vocabulary import flat, terms

_CLAUSE_END = re.compile(r"\bbut\b|[;\n]| - ")
# A wrong yes makes the agent act and fail, where a wrong no only makes it ask again. So a negation
# reaches no further than a word that could begin another clause.
_NEW_CLAUSE = r"\b(?:and|so|just|only|i|we|it|there|that|would|will|shall|should|can|do)\b"
_RULED_OUT = re.compile(
    r"(?:(?<=\binstead) of|\b(?:rather than|without|waiv\w+|no(?= \w)|(?<!why )not(?! only))|"
    rf"n't(?! you\b| mind))\b(?:(?!{_NEW_CLAUSE})[^,.:()])*|"
    r"\b\w+ (?:free|(?:is|was|be|has been) waived)\b|"
    r"^[^:]{1,40}: (?:none|no|waived|n/a|\W?0(?:\.00)?)\W*$"
)
_RECALLED = re.compile(
    r"\b(?:you(?:'ve| have| had)? (?:said|mentioned|declined|turned down|told)|earlier|previously)\b"
)
_PAST = re.compile(rf"{_RECALLED.pattern}|\b(?:had (?:\w+ )?been|was|were)\b")


def offers(heard: str, cues: Sequence[str]) -> bool:
    """A cue is in a question or the sentence before it, or anywhere in what a "shall I?" is about."""
    if not cues:
        return False
    parts = sentences(heard)
    proposes = go_ahead.asks_to_confirm(heard)
    asking = ["?" in part or go_ahead.asks_to_confirm(part) for part in parts]
    offered = []
    for part, asks, next_asks in zip(parts, asking, [*asking[1:], False], strict=False):
        if not (asks or next_asks or proposes):
            continue
        for clause in _CLAUSE_END.split(part):
            if refusals.refuses(clause):
                continue
            text = flat(clause) if asks else _without_history(clause, next_asks)
            offered.append(terms(_RULED_OUT.sub(" ", text)))
    return any(terms(cue) and terms(cue) <= clause for cue in cues for clause in offered)


def _without_history(clause: str, before_question: bool) -> str:
    history = _RECALLED if before_question else _PAST
    return ", ".join(part for part in flat(clause).split(", ") if not history.search(part))
