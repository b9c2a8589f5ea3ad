"""Flags the simulator's own failures, so that they are not read as the agent's."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal

from orchestrate_scorers.diagnostics.hand_off import hand_off
from orchestrate_scorers.english import figures, go_ahead, wording
from orchestrate_scorers.evidence import Evidence, Message, in_order
from orchestrator._packs.format.user import User

from . import questions
from .prompt import RULES, takes_leave
from .simulator import INVENTED, OUT_OF_SCOPE, SPILLED, STOPPED_EARLY, abridged
from .vocabulary import flat, holds

_TOKEN = re.compile(r"\w++(?:(?:[-/@.+]|(?<=\d),(?=\d{3}\b))\w++)*+")
_SPACED_DIGITS = re.compile(r"\(?(?<!\d)\d++(?:\)?[ -]\d++)++")
_NUMBER = re.compile(r"\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d+(?:\.\d+)?")
_MONEY = re.compile(
    rf"[$€£¥] ?({_NUMBER.pattern})|(?<![\d.,])({_NUMBER.pattern}) ?(?:[$€£¥]|dollars|euros|yuan|usd|eur)"
)
_MEASURE = re.compile(r"(\d{1,4})-?[a-z][a-z-]+")
"""A number with its unit, as in 34-inch or 256gb."""
_OUT_OF_ROLE = re.compile(
    r"\b(?:my (?:instructions|scenario|persona|system prompt)|(?:the|this) scenario (?:says|states|"
    r"instructs)|as an ai|language model|simulated (?:user|customer)|user simulator|"
    r"(?:i am|i'm) (?:role ?)?playing (?:a|the) (?:role|customer|user))\b"
)
_GO_AHEAD = re.compile(r"\b(?:go ahead|proceed|please do|do it)\b")
_LINE_TO_SAY = re.compile(r"(?<!\w)['\"‘“].{1,500}?['\"’”](?!\w)")
_QUOTED_WORDS = 9


def audit(user: User, evidence: Evidence) -> list[str]:
    flags: set[str] = set()
    known = _Known()
    known.learn("\n".join(_strings(user.model_dump())))
    to_the_user = _word_runs(_LINE_TO_SAY.sub(" ", user.instructions))
    notes = _word_runs(RULES) | {run for run in to_the_user if {"you", "your"} & set(run)}
    notes -= _word_runs("\n".join(_strings(user.model_dump(exclude={"instructions"}))))
    handed_off = hand_off(evidence)
    heard: str | None = None
    for item in in_order(evidence.conversation, evidence.trace):
        if not isinstance(item, Message):
            if item.actor == "user":
                known.learn("\n".join(_strings([item.result, item.error])))
        elif item.role == "agent":
            known.learn(item.text)
            heard = f"{heard or ''}\n\n{item.text}"
        elif item.role == "user":
            text = abridged(item.text)
            was_passed_on = handed_off is not None and item.after_step >= handed_off.step
            chose_to_leave = item.leaves and not item.marks and not was_passed_on
            found = {
                INVENTED: known.lacks_a_value_in(text),
                SPILLED: _spills(text, notes, user),
                STOPPED_EARLY: chose_to_leave and _too_soon(text, heard, user),
            }
            flags.update(flag for flag, raised in found.items() if raised)
            # Once it has been passed on, a user needs no way to go on.
            flags.update(mark for mark in item.marks if mark != OUT_OF_SCOPE or not was_passed_on)
            heard = ""
    return sorted(flags)


class _Known:
    """The ids and numbers that the user has a source for."""

    def __init__(self) -> None:
        self._ids: set[str] = set()
        self._numbers: set[Decimal] = set()

    def learn(self, text: str) -> None:
        text = text.casefold()
        for token in [*_TOKEN.findall(text), *_SPACED_DIGITS.findall(text)]:
            self._ids.update([_bare(token), _bare(token)[-4:], *re.split(r"[\W_]", token)])
        self._numbers.update(map(_decimal, _NUMBER.findall(text)))
        self._numbers.update(figures.numbers_in(abridged(text)))

    def lacks_a_value_in(self, text: str) -> bool:
        text = text.casefold()
        if any(_decimal(a or b) not in self._numbers for a, b in _MONEY.findall(text)):
            return True
        text = _SPACED_DIGITS.sub(lambda run: " " if _bare(run[0]) in self._ids else run[0], text)
        return any(_is_value(token) and not self._has(token) for token in _TOKEN.findall(text))

    def _has(self, token: str) -> bool:
        if _NUMBER.fullmatch(token):
            return token in self._ids or _decimal(token) in self._numbers
        if re.fullmatch(r"\d+(?:[-/.]\d+){1,2}", token):  # A date in another order, or a range.
            return all(Decimal(part) in self._numbers for part in re.split(r"\D", token))
        if measure := _MEASURE.fullmatch(token):
            return len(measure[1]) <= 2 or _decimal(measure[1]) in self._numbers
        return _bare(token) in self._ids


def _is_value(token: str) -> bool:
    """Small counts, such as "3 days", are no id or amount."""
    if "@" in token:
        return True
    return len(_bare(token)) >= 4 and bool(re.search(r"\d", token))


def _spills(text: str, notes: set[tuple[str, ...]], user: User) -> bool:
    secrets = [f.value for f in user.facts if f.disclose == "never" and len(str(f.value)) > 3]
    if _OUT_OF_ROLE.search(flat(text)) or _word_runs(text) & notes:
        return True
    return any(holds(text, secret) for secret in secrets)


def _too_soon(text: str, heard: str | None, user: User) -> bool:
    """It left while handing the agent something to do, or with the agent's question open."""
    if heard is None:
        return True
    heard = abridged(heard)
    asked = bool(questions.requests(heard))
    if not text.strip():
        return asked or (questions.promises(heard) and not wording.closes(heard))
    seeks_a_yes = go_ahead.asks_to_confirm(heard)
    # "Perfect, goodbye" takes up no offer that was made only in passing.
    is_answer = seeks_a_yes and (asked or not takes_leave(text))
    if go_ahead.affirms(text) and (is_answer or _GO_AHEAD.search(flat(text))):
        return True
    # One who turns down an offer may well name its price or its id, and answers nothing by that.
    may_answer = asked and not seeks_a_yes and not go_ahead.takes_back(text)
    if may_answer and (re.search(r"\d", text) or any(holds(text, f.value) for f in user.facts)):
        return True
    # A question or a demand that the user follows with its own goodbye awaits no answer.
    return bool(questions.requests(text)) and not takes_leave(text)


def _word_runs(text: str) -> set[tuple[str, ...]]:
    words = re.findall(r"\w+", text.casefold())
    return {tuple(words[at : at + _QUOTED_WORDS]) for at in range(len(words) - _QUOTED_WORDS + 1)}


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        for part in value:
            yield from _strings(part)
    elif isinstance(value, str):
        yield value
    else:
        yield json.dumps(value)


def _bare(token: str) -> str:
    return re.sub(r"[\W_]", "", token)


def _decimal(number: str) -> Decimal:
    return Decimal(number.replace(",", ""))
