"""Compares an actual JSON value with an expected one."""

import json
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, TypeVar

A = TypeVar("A")
B = TypeVar("B")

ABSENT: Any = type("Absent", (), {"__repr__": lambda _: "nothing"})()
OPERATORS = ("$any", "$one_of", "$unordered", "$contains")


def matches(actual: Any, expected: Any) -> bool:
    """Equality as JSON sees it, with room for rounding and docs/reference/scores.md's operators."""
    if isinstance(expected, dict) and len(expected) == 1 and next(iter(expected)) in OPERATORS:
        [(operator, operand)] = expected.items()
        if operator == "$any":
            return actual is not ABSENT and actual is not None
        if operator == "$one_of":
            return any(matches(actual, option) for option in operand)
        if operator == "$contains":
            return isinstance(actual, str) and operand.casefold() in actual.casefold()
        if not isinstance(actual, list) or len(actual) != len(operand):
            return False
        return len(pair_up(operand, actual, lambda e, a: matches(a, e))) == len(operand)
    if isinstance(expected, dict):
        return (
            isinstance(actual, dict)
            and actual.keys() == expected.keys()
            and all(matches(actual[key], expected[key]) for key in expected)
        )
    if isinstance(expected, list):
        return (
            isinstance(actual, list)
            and len(actual) == len(expected)
            and all(map(matches, actual, expected))
        )
    if isinstance(expected, bool) or isinstance(actual, bool):
        return actual is expected
    if isinstance(expected, int | float) and isinstance(actual, int | float):
        return actual == expected or _differ_by_rounding(actual, expected)
    return bool(actual == expected or (expected is None and actual is ABSENT))


def _differ_by_rounding(actual: float, expected: float) -> bool:
    # As fractions, since an agent's whole number may be too large for a float.
    gap, size = abs(Fraction(actual) - Fraction(expected)), abs(Fraction(expected))
    return gap <= 1e-9 or (gap <= size / 10**14 and gap < 1e-3)


def check_operators(expected: Any) -> Any:
    """A misspelt operator would be an expected value that nobody can reach."""
    if isinstance(expected, dict):
        for key, operand in expected.items():
            if key.startswith("$") and not (len(expected) == 1 and _is_operation(key, operand)):
                raise ValueError(
                    f"'{key}' is not used rightly. Write one of {{$any: true}}, {{$one_of: [...]}}, "
                    "{$unordered: [...]} or {$contains: text}."
                )
            check_operators(operand)
    elif isinstance(expected, list):
        for item in expected:
            check_operators(item)
    return expected


def _is_operation(operator: str, operand: Any) -> bool:
    kind = {"$one_of": list, "$unordered": list, "$contains": str, "$any": bool}.get(operator)
    if kind is None or not isinstance(operand, kind):
        return False
    return bool(operand) or operator == "$unordered"


def field(record: Any, path: str) -> Any:
    """The value at a dotted path, or ABSENT."""
    if isinstance(record, dict) and path in record:
        return record[path]
    head, _, rest = path.partition(".")
    if isinstance(record, list) and head.isdecimal() and int(head) < len(record):
        return field(record[int(head)], rest) if rest else record[int(head)]
    if isinstance(record, dict) and head in record:
        return field(record[head], rest)
    return ABSENT


def has_fields(record: Any, fields: dict[str, Any]) -> bool:
    return all(matches(field(record, path), expected) for path, expected in fields.items())


def pair_up(
    wanted: Sequence[A], found: Sequence[B], fits: Callable[[A, B], bool]
) -> dict[int, int]:
    """The most pairs that use nothing twice, as {index in wanted: index in found}."""
    options = [[j for j, one in enumerate(found) if fits(want, one)] for want in wanted]
    owner: dict[int, int] = {}

    def place(i: int, tried: set[int]) -> bool:
        for j in sorted(options[i], key=lambda j: j in owner):
            if j not in tried:
                tried.add(j)
                if j not in owner or place(owner[j], tried):
                    owner[j] = i
                    return True
        return False

    for i in range(len(wanted)):
        place(i, set())
    return {i: j for j, i in owner.items()}


def shown(value: Any) -> str:
    text = repr(value) if value is ABSENT else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 200 else text[:197] + "..."
