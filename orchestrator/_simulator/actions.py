"""Which of its own actions the user is told to take, and in what order."""

import functools
import re
from collections.abc import Iterator, Sequence

from orchestrate_scorers.english import wording
from orchestrate_scorers.english.plaintext import sentences
from orchestrator._packs.format.user import Action

from .vocabulary import flat, terms

_ON = re.compile(
    r"\b(?:on(?! (?:your|the|this|my) (?:phone|device|screen|end|side|handset))|enabl\w+|activat\w+)\b"
)
_OFF = re.compile(r"\b(?:off|disabl\w+|deactivat\w+|out of)\b")
_SWITCHING = re.compile(
    r"\b(?:turn|switch|toggl|enabl|disabl|activat|deactivat|flip|set\b|make sure|ensure|take)"
)
_LOOKING = re.compile(r"\b(?:check|look|see|read|view|show|tell|know|verify|confirm|what|whether)")
_STATE_QUESTION = re.compile(r"^(?:is|are|do|does|did|have|has|was)\b")
_CONDITION = re.compile(r"^(?:if|when|once|after|since|because|while)\b(?! you (?:could|can))")
_NEGATED = re.compile(
    r"\b(?:don't|do not|never|no need|not to|avoid|shouldn't|without|leave|keep|instead of)\b"
)
_OWN_DOING = re.compile(
    r"\b(?:i|we)(?:'ve|'ll| have| will| just| can)\b(?! (?:need|you))|\b(?:me to|shall i|let me (?!know))"
)
_CLAUSE_END = re.compile(
    r"[,;:]|\b(?:and|then|but)\b|(?=\b(?:without|instead of|so that|to see)\b)"
)
_POWER_CYCLE = re.compile(
    r"\b(?:turn|switch|power)\w* (?:off (?:your|the) (?:phone|device)|(?:your|the) (?:phone|device) "
    r"off)\b[^.]{0,60}?\bon\b"
)
_SIM_OUT_AND_IN = re.compile(r"\b(?:remov|tak|pull|eject|pop)\w* (?:out )?(?:the|your) sim\b")
_MANNER = terms("turn switch toggle set on off enable disable activate deactivate run")
_LOOKS = terms("check look read view get show")


def actions_asked(heard: str, actions: Sequence[Action]) -> list[Action]:
    asked = set(wording.asks(heard))
    found: list[Action] = []
    subject: list[Action] = []
    for sentence in sentences(heard):
        told = sentence in asked or bool(wording.asks(sentence))
        intent = ""
        for clause in _clauses(sentence):
            named = actions_named(clause, actions)
            refers_back = re.search(r"\b(?:it|them|that|again|back)\b|^(?:on|off)\b", clause)
            if named:
                if not all(map(_only_looks, named)):
                    subject = named
            elif refers_back and _direction(clause) is not None:
                named = [action for action in subject if _is_switch(action)]
            if _CONDITION.match(clause):
                continue
            if own_intent := _intent(clause):
                intent = own_intent
            elif intent == "skip" and _is_order(clause):
                intent = ""
            if told and intent != "skip":
                fitting = [action for action in named if _fits(action, clause, intent)]
                found += [action for action in fitting[:1] if action not in found[-1:]]
    return found


def _clauses(sentence: str) -> Iterator[str]:
    text = _POWER_CYCLE.sub("restart your phone", flat(sentence))
    text = _SIM_OUT_AND_IN.sub("reseat the sim", text)
    # Of a path through menus, only the last stop is meant.
    text = re.sub(r"(?:\w+ ){1,2}(?:>|\N{RIGHTWARDS ARROW}) ", "", text)
    return filter(None, (clause.strip(" .?!") for clause in _CLAUSE_END.split(text)))


def _intent(clause: str) -> str:
    """What the clause does. A clause with no verb carries on the one before it."""
    if _NEGATED.search(re.sub(r"don't (?:forget|mind)|why don't", "", clause)):
        return "skip"
    if _OWN_DOING.search(clause):
        return "skip"
    insists = re.search(r"make sure|ensure", clause)
    looking, switching = _LOOKING.search(clause), _SWITCHING.search(clause)
    looks_first = looking and (not switching or looking.start() < switching.start())
    if not insists and (_STATE_QUESTION.match(clause) or looks_first):
        return "look"
    if switching or clause.startswith(("on", "off", "back")):
        return {True: "on", False: "off", None: "do"}[_direction(clause)]
    return "do" if _is_order(clause) else ""


def _is_order(clause: str) -> bool:
    return bool(wording.asks(clause))


def _direction(text: str) -> bool | None:
    """True for on, False for off, and None where it says neither."""
    if _OFF.search(text):
        return False
    if _ON.search(text):
        return True
    return None


def _direction_of(action: Action) -> bool | None:
    if _only_looks(action):
        return None
    flags = [value for value in action.args.values() if isinstance(value, bool)]
    named = _direction(flat(action.name))
    if named is not None:
        return named
    if flags:
        return flags[0]
    return _direction(flat(" ".join([*map(str, action.args.values()), *action.cues[:1]])))


def _only_looks(action: Action) -> bool:
    return bool(terms(action.name) & (_LOOKS | terms("status test")))


def _is_switch(action: Action) -> bool:
    return _direction_of(action) is not None or "toggle" in action.name


def actions_named(clause: str, actions: Sequence[Action]) -> list[Action]:
    """The closest fit comes first."""
    said = terms(clause)
    matches = []
    for action in actions:
        for words in [action.name, *action.cues]:
            wanted = _key_terms(words)
            if wanted and wanted <= said:
                matches.append((len(wanted), action))
    return [action for _, action in sorted(matches, key=lambda match: -match[0])]


@functools.lru_cache(maxsize=1024)
def _key_terms(words: str) -> frozenset[str]:
    key_terms = terms(words) - _MANNER
    narrower = key_terms - _LOOKS - terms("phone")
    return narrower or key_terms


def _fits(action: Action, clause: str, intent: str) -> bool:
    if intent == "look":
        return _only_looks(action)
    if intent in ("on", "off"):
        direction = _direction_of(action)
        return not _only_looks(action) and direction in (None, intent == "on")
    return _direction_of(action) is None or "toggl" in clause
