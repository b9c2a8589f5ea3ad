"""Intervals and estimators. The task, not the trial, is the unit.

docs/reference/statistics.md has why.
"""

import collections
import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from fractions import Fraction

ALPHA = 0.05
FEWEST_CHANGES = 6
"""With fewer tasks changed, even all in one direction, p is above ALPHA."""

_Z_ALPHA_AND_POWER = 1.959964 + 0.841621
_NEGLIGIBLE = 1e-20
_JUST_PAST_ZERO = 1e-9


@dataclass
class Tally:
    """One task's scored trials."""

    trials: int = 0
    passes: int = 0


def count_trial(tally: Tally, passed: bool) -> None:
    tally.trials += 1
    tally.passes += passed


@dataclass
class Unit:
    """Episodes that rise and fall together, and the sum of their values."""

    count: int = 0
    total: Fraction = Fraction()

    def add(self, other: "Unit") -> None:
        self.count += other.count
        self.total += other.total


def pass_interval(tasks: Collection[Tally]) -> tuple[float, float] | None:
    return mean_interval([Unit(task.trials, Fraction(task.passes)) for task in tasks])


def mean_interval(tasks: Collection[Unit]) -> tuple[float, float] | None:
    """95% Clopper–Pearson, counting each task as one observation however often it was tried."""
    if not any(task.count for task in tasks):
        return None
    size, rate = _effective_size(tasks), _pooled_mean(tasks)
    passes, failures = size * rate, size * (1 - rate)
    return (
        beta_quantile(0.025, passes, failures + 1) if passes else 0.0,
        beta_quantile(0.975, passes + 1, failures) if failures else 1.0,
    )


def crossed_interval(sides: Sequence[Sequence[Unit]]) -> tuple[float, float]:
    """95%, for tasks that combine parts. Each side pools the same episodes by one kind of part.

    Each side's parts are a sample of their own, so the sides' margins add as variances do.
    """
    mean = _pooled_mean(sides[0])
    below, above = [], []
    for side in sides:
        values, weights = _weighted_means(side)
        below.append(_highest_mean([1 - value for value in values], weights) - (1 - mean))
        above.append(_highest_mean(values, weights) - mean)
    return max(0.0, mean - math.hypot(*below)), min(1.0, mean + math.hypot(*above))


def paired_interval(tasks: Sequence[Unit]) -> tuple[float, float]:
    """95%, for the pooled mean of differences from -1 to 1, of which a task may have many."""
    values, weights = _weighted_means(tasks)
    return -_highest_mean([-value for value in values], weights), _highest_mean(values, weights)


def _weighted_means(units: Sequence[Unit]) -> tuple[list[float], list[float]]:
    """Each unit's mean, and for how many observations it counts."""
    scale = _effective_size(units) / sum(unit.count for unit in units)
    means = [float(unit.total / unit.count) for unit in units]
    return means, [unit.count * scale for unit in units]


def _effective_size(units: Collection[Unit]) -> float:
    """Kish's: the number of units, or fewer where some weigh more than others."""
    return sum(unit.count for unit in units) ** 2 / sum(unit.count**2 for unit in units)


def _pooled_mean(units: Collection[Unit]) -> float:
    return float(sum(unit.total for unit in units) / sum(unit.count for unit in units))


