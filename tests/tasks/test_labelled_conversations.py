"""The verdicts with no judge, on model-labelled conversations in natural wording."""

import itertools
from pathlib import Path

import pytest

from tests.support import playing
from tests.support.cli import lines, shared

ROOT = Path(__file__).parents[2]


def share_right(cases):
    """Of the right agents, and of the wrong ones."""
    is_right = {True: [], False: []}
    by_pack = itertools.groupby(sorted(cases, key=lambda c: c["pack"]), lambda c: c["pack"])
    for pack, group in by_pack:
        group = list(group)
        plays = [(case["task_id"], case["steps"], case["seed"]) for case in group]
        for case, runner in zip(group, playing.run_all(ROOT / "tasks" / pack, plays), strict=True):
            is_right[case["should_pass"]].append(runner.verdict.passed is case["should_pass"])
    return [sum(verdicts) / len(verdicts) for verdicts in is_right.values()]


def test_the_shared_conversations():
    right_pass, wrong_fail = share_right(lines(shared("words/verdicts.jsonl")))
    assert right_pass >= 0.95
    assert wrong_fail >= 0.85


@pytest.mark.slow
def test_the_conversations_that_no_rule_was_tuned_on():
    right_pass, wrong_fail = share_right(lines(ROOT / "bench/conversations.jsonl"))
    assert right_pass >= 0.85
    assert wrong_fail >= 0.5
