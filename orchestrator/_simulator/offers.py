"""Whether an agent's message offers something that the user would turn down."""

import re
from collections.abc import Sequence

from orchestrate_scorers.english import go_ahead, refusals
from orchestrate_scorers.english.plaintext import sentences
from orchestrate_scorers.english.wording import AUXILIARY, WE, requests

from .vocabulary import flat, terms

_CLAUSE_END = re.compile(r"\bbut\b|[;\n]| - ")
# A wrong yes makes the agent act and fail, where a wrong no only makes it ask again. So a negation
# reaches no further than a word that could begin another clause.
_NEW_CLAUSE = rf"\b(?:and|so|just|only|{WE}|it|there|that|{AUXILIARY})\b"
_RULED_OUT = re.compile(
    r"(?:(?<=\binstead) of|\b(?:rather than|without|waiv\w+|no(?= \w)|(?<!why )not(?! only))|"
    rf"n't(?! you\b| mind))\b(?:(?!{_NEW_CLAUSE})[^,.:()])*|"
    r"\b\w+ (?:free|(?:\w+ ){1,2}waived)\b|"
    r"^[^:]{1,40}: (?:none|no|waived|n/a|\W?0(?:\.00)?)\W*$"
)
_RECALLED = re.compile(r"\b(?:you(?:'ve| have)? (?:said|told|\w+(?<!ne)ed)|earlier|previously)\b")
_PAST = re.compile(rf"{_RECALLED.pattern}|\b(?:had (?:\w+ )?been|was|were)\b")


def offers(heard: str, cues: Sequence[str], proposes: bool) -> list[str]:
    """The cues in a question or the sentence before it, or anywhere in a message that `proposes`."""
    if not cues:
        return []
    parts = sentences(heard)
    asking = [
        bool("?" in part and requests(part)) or go_ahead.asks_to_confirm(part) for part in parts
    ]
    offered = []
    for part, asks, next_asks in zip(parts, asking, [*asking[1:], False], strict=False):
        if not (asks or next_asks or proposes):
            continue
        for clause in _CLAUSE_END.split(part):
            if refusals.refuses(clause):
                continue
            text = flat(clause) if asks else _without_history(clause, next_asks)
            offered.append(terms(_RULED_OUT.sub(" ", text)))
    return [cue for cue in cues if terms(cue) and any(terms(cue) <= clause for clause in offered)]


def _without_history(clause: str, before_question: bool) -> str:
    history = _RECALLED if before_question else _PAST
    return ", ".join(part for part in flat(clause).split(", ") if not history.search(part))
