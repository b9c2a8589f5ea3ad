"""Real values that the agent has put under the wrong name, or beside the wrong record."""

import itertools
import re
from collections.abc import Iterator
from functools import cached_property

from ..english.grammar import AND, BUT, IS, PRONOUN, THE, WAS
from ..english.stems import stems_in
from ..english.verbs import Words
from .arithmetic import signed_sums
from .claim import Kind, Problem
from .currencies import currencies_in, currency_at
from .names import Name, words_of
from .records import Record, key_of
from .statements import Statement, Value
from .turn import Turn

_NEXT_TO = re.compile(
    rf"(?:, {AND} {PRONOUN})?[\s,:(]*+(?:(?!(?:to|from|or|of|{AND}|{BUT})\b)[a-z]+[\s,:(]++){{0,4}}\W?"
)
_APART = re.compile(rf"[);]| {AND} ")
_LABEL = re.compile(rf"\b{THE}((?: [a-z]+){{1,3}}?)({IS}|{WAS}| of) \W?$")
_PARTICIPLE = re.compile(r"\b([a-z]+ed)(?: on)? \W?$")
_NEW = re.compile(r"\bnew (?:[a-z]+:? ){1,3}$")
_PHRASE_IS_OVER = re.compile(rf"\W*$|[,;] | (?:{AND}|{BUT}|o[nf])\b")
ANY_FIGURE = Words("amount price total date")
"""Too many things have one of these for a reply's to be the one meant."""
_NOW = Words("current")
_MOST_NAMES = 200


