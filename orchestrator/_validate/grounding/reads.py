"""Which reads an agent could make next, with the likeliest to show a wanted value first.

The state is used only to choose among calls. Every argument must be one that the agent knows, and
only the world's reply shows anything.
"""

import functools
import itertools
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from orchestrate_scorers.diagnosis import is_prose, leaves
from orchestrate_scorers.evidence import WorldState
from orchestrator._packs.toolspec import ToolSpec

from ..played import is_named_as_a_read
from .knowledge import Knowledge, words_in

_MOST_OF_A_NAME = 8
_MOST_COMBINATIONS = 32
_MOST_GUESSES = 60
_MOST_HOLDERS_TO_GUESS_FROM = 5
_LONGEST_ARGUMENT = 100

Fields = dict[str, list[Any]]
"""Plain values, by the nearest key above them."""


class Read(NamedTuple):
    """A call that may turn out to change nothing."""

    tool: str
    args: tuple[tuple[str, Any], ...]


_Way = Callable[[ToolSpec, list[str]], Iterator[Read]]
"""Of finding values for these arguments of a tool."""


@dataclass(frozen=True)
class _Record:
    """A record of the state, made quick to search."""

    key: str
    text: str
    fields: Fields


class RecordIndex:
    """A pack's tasks share most of their records, so each is taken apart once."""

    def __init__(self) -> None:
        # The record itself is kept, so that no other object can come to have its id.
        self._by_identity: dict[tuple[str, int], tuple[object, _Record]] = {}

    def records(self, state: WorldState) -> list[_Record]:
        return [self._one(*item) for records in state.values() for item in records.items()]

    def _one(self, key: str, record: dict[str, Any]) -> _Record:
        if (key, id(record)) not in self._by_identity:
            text = json.dumps([key, record], ensure_ascii=False)
            self._by_identity[key, id(record)] = record, _Record(key, text, fields_of(record))
        return self._by_identity[key, id(record)][1]


def fields_of(value: Any) -> Fields:
    fields: dict[str, dict[Any, None]] = defaultdict(dict)
    for name, leaf in leaves(value):
        if leaf not in (None, "") and len(str(leaf)) <= _LONGEST_ARGUMENT:
            fields[name][leaf] = None
    return {name: list(values) for name, values in fields.items()}


class Reads:
    """Proposes reads in one task."""

    def __init__(self, records: list[_Record], used: Fields, knowledge: Knowledge) -> None:
        """`used` are the arguments of the reference, which stand in for those that a record lacks."""
        self._records = records
        self._used = used
        self._knowledge = knowledge

    def next_batch(
        self, tools: list[ToolSpec], wanted: list[Any], tried: Callable[[Read], bool]
    ) -> list[Read]:
        """Reads of one tool. Empty when none is left to try."""
        texts = [str(value) for value in wanted]
        holders = [one for one in self._records if any(text in one.text for text in texts)]
        holders.sort(key=lambda record: record.key not in texts)
        # A tool that may write costs a new episode to try.
        plain = [tool for tool in tools if is_named_as_a_read(tool.name)]
        others = [tool for tool in tools if not is_named_as_a_read(tool.name)]
        for way in self._ways(holders):
            for chosen in (plain, others):
                batches = []
                for tool in chosen:
                    reads = (read for names in _signatures(tool) for read in way(tool, names))
                    batches.append([read for read in dict.fromkeys(reads) if not tried(read)])
                if any(batches):
                    return min(filter(None, batches), key=len)
        return []

    def _ways(self, holders: list[_Record]) -> Iterator[_Way]:
        """The later ones are for an argument whose name tells nothing, such as `id` or `query`."""
        yield functools.partial(self._by_name, holders)
        yield functools.partial(self._by_name, self._records)
        nearest = holders[:_MOST_HOLDERS_TO_GUESS_FROM]
        yield functools.partial(self._guessed, [one.key for one in (*holders, *self._records)])
        held = [value for one in nearest for values in one.fields.values() for value in values]
        yield functools.partial(self._guessed, held)
        yield functools.partial(self._guessed, list(self._knowledge.codes))
        words = [word for one in nearest for word in words_in(one.text)]
        yield functools.partial(self._guessed, words)

    def _by_name(self, records: list[_Record], tool: ToolSpec, names: list[str]) -> Iterator[Read]:
        """Arguments from the fields of the same name, of one record at a time."""
        fallback = {name: self._choices(tool, name, self._used.get(name, [])) for name in names}
        for record in records:
            if record.fields.keys().isdisjoint(names):
                continue
            options = []
            for name in names:
                own = record.fields.get(name)
                options.append(self._choices(tool, name, own) if own else fallback[name])
                if not options[-1]:
                    break
            yield from _combined(tool, names, options, _MOST_COMBINATIONS)
        yield from _combined(tool, names, fallback.values(), _MOST_COMBINATIONS)

    def _guessed(self, pool: list[Any], tool: ToolSpec, names: list[str]) -> Iterator[Read]:
        options = [self._choices(tool, name, pool, _MOST_GUESSES) for name in names]
        return _combined(tool, names, options, _MOST_GUESSES)

    def _choices(
        self, tool: ToolSpec, name: str, values: Iterable[Any], most: int = _MOST_OF_A_NAME
    ) -> list[Any]:
        schema = schema_of(tool, name)
        schema = schema.get("items", schema)
        if "enum" in schema:
            return [one for one in schema["enum"] if not isinstance(one, list | dict)][:most]
        if schema.get("type") == "boolean":
            return [False, True]
        if schema.get("type") in ("integer", "number"):
            values = (int(one) for one in map(str, values) if one.isdecimal() and len(one) < 20)
        elif schema.get("type") == "string":
            values = map(str, values)
        known = (one for one in dict.fromkeys(values) if self._knowledge.could_type(name, one))
        return list(itertools.islice(known, most))


def schema_of(tool: ToolSpec, name: str) -> dict[str, Any]:
    """Of an optional argument, the type that is not null."""
    schema = tool.schema["properties"].get(name, {})
    return next((one for one in schema.get("anyOf", [schema]) if one.get("type") != "null"), {})


def _signatures(tool: ToolSpec) -> list[list[str]]:
    """The arguments to give together. None for a tool that takes the agent's own words."""
    required = list(tool.schema["required"])
    if any(is_prose(name) for name in required) and not is_named_as_a_read(tool.name):
        return []
    optional = [name for name in tool.schema["properties"] if name not in required]
    return [required, *([*required, name] for name in optional)]


def _combined(
    tool: ToolSpec, names: list[str], options: Iterable[list[Any]], most: int
) -> Iterator[Read]:
    for values in itertools.islice(itertools.product(*options), most):
        yield Read(tool.name, tuple(zip(names, values, strict=True)))
