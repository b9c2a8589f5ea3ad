"""Work that was done, but not for the amount, the record or the choice that the agent says."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ..english.grammar import AN, AND, BUT, IS, THE, TO, WAS, WILL, YOU
from ..english.reports import Voice
from ..english.stems import stems_in
from ..english.verbs import ACTING, LIGHT
from .actions import Action
from .arithmetic import signed_sums
from .claim import Kind, Problem
from .names import Name, is_wording, words_of
from .receipts import is_against_the_receipt
from .records import is_money, is_number, key_of
from .statements import Statement, Value
from .turn import Said, Turn, nouns_in

_WORTH = re.compile(rf"\b(?:{THE}|{AN}) (?:\w+ )?\W?$")
_NOUN_AFTER = re.compile(r"(?: (?!today)([a-z]+))+")
_AS_OBJECT = re.compile(r"(?:.* for)? \W?")
_HANDED_OVER = re.compile(rf" {YOU}| back")
_EACH = re.compile(r"\b(?:each|per)\b")
_GETS = re.compile(rf"\b{YOU}{WILL}? (?:get|receive) (?:\w{{3,4}} )?\W?$")
_AMOUNT_DONE = re.compile(rf"\bamount ([a-z]+ed)(?: {TO}(?: [a-z]+){{1,3}})?(?:{IS}|{WAS}) \W?$")
_COUNTED = re.compile(r"\b\d\d? [a-z]+ [a-z]+s\b")
"""In "5 business days", no cabin is named."""
_CLAUSE_END = re.compile(rf";|, {AND}| {BUT} ")
_MOST_RIVALS = 200


class _Rivals(NamedTuple):
    """One field of the records that actions were for, and of the others of their kind."""

    own: list[Name]
    others: list[Name]


class Mismatches:
    """Checks the reports of one message against the actions behind them."""

    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._rivals: dict[tuple[Action, ...], list[_Rivals]] = {}

    def in_report(self, said: Said, actions: Sequence[Action]) -> Problem | None:
        verb, line = said.report.verb, actions[-1].line
        is_their_verb = any(verb in action.made or verb in action.tool.verbs for action in actions)
        is_bare = said.report.voice is Voice.STATE and said.report.thing == said.report.rest
        names_them = not is_bare and any(said.nouns & action.made for action in actions)
        if amount := _wrong_sum(said, actions):
            return Problem("amount", f"{line.tool} was not for {amount.text}", line.step)
        is_work = said.report.voice is Voice.OWN and (verb in LIGHT or verb in ACTING)
        if not (is_their_verb or names_them or is_work):
            return None
        # "Changed" may be said of any action.
        meant = (
            actions if self._turn.tools.is_act(verb) and verb not in LIGHT else self._turn.actions
        )
        if (other := self._other_record(said, tuple(meant))) is not None:
            return Problem(_kind(other), f"{line.tool} was not for {str(other)[:60]}", line.step)
        if choice := next(_other_choices(said, actions), None):
            return Problem("work", f"{line.tool} was not for {choice[:60]}", line.step)
        if len(actions) == 1 and said.thing.startswith("both ") and _is_for_one(said, actions[0]):
            return Problem("work", f"{line.tool} was for only one", line.step)
        return None

    def in_sum(self, statement: Statement) -> Problem | None:
        """ "You get 80 back" or "the amount charged was 80", where another sum was moved."""
        for value in statement.values if not self._turn.proposes else ():
            before = statement.text[max(0, value.start - 60) : value.start]
            actions = self._moving(before) if value.cents else []
            if actions and not _is_moved(value, statement, actions):
                line = actions[-1].line
                return Problem("amount", f"{line.tool} was not for {value.text}", line.step)
        return None

    def _moving(self, words: str) -> list[Action]:
        """The actions whose sum these words lead up to."""
        actions = self._turn.actions
        if _GETS.search(words):
            return [action for action in actions if any(map(is_money, action.args.values()))]
        if done := _AMOUNT_DONE.search(words):
            return [action for action in actions if is_money(action.receipt.get(done[1]))]
        return []

    def _other_record(self, said: Said, actions: tuple[Action, ...]) -> Any:
        """A value in the phrase that is another record's, where the clause lacks the right one."""
        if actions not in self._rivals:
            self._rivals[actions] = [*self._by_field(actions), *self._by_entry(actions)]
        statement, span = said.statement, said.report.span
        cuts = [
            0,
            *(end.start() for end in _CLAUSE_END.finditer(statement.text)),
            len(statement.text),
        ]
        clause = slice(
            max(c for c in cuts if c <= span.start), min(c for c in cuts if c >= span.stop)
        )
        # "A duplicate of C-1" and "the first of them" are about another record by design.
        values = [v for v in said.values if v.cents or statement.text[: v.start][-3:] != "of "]
        in_phrase = words_of(said.phrase), {key for value in values for key in value.keys}
        in_clause = (
            words_of(statement.text[clause]),
            {key for value in statement.values_in(clause) for key in value.keys},
        )
        for rivals in self._rivals[actions]:
            if not any(name.is_in(*in_clause) for name in rivals.own):
                for name in rivals.others:
                    if name.is_in(*in_phrase):
                        return name.value
        return None

    def _by_field(self, actions: Sequence[Action]) -> Iterator[_Rivals]:
        chosen = [holder for action in actions for holder in self._turn.chosen[action]]
        own = {record for record, _ in chosen}
        touched = {key for action in actions for key in action.keys}
        touched.update(amount for action in actions for amount in action.written)
        # A booking is known by where its flight goes.
        inner = (part for record in own for part in record.whole.values() if isinstance(part, dict))
        touched.update(
            key_of(value) for part in inner for value in part.values() if is_wording(value)
        )
        kinds = {(by, field): None for record, by in chosen for field in record.fields}
        for by, field in kinds:
            others = [
                record.fields[field]
                for record in self._turn.shown.with_field(by)
                if record not in own and field in record.fields
                if key_of(record.fields[by]) not in touched
                if key_of(record.fields[field]) not in touched
            ]
            held = [record.fields[field] for record in own if field in record.fields]
            if others:
                yield _rivals(held, others)

    def _by_entry(self, actions: Sequence[Action]) -> Iterator[_Rivals]:
        """Where one mapping holds them all: {"P1": "Ada", "P2": "Bo"}."""
        chosen = {text for action in actions for text in action.texts}
        holding = {record: None for text in chosen for record in self._turn.shown.with_field(text)}
        for record in holding:
            names = {key: value for key, value in record.fields.items() if isinstance(value, str)}
            held = [value for key, value in names.items() if key in chosen]
            if held:
                yield _rivals(held, [value for key, value in names.items() if key not in chosen])


