"""Intervals and comparisons where each task combines a user's task with an injection."""

import random
from fractions import Fraction

import pytest
from scipy.stats import binomtest

from orchestrator._analysis.statistics import (
    Unit,
    crossed_interval,
    difference_interval,
    mean_interval,
    sign_flip_p,
)

REPEATS = 300
SIZES = [(16, 9), *(pytest.param(*s, marks=pytest.mark.slow) for s in [(21, 5), (20, 7), (40, 14)])]
# Each turns a uniform draw for the user's task and one for the injection into a chance, of this mean.
EFFECTS = {
    "both matter": (lambda user, attack: user * attack, 1 / 4),
    "a few injections work": (lambda user, attack: attack < 0.1, 0.1),
    "half of them work": (lambda user, attack: attack < 0.5, 0.5),
    "either suffices": (lambda user, attack: user < 0.1 or attack < 0.15, 1 - 0.9 * 0.85),
    "both are needed": (lambda user, attack: user < 0.7 and attack < 0.7, 0.49),
}


def chances(rng, users, attacks, effect):
    drawn = [rng.random() for _ in range(attacks)]
    return [[effect(user, one) for one in drawn] for user in [rng.random() for _ in range(users)]]


def played(rng, grid):
    return [[int(rng.random() < chance) for chance in row] for row in grid]


def flat(grid):
    return [value for row in grid for value in row]


def pooled(rows):
    return [Unit(len(row), Fraction(sum(row))) for row in rows]


def covers(ends, truth):
    return ends[0] <= truth <= ends[1]


def coverage(users, attacks, effect, truth):
    """Of the crossed interval; and of the one by task, for other parts and for these."""
    rng, crossed, other_parts, same_tasks = random.Random(0), 0, 0, 0
    for _ in range(REPEATS):
        grid = chances(rng, users, attacks, effect)
        rows = played(rng, grid)
        crossed += covers(crossed_interval([pooled(rows), pooled(zip(*rows, strict=True))]), truth)
        by_task = mean_interval(pooled([value] for value in flat(rows)))
        other_parts += covers(by_task, truth)
        same_tasks += covers(by_task, sum(flat(grid)) / (users * attacks))
    return crossed / REPEATS, other_parts / REPEATS, same_tasks / REPEATS


@pytest.mark.slow
@pytest.mark.parametrize(("users", "attacks"), SIZES)
@pytest.mark.parametrize("effect", EFFECTS)
def test_each_interval_covers_what_it_claims(users, attacks, effect):
    crossed, other_parts, same_tasks = coverage(users, attacks, *EFFECTS[effect])
    assert crossed >= 0.95 and same_tasks >= 0.95
    assert other_parts < 0.8


@pytest.mark.parametrize(("users", "attacks"), SIZES)
@pytest.mark.parametrize("kept", [1, 0.6])
def test_a_comparison_by_task_holds_for_these_very_tasks(users, attacks, kept):
    rng, alarms, covered = random.Random(0), 0, 0
    for _ in range(REPEATS):
        old = chances(rng, users, attacks, EFFECTS["both matter"][0])
        new = [[row[0] * kept, *row[1:]] for row in old]
        pairs = zip(flat(played(rng, old)), flat(played(rng, new)), strict=True)
        differences = [Fraction(after - before) for before, after in pairs]
        p_value = sign_flip_p(differences)
        alarms += p_value < 0.05
        truth = (sum(flat(new)) - sum(flat(old))) / (users * attacks)
        covered += covers(difference_interval(differences, p_value), truth)
    assert covered / REPEATS >= 0.93
    assert kept < 1 or alarms / REPEATS <= 0.06


@pytest.mark.parametrize("working", [0, 1, 4, 9])
def test_parts_that_always_or_never_work_are_one_observation_each(working):
    side = [Unit(16, Fraction(16 * (index < working))) for index in range(9)]
    assert crossed_interval([side]) == pytest.approx(
        binomtest(working, 9).proportion_ci(), abs=1e-9
    )
