import itertools
import math
import random
from fractions import Fraction

import pytest
from scipy.stats import binomtest, norm

from orchestrator._analysis.repeated_trials import pass_at_ks, pass_hat_ks
from orchestrator._analysis.statistics import (
    Tally,
    detectable_difference,
    difference_interval,
    pass_interval,
    sign_flip_p,
)

REPEATS = 300
SIZES = [(3, 4), (10, 8), (40, 1), (30, 4)]
# Each draws a task's chance of passing, and has this mean.
DIFFICULTIES = {
    "uneven": (lambda rng: rng.betavariate(0.6, 0.4), 0.6),
    "a few impossible": (lambda rng: float(rng.random() < 0.9), 0.9),
}
# Each gives the second agent's chance, and on average keeps this share of the first's.
CHANGES = {
    "none": (lambda rng, chance: chance, 1),
    "all slip": (lambda rng, chance: chance * 0.7, 0.7),
    "a few break": (lambda rng, chance: chance * (rng.random() < 0.9), 0.9),
}


@pytest.mark.parametrize(
    ("passes", "tasks"), [(0, 1), (1, 1), (0, 10), (3, 10), (179, 180), (4000, 9000)]
)
@pytest.mark.parametrize("trials", [1, 4])
def test_the_interval_is_scipys_exact_one_with_the_task_as_the_unit(passes, tasks, trials):
    tallies = [Tally(trials, trials * (index < passes)) for index in range(tasks)]
    assert pass_interval(tallies) == pytest.approx(
        binomtest(passes, tasks).proportion_ci(), abs=1e-9
    )


@pytest.mark.parametrize("k", [1, 2, 3, 4, 5])
def test_the_estimators_agree_with_enumeration(k):
    outcomes = [[1, 1, 0, 1, 0], [0, 0, 0, 0, 1], [1, 1, 1, 1, 1]]
    draws = [draw for task in outcomes for draw in itertools.combinations(task, k)]
    tallies = [Tally(len(task), sum(task)) for task in outcomes]
    assert pass_hat_ks(tallies, k)[-1] == pytest.approx(sum(map(all, draws)) / len(draws))
    assert pass_at_ks(tallies, k)[-1] == pytest.approx(sum(map(any, draws)) / len(draws))


@pytest.mark.parametrize(("trials", "passes"), [(7, 0), (64, 63), (333, 200), (1500, 750)])
def test_the_chance_of_k_passes_is_the_exact_fraction_rounded_once(trials, passes):
    exact = [math.comb(passes, k) / math.comb(trials, k) for k in range(1, trials + 1)]
    assert pass_hat_ks([Tally(trials, passes)], trials + 1) == [*exact, None]


def test_nothing_scored_gives_no_figure():
    assert pass_interval([]) is pass_hat_ks([Tally(1, 1)], 2)[1] is pass_at_ks([], 1)[0] is None


def changes(lost, gained, unchanged=0):
    return [Fraction(-1)] * lost + [Fraction(1)] * gained + [Fraction(0)] * unchanged


@pytest.mark.parametrize(
    ("lost", "gained"), [(1, 0), (5, 0), (6, 0), (4, 4), (3, 12), (2600, 2400)]
)
def test_with_one_trial_the_test_is_scipys_exact_sign_test(lost, gained):
    expected = binomtest(lost, lost + gained).pvalue
    assert sign_flip_p(changes(lost, gained, 7)) == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize("seed", range(12))
def test_the_test_agrees_with_trying_every_sign(seed):
    rng = random.Random(seed)
    sixtieths = [rng.randint(-n, n // 2) * 60 // n for n in rng.choices([1, 2, 3, 4, 5], k=10)]
    sums = [abs(sum(signed)) for signed in itertools.product(*((d, -d) for d in sixtieths))]
    expected = sum(total >= abs(sum(sixtieths)) for total in sums) / len(sums)
    assert sign_flip_p([Fraction(d, 60) for d in sixtieths]) == pytest.approx(expected)


def test_many_tasks_with_unlike_trials_come_close_to_the_normal_limit():
    rng = random.Random(1)
    differences = [Fraction(rng.randint(-n, n), n) for n in rng.choices(range(5, 14), k=2000)]
    z = float(sum(differences)) / float(sum(d * d for d in differences)) ** 0.5
    assert sign_flip_p(differences) == pytest.approx(2 * norm.sf(abs(z)), abs=0.04)


@pytest.mark.parametrize("tasks", [1, 5, 200])
def test_with_no_task_changed_the_interval_allows_for_changes_not_yet_seen(tasks):
    unseen = binomtest(0, tasks).proportion_ci().high
    assert difference_interval(changes(0, 0, tasks), 1.0) == pytest.approx((-unseen, unseen))


def test_with_many_tasks_the_interval_is_no_wider_than_the_normal_one():
    differences = changes(300, 200, 1500)
    half = 1.96 * ((0.25 - 0.05**2) / 2000) ** 0.5
    assert difference_interval(differences, sign_flip_p(differences)) == pytest.approx(
        (-0.05 - half, -0.05 + half), abs=0.001
    )


def passes(rng, chance, trials):
    return sum(rng.random() < chance for _ in range(trials))


@pytest.mark.parametrize("difficulty", DIFFICULTIES)
@pytest.mark.parametrize(("tasks", "trials"), SIZES)
def test_a_runs_interval_covers_the_true_rate(difficulty, tasks, trials):
    rng, (draw, truth), covered = random.Random(0), DIFFICULTIES[difficulty], 0
    for _ in range(REPEATS):
        scored = [rng.randint((trials + 1) // 2, trials) for _ in range(tasks)]
        low, high = pass_interval([Tally(n, passes(rng, draw(rng), n)) for n in scored])
        covered += low <= truth <= high
    assert covered / REPEATS >= 0.93


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("difficulty", DIFFICULTIES)
@pytest.mark.parametrize(("tasks", "trials"), SIZES)
def test_a_differences_interval_covers_and_equal_agents_rarely_alarm(
    change, difficulty, tasks, trials
):
    (draw, rate), (changed, kept) = DIFFICULTIES[difficulty], CHANGES[change]
    rng, covered, alarms = random.Random(0), 0, 0
    for _ in range(REPEATS):
        differences = [
            Fraction(passes(rng, changed(rng, p), trials) - passes(rng, p, trials), trials)
            for p in [draw(rng) for _ in range(tasks)]
        ]
        p_value = sign_flip_p(differences)
        low, high = difference_interval(differences, p_value)
        assert low <= float(sum(differences) / tasks) <= high
        assert (low <= 0 <= high) == (p_value >= 0.05)
        covered += low <= rate * (kept - 1) <= high
        alarms += p_value < 0.05
    assert covered / REPEATS >= 0.93
    assert change != "none" or alarms / REPEATS <= 0.06


@pytest.mark.parametrize(("tasks", "noisy"), [(30, 0), (200, 0), (100, 10), (400, 40)])
def test_the_detectable_difference_is_found_about_four_times_in_five(tasks, noisy):
    size = detectable_difference(changes(noisy, noisy, tasks - 2 * noisy))
    rng, noise = random.Random(0), noisy / tasks
    weights = [noise + size, noise, 1 - 2 * noise - size]
    found = sum(
        sign_flip_p(rng.choices(changes(1, 1, 1), weights, k=tasks)) < 0.05 for _ in range(REPEATS)
    )
    assert 0.7 <= found / REPEATS <= 0.9


def test_five_tasks_can_detect_nothing():
    assert detectable_difference(changes(5, 0)) is None
    assert detectable_difference(changes(6, 0)) == 1