class Labels:
    """Checks the sentences of one message against the records that were shown."""

    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._shown = turn.shown
        self._moved = [amount for action in turn.actions for amount in action.sums]

    def problems(self, statement: Statement) -> Iterator[Problem | None]:
        if statement.values:
            yield self._wrong_pair(statement)
        for value in statement.values:
            yield self._in_another_currency(value, statement) if value.cents else None
            before = statement.text[max(0, value.start - 60) : value.start]
            if value.kind == "id":
                yield self._not_new(value) if _NEW.search(before) else None
            elif not _PHRASE_IS_OVER.match(statement.text, value.end):
                continue
            elif label := _LABEL.search(before):
                yield self._out_of_date(value, label) or self._mislabelled(value, label[1])
            elif participle := _PARTICIPLE.search(before):
                yield self._of_the_next_field(value, participle[1])

    def _in_another_currency(self, value: Value, statement: Statement) -> Problem | None:
        """Dollars, where the prompt or the amount's record has euros, and nothing has dollars."""
        told = currency_at(statement.text, value.start, value.end)
        if not told or told & self._shown.currencies:
            return None
        # The agent may be converting.
        if currencies_in(statement.text) != told:
            return None
        fields = [record.fields for record, _ in self._shown.holders(value.cents)]
        stated = self._shown.prompt_currencies | currencies_in(str(fields), surely=True)
        if len(stated) != 1 or value.cents not in self._shown.numbers:
            return None
        return Problem("amount", f"{value.text} was in {min(stated)}, not {min(told)}")

    def _wrong_pair(self, statement: Statement) -> Problem | None:
        """Side by side, one record's name or date and another's amount."""
        values = sorted([*statement.values, *self._names_in(statement)], key=lambda v: v.start)
        gaps = {
            (one, other): statement.text[one.end : other.start]
            for one, other in itertools.pairwise(values)
            if one.kind != other.kind
        }
        settled = {
            value
            for pair, gap in gaps.items()
            if not _APART.search(gap) and self._go_together(*pair)
            for value in pair
        }
        for one, other in (pair for pair, gap in gaps.items() if _NEXT_TO.fullmatch(gap)):
            is_moved = any(value.cents in self._moved for value in (one, other) if value.cents)
            if is_moved or one in settled or other in settled or self._go_together(one, other):
                continue
            holders = (self._shown.holders(*value.keys) for value in (one, other))
            for (record, name), (sibling, other_name) in itertools.product(*holders):
                alike = (holder for holder, _ in self._shown.holders(*one.keys))
                # A timetable gives a flight for no day in particular.
                if name in sibling.fields and all(r.fields.get(other_name) for r in alike):
                    kind: Kind = "date" if "date" in (one.kind, other.kind) else "amount"
                    problem = f"{one.text[:60]} and {other.text[:60]} are of different records"
                    return Problem(kind, problem, record.reply.line.step)
        return None

    def _go_together(self, one: Value, other: Value) -> bool:
        return any(
            not record.keys.isdisjoint(second.keys)
            for first, second in ((one, other), (other, one))
            for record, _ in self._shown.holders(*first.keys)
        )

    def _names_in(self, statement: Statement) -> Iterator[Value]:
        words = words_of(statement.text)
        for name in self._names:
            if name.is_in(words, ()):
                word = min(name.words & words)
                # "Payment" may be a record's name, and "payment" any payment.
                is_proper = not str(name.value)[0].isupper() or word.title() in statement.sentence
                if is_proper and (found := re.search(rf"\b{word}\b", statement.text)):
                    yield Value("id", *found.span(), str(name.key))

    @cached_property
    def _names(self) -> list[Name]:
        records = self._shown.with_field("name")
        names = [record.fields["name"] for record in records if record.amounts]
        names = list(dict.fromkeys(names))[-_MOST_NAMES:]
        return [
            Name.apart([name], [other for other in names if other != name])[0] for name in names
        ]

    def _not_new(self, value: Value) -> Problem | None:
        """ "Your new reference is" one that was there before."""
        actions = self._turn.actions
        if any(value.text in action.new_ids for action in actions):
            return None
        for action in actions:
            for new in action.new_ids & {key_of(held) for held in action.receipt.values()}:
                if re.sub(r"\d.*", "", new) == re.sub(r"\d.*", "", value.text) != "":
                    return Problem(
                        "id", f"{action.line.tool} gave {new.upper()[:60]}", action.line.step
                    )
        return None

    def _out_of_date(self, value: Value, label: re.Match[str]) -> Problem | None:
        """ "Your balance is" what it was before the agent changed it."""
        *modifiers, noun = label[1].split()
        if label[2] != " is" or any(word.endswith("ed") for word in modifiers):
            return None
        latest = {
            (id_, f): (new, action)
            for action in self._turn.actions
            for id_, f, new in action.changed
        }
        for (id_, field), (new, action) in latest.items():
            was_so = any(
                name == field and key_of(id_) in record.keys
                for record, name in self._shown.holders(*value.keys)
            )
            if was_so and stems_in(field) == stems_in(noun) and key_of(new) not in value.keys:
                return Problem(value.kind, f"{field[:60]} became {str(new)[:60]}", action.line.step)
        return None

    def _mislabelled(self, value: Value, label: str) -> Problem | None:
        """ "Your balance is 20", where a reply has a balance, and it is another."""
        words = stems_in(label) - _NOW.stems
        # In "the invoice of 75", a field `invoice` may hold the invoice's number.
        if words & ANY_FIGURE.stems or words <= self._kinds_of_record:
            return None
        fields = self._others_named(words, value)
        if not 1 <= len({record.fields[name] for record, name in fields}) <= 2:
            return None
        record, name = fields[-1]
        held = key_of(record.fields[name])
        if isinstance(held, int) and abs(value.cents - held) in signed_sums(self._moved[-4:]):
            return None
        return _is_not(record, name, value)

    @cached_property
    def _kinds_of_record(self) -> set[str]:
        names = [name for tool in self._turn.tools.all for name in tool.arguments]
        names += [name for action in self._turn.actions for name in action.collections]
        return stems_in(" ".join(names))

    def _of_the_next_field(self, value: Value, participle: str) -> Problem | None:
        """ "Processed on" the date on which it was submitted."""
        words = stems_in(participle)
        if any(words & action.words for action in self._turn.actions):
            return None
        for record, name in self._others_named(words, value):
            if any(key_of(held) in value.keys for held in record.fields.values()):
                return _is_not(record, name, value) if record.fields[name] else None
        return None

    def _others_named(self, words: set[str], value: Value) -> list[tuple[Record, str]]:
        """The fields that these words name. None, if one of them holds the value."""
        wanted = int if value.kind == "amount" else tuple
        fields = [
            (record, name)
            for name in self._shown.field_names(words)
            for record in self._shown.with_field(name)
            if type(key_of(record.fields[name])) is wanted
        ]
        if any(key_of(record.fields[name]) in value.keys for record, name in fields):
            return []
        return fields


def _is_not(record: Record, name: str, value: Value) -> Problem:
    problem = f"{name[:60]} was {str(record.fields[name])[:60]}, not {value.text}"
    return Problem(value.kind, problem, record.reply.line.step)