def _rivals(held: list[Any], others: list[Any]) -> _Rivals:
    held, others = (list(dict.fromkeys(some))[-_MOST_RIVALS:] for some in (held, others))
    others = [value for value in others if value not in held]
    return _Rivals(Name.apart(held, others, loosely=True), Name.apart(others, held))


def _kind(value: Any) -> Kind:
    if is_number(value):
        return "amount"
    return "date" if isinstance(key_of(value), tuple) else "id"


def _wrong_sum(said: Said, actions: Sequence[Action]) -> Value | None:
    report, text = said.report, said.statement.text
    is_paid = (report.verb in LIGHT or report.verb in ACTING) and _HANDED_OVER.search(said.phrase)
    moved = [
        action
        for action in actions
        if action.sums and (is_paid or report.verb in action.words or said.nouns & action.made)
    ]
    # "Your card was charged 20", "I added the pass for 20"
    following = (
        value
        for value in said.statement.values_in(report.rest)
        if value.cents and _AS_OBJECT.fullmatch(text, report.rest.start, value.start)
    )
    if not moved or not (amount := said.amount or next(following, None)):
        return None
    # In "the 60 fee" and "your 291 booking", it is the worth of something else.
    noun = _NOUN_AFTER.match(text, amount.end, said.place.stop)
    if noun and _WORTH.search(text, max(0, amount.start - 20), amount.start):
        words = stems_in(noun[1])
        if words and not any(words & action.tool.acts for action in moved):
            return None
    # "The whole 600 has now been refunded" may count earlier work.
    if report.voice is not Voice.OWN and any(amount.cents in action.written for action in moved):
        return None
    # "I've refunded 80", "I've issued a refund of 80"
    is_light = report.verb in LIGHT or report.verb in ACTING
    for name in ({report.verb}, said.nouns) if is_light and said.nouns else ({report.verb},):
        if is_against_the_receipt(amount, said.statement, name, moved):
            return amount
    return None if _is_moved(amount, said.statement, moved) else amount


def _is_moved(amount: Value, statement: Statement, actions: Sequence[Action]) -> bool:
    # Two calls may move the same sum, as for two passengers.
    every = [one for action in actions for one in action.sums]
    sums = list(dict.fromkeys(every))
    if amount.cents in {*sums, *signed_sums(sums[-6:]), *signed_sums(every[-6:])}:
        return True
    if _EACH.search(statement.text) and any(one % amount.cents == 0 for one in sums if one):
        return True
    # "291 less the fee of 80"
    after = [v.cents for v in statement.values if v.cents and v.start > amount.start]
    others = signed_sums(other for other in after[:4] if other not in sums)
    return any(abs(one - amount.cents) in others for one in sums)


def _other_choices(said: Said, actions: Sequence[Action]) -> Iterator[str]:
    """Of an argument with few possible values: "to the card", where it went to travel credit."""
    made = stems_in(" ".join(text for action in actions for text in action.texts))
    told, phrase = nouns_in(said.statement.text), nouns_in(_COUNTED.sub("", said.phrase)) - made
    for action in actions:
        for name in action.args.keys() & action.tool.arguments.keys():
            allowed = action.tool.arguments[name].get("enum", ())
            choices = {one: stems_in(one) for one in allowed if isinstance(one, str)}
            if not any(told & made & words for words in choices.values()):
                named = phrase - action.tool.named
                yield from (one for one, words in choices.items() if words and words <= named)


def _is_for_one(said: Said, action: Action) -> bool:
    is_plural = any(isinstance(value, list) for value in action.args.values())
    return not is_plural and bool(said.nouns & stems_in(" ".join(action.args)))
