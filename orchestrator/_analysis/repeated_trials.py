"""pass^k and pass@k for every k at once, in time that grows as the episodes do."""

import decimal
import math
from collections.abc import Collection, Iterable
from typing import TypeVar

from .statistics import Tally

T = TypeVar("T")

# Binomials of thousands of trials are slow, and a running product of floats drifts. This is so
# much finer than a float that the product rounds to the same one as the exact fraction does.
_FINE = decimal.Context(prec=60, Emin=decimal.MIN_EMIN, rounding=decimal.ROUND_HALF_EVEN, traps=[])


def pass_hat_ks(tasks: Collection[Tally], most: int) -> list[float | None]:
    """For k from 1: the chance that k tries all pass, over the tasks with k scored trials."""
    chances: list[list[float]] = [[] for _ in range(most)]
    for task in tasks:
        chance = decimal.Decimal(1)
        for drawn in range(min(task.passes, most)):
            chance = _FINE.divide(_FINE.multiply(chance, task.passes - drawn), task.trials - drawn)
            chances[drawn].append(float(chance))
    counts = tasks_with_k_trials(tasks, most)
    return [math.fsum(some) / n if n else None for some, n in zip(chances, counts, strict=True)]


def pass_at_ks(tasks: Collection[Tally], most: int) -> list[float | None]:
    """For k from 1: the chance that at least one of k tries passes."""
    all_fail = pass_hat_ks([Tally(task.trials, task.trials - task.passes) for task in tasks], most)
    return [None if chance is None else 1 - chance for chance in all_fail]


def tasks_with_k_trials(tasks: Collection[Tally], most: int) -> list[int]:
    counts = [0] * most
    for task in tasks:
        for index in range(min(task.trials, most)):
            counts[index] += 1
    return counts


def by_k(values: Iterable[T]) -> dict[str, T]:
    return {str(k): value for k, value in enumerate(values, start=1)}
