"""Carries a value that a change has altered, such as a new record's id, into what follows."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from orchestrate_scorers.diagnosis import leaves
from orchestrate_scorers.evidence import TraceLine

Value = str | int | float
_ID = re.compile(r"(?=.*\d)\S{4,80}")


class Carry:
    """Learns from each replayed call which recorded values now have others in their place."""

    def __init__(self, is_in_first_state: Callable[[str], bool]) -> None:
        self._is_in_first_state = is_in_first_state
        self._now: dict[Value, Value] = {}
        self._shown: set[Value] = set()

    def learn(self, recorded: TraceLine, replayed: TraceLine) -> None:
        self._shown.update(value for _, value in leaves(replayed.result) if is_telling(value))
        self._now.update(differing(recorded.result, replayed.result))
        self._now.update(differing(_new_ids(recorded), _new_ids(replayed)))

    def args(self, args: Any) -> Any:
        """Only ids that the world made up: any other value was the agent's own choice."""
        made_up: dict[Value, Value] = {
            old: new
            for old, new in self._stale().items()
            if isinstance(old, str) and not self._is_in_first_state(old)
        }
        return with_values(args, made_up)

    def text(self, text: str) -> str:
        return text_with_values(text, self._stale())

    def _stale(self) -> dict[Value, Value]:
        """A value that some reply still shows may well be meant as it stands."""
        return {old: new for old, new in self._now.items() if old not in self._shown}


def is_telling(value: Any) -> bool:
    """An id or a number that is unlikely to turn up by chance."""
    if isinstance(value, str):
        return bool(_ID.fullmatch(value))
    return isinstance(value, int | float) and (abs(value) >= 10 or value != int(value))


def differing(old: Any, new: Any) -> Iterator[tuple[Value, Value]]:
    """Each telling value of `old`, with the other value that `new` has in the same place."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old:
            yield from differing(old[key], new.get(key))
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for one, other in zip(old, new, strict=True):
            if one not in new:
                yield from differing(one, other)
    elif is_telling(old) and isinstance(new, str | int | float) and old != new:
        yield old, new


def with_values(value: Any, now: Mapping[Value, Value]) -> Any:
    if isinstance(value, dict):
        return {key: with_values(item, now) for key, item in value.items()}
    if isinstance(value, list):
        return [with_values(item, now) for item in value]
    return now.get(value, value) if is_telling(value) else value


def text_with_values(text: str, now: Mapping[Value, Value]) -> str:
    spelt: dict[str, str] = {}
    for old, new in now.items():
        for before, after in zip(_spellings(old), _spellings(new), strict=False):
            spelt.setdefault(before, after)
    if not spelt:
        return text
    any_of = "|".join(map(re.escape, sorted(spelt, key=len, reverse=True)))
    whole = rf"(?<![\w-])(?<!\d[.,:/])(?:{any_of})(?![\w-]|[.,:/]\d)"
    return re.sub(whole, lambda found: spelt[found[0]], text)


def _spellings(value: Value) -> list[str]:
    if isinstance(value, str) or abs(value) > 1e15:
        return [str(value)]
    short = f"{value:.0f}" if value == int(value) else str(value)
    return [short, f"{value:.2f}", f"{value:,.2f}", f"{value:,.2f}".removesuffix(".00")]


def _new_ids(line: TraceLine) -> list[str]:
    """A reply may be lost, and its record still be made."""
    added = (change["path"].split("/") for change in line.diff if change["op"] == "add")
    return [path[2] for path in added if len(path) == 3]