def sign_flip_p(differences: Sequence[Fraction]) -> float:
    """Two-sided: the share of all ways to sign the differences that sum as far from zero."""
    if not (changes := [d for d in differences if d]):
        return 1.0
    # A coarser grid bounds the work. The test stays valid, since rounding ignores the sign.
    grid = min(math.lcm(*(d.denominator for d in changes)), max(12, 50_000 // len(changes)))
    sizes = [max(1, round(abs(d) * grid)) for d in changes]
    gained = sum(size for size, d in zip(sizes, changes, strict=True) if d > 0)
    rarer = min(gained, sum(sizes) - gained)
    chances = {0: 1.0}
    for size, count in sorted(collections.Counter(sizes).items()):
        after: dict[int, float] = collections.defaultdict(float)
        for heads, chance in _coin_tosses(count).items():
            for total, before in chances.items():
                if total + heads * size <= rarer:
                    after[total + heads * size] += before * chance
        chances = {total: chance for total, chance in after.items() if chance > _NEGLIGIBLE}
    return min(1.0, max(2 * math.fsum(chances.values()), _NEGLIGIBLE))


def _coin_tosses(count: int) -> dict[int, float]:
    orders = math.lgamma(count + 1) - count * math.log(2)
    chances = (
        math.exp(orders - math.lgamma(heads + 1) - math.lgamma(count - heads + 1))
        for heads in range(count + 1)
    )
    return {heads: chance for heads, chance in enumerate(chances) if chance > _NEGLIGIBLE}


def difference_interval(differences: Sequence[Fraction], p_value: float) -> tuple[float, float]:
    """95%, for the mean. It leaves out zero exactly when `p_value` is below ALPHA."""
    values = [float(d) for d in differences]
    low, high = -_highest_mean([-value for value in values]), _highest_mean(values)
    if p_value >= ALPHA:
        return min(low, 0.0), max(high, 0.0)
    if sum(differences) < 0:
        return low, min(high, -_JUST_PAST_ZERO)
    return max(low, _JUST_PAST_ZERO), high


def _highest_mean(values: list[float], weights: Sequence[float] = ()) -> float:
    """Clopper–Pearson's idea for values from -1 to 1: allow for one unseen task at the extreme.

    The mean under uniformly random weights is taken to be the beta with its first two moments.
    `weights` say for how many observations each value counts, if not for one.
    """
    if (floor := min(values)) == 1:
        return 1.0
    shares = [(value - floor) / (1 - floor) for value in (*values, 1.0)]
    weights = [*(weights or [1] * len(values)), 1]
    count, weighted = math.fsum(weights), list(zip(weights, shares, strict=True))
    mean = math.fsum(weight * share for weight, share in weighted) / count
    squares = math.fsum(weight * (share - mean) ** 2 for weight, share in weighted)
    variance = squares / count / (count + 1)
    size = mean * (1 - mean) / variance - 1
    return floor + (1 - floor) * beta_quantile(1 - ALPHA / 2, mean * size, (1 - mean) * size)


def detectable_difference(differences: Sequence[Fraction]) -> float | None:
    """About the smallest change that the test finds four times in five. None if it finds none."""
    if (tasks := len(differences)) < FEWEST_CHANGES:
        return None
    # Noise moves tasks both ways, so the quieter direction shows it without the real change.
    squares = (sum(d * d for d in differences if d * sign > 0) for sign in (1, -1))
    noise = 2 * float(min(squares)) / tasks
    # Solves change = z * sqrt((noise + change) / tasks): the change brings its own variance.
    scale = _Z_ALPHA_AND_POWER**2 / tasks
    return min(1.0, scale / 2 + math.sqrt(scale**2 / 4 + scale * noise))


def beta_quantile(share: float, a: float, b: float) -> float:
    low, high = 0.0, 1.0
    for _ in range(45):
        middle = (low + high) / 2
        if beta_cdf(middle, a, b) < share:
            low = middle
        else:
            high = middle
    return (low + high) / 2


def beta_cdf(x: float, a: float, b: float) -> float:
    """The regularised incomplete beta function, by its hypergeometric series."""
    if not 0 < x < 1:
        return float(x >= 1)
    if x > (a + 1) / (a + b + 2):
        return 1 - beta_cdf(1 - x, b, a)
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    total, term, n = 1.0, 1.0, 0
    while term > total * 1e-15:
        term *= x * (a + b + n) / (a + 1 + n)
        total, n = total + term, n + 1
    return total * math.exp(a * math.log(x) + b * math.log1p(-x) - log_beta) / a
