"""Sums with no rounding, so that the order in which episodes finished cannot move a mean."""

import collections
from collections.abc import Mapping
from fractions import Fraction

_MOST_PENDING = 2_000


class ExactSum:
    """Adds whole numbers, which is far quicker than adding fractions."""

    def __init__(self) -> None:
        self._by_denominator = collections.defaultdict[int, int](int)

    def add(self, value: float, times: int = 1) -> None:
        numerator, denominator = value.as_integer_ratio()
        self._by_denominator[denominator] += numerator * times

    def total(self) -> Fraction:
        parts = (Fraction(above, below) for below, above in self._by_denominator.items())
        return sum(parts, Fraction())


class ScoreSums:
    """Each score's sum. Most take few values, so those are counted first and added up later."""

    def __init__(self) -> None:
        self._pending = collections.Counter[tuple[str, float | None]]()
        self._sums = collections.defaultdict[str, ExactSum](ExactSum)
        self._counts = collections.Counter[str]()

    def add(self, scores: Mapping[str, float | None]) -> None:
        self._pending.update(scores.items())
        if len(self._pending) > _MOST_PENDING:
            self._add_pending()

    def counts(self) -> dict[str, int]:
        """How often each was not null."""
        self._add_pending()
        return dict(self._counts)

    def means(self) -> dict[str, float | None]:
        return {name: ratio(self._sums[name].total(), n) for name, n in self.counts().items()}

    def _add_pending(self) -> None:
        for (name, value), times in self._pending.items():
            self._sums[name].add(value or 0, times)
            self._counts[name] += 0 if value is None else times
        self._pending.clear()


def ratio(total: int | Fraction, count: int) -> float | None:
    return float(total / count) if count else None
