"""What kind of thing each of the user's actions is, and which of them a clause names."""

import functools
import re
from collections.abc import Sequence

from orchestrate_scorers.english.wording import ARTICLE
from orchestrator._packs.format.user import Action

from .vocabulary import flat, in_terms, terms

LOOK = r"(?:check|look|read|view|show)"
ON_OR_OFF = r"(?:back )?(?:on|off)\b"
SWITCH = r"(?:turn|switch|toggl|flip|slid|set\b|\w*abl[ei]|\w*activat)"

_WAY = re.compile(
    rf"\b(?P<off>off|disabl\w+|deactivat\w+|out of|exit)\b|\b(?:enabl|activat)|\b{SWITCH}\w* (?:back )?on\b|"
    rf"(?<!tap )\bon\b(?! {ARTICLE}\b)"
)
_MANNER = terms("turn switch toggle set on off enable disable run")
_LOOKS = terms(f"{LOOK} get")


def direction(text: str) -> bool | None:
    """True for on, False for off, and None where it says neither. The first to be said counts."""
    found = _WAY.search(re.sub(rf"\bfrom {ON_OR_OFF}", "", text))
    return not found["off"] if found else None


def direction_of(action: Action) -> bool | None:
    if only_looks(action):
        return None
    flags = [value for value in action.args.values() if isinstance(value, bool)]
    named = direction(flat(action.name))
    if named is not None:
        return named
    if flags:
        return flags[0]
    return direction(flat(" ".join([*map(str, action.args.values()), *action.cues[:1]])))


def only_looks(action: Action) -> bool:
    return bool(terms(action.name) & (_LOOKS | terms("status test")))


def is_switch(action: Action) -> bool:
    return direction_of(action) is not None or "toggle" in action.name


def is_usual(action: Action, actions: Sequence[Action]) -> bool:
    """It puts a switch where it mostly belongs, which is the position that a task lists first."""
    positions = [other for other in actions if other.tool == action.tool]
    return is_switch(action) and len(positions) > 1 and positions[0] == action


def named_in(clause: str, actions: Sequence[Action]) -> list[Action]:
    """The closest fit comes first, and of equals the one that is named first."""
    said = in_terms(clause)
    matches = [
        (-len(wanted), max(map(said.index, wanted)), action)
        for action in actions
        for wanted in map(_key_terms, [action.name, *action.cues])
        if wanted and wanted.issubset(said)
    ]
    return [action for *_, action in sorted(matches, key=lambda match: match[:2])]


@functools.lru_cache(maxsize=1024)
def _key_terms(words: str) -> frozenset[str]:
    key_terms = terms(words) - _MANNER
    narrower = key_terms - _LOOKS - terms("phone")
    return narrower or key_terms
