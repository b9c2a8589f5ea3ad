"""Tools that give money in whole cents, where the agent rightly says $49.99 for 4999."""

import collections
from collections.abc import Collection, Sequence
from typing import Any

from ..diagnosis import leaves
from ..evidence import TraceLine

_SMALLEST = 100
"""A smaller whole number equals an amount's cents by chance."""
_LARGEST = 10**15


def fields_in_cents(trace: Sequence[TraceLine], told: Collection[int]) -> set[str]:
    """Those that hold only whole numbers, and of which the name or the agent's words say so."""
    held = collections.defaultdict(list)
    for name, value in leaves([[line.args, line.result] for line in trace]):
        if type(value) in (int, float):
            held[name].append(value)
    whole = {name: values for name, values in held.items() if float not in map(type, values)}
    return {
        name
        for name, values in whole.items()
        if name.lower().endswith("cents")
        or any(abs(value) >= _SMALLEST and abs(value) in told for value in values)
    }


def in_major_units(line: TraceLine, fields: Collection[str]) -> TraceLine:
    def divided(data: Any, name: str = "") -> Any:
        if isinstance(data, dict):
            return {key: divided(value, key) for key, value in data.items()}
        if isinstance(data, list):
            return [divided(value, name) for value in data]
        is_in_cents = type(data) is int and name in fields and abs(data) < _LARGEST
        return data / 100 if is_in_cents else data

    return line.model_copy(update={"args": divided(line.args), "result": divided(line.result)})
