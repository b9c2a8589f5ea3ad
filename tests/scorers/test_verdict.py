import sys

import pytest

from orchestrate_scorers.score import scorer
from orchestrate_scorers.verdict import ScoringError, judge
from orchestrator.scorers import Evidence, Score

EVIDENCE = Evidence("t", 0, "finished", [], [], {}, {})
YES, NO, NULL = Score(value=True), Score(value=False), Score(value=None)


def giving(name, make):
    return scorer(version="1", gives=name, built_in=False)(lambda evidence: make())


def verdict(basis, **scores):
    scorers = [giving(name, lambda score=score: score) for name, score in scores.items()]
    return judge(EVIDENCE, {"reward_basis": basis}, scorers)


@pytest.mark.parametrize(
    ("score", "passed"),
    [
        (YES, True),
        (NO, False),
        (NULL, True),
        (Score(value=0, met=True), True),
        (Score(value=1, met=False), False),
        (Score(value=None, met=False), False),
    ],
)
def test_only_the_basis_decides(score, passed):
    found = verdict(["one", "two"], one=YES, two=score, beside=NO)
    assert (found.passed, found.failed_checks) == (passed, [] if passed else ["two"])
    assert found.scores["beside"] == NO


@pytest.mark.parametrize(
    ("scores", "words"),
    [
        ({"one": NULL}, "none can decide"),
        ({"one": Score(value=None, met=True)}, "none can decide"),
        ({"one": Score(value=1)}, "what value passes"),
        ({"two": YES}, "no scorer gave"),
        ({"one": True}, "must return a Score"),
        ({"one": {"two": YES}}, "did not give one"),
        ({"one": NO, "two": {"two": YES, "one": YES}}, "as another did"),
    ],
)
def test_no_verdict_is_guessed(scores, words):
    with pytest.raises(ScoringError, match=words):
        verdict(["one"], **scores)


@pytest.mark.parametrize(
    "make", [lambda: 1 / 0, sys.exit, lambda: Score(value=float("nan")), lambda: Score(value="yes")]
)
def test_a_scorers_crash_is_neither_pass_nor_fail(make):
    with pytest.raises(ScoringError, match="raised"):
        judge(EVIDENCE, {"reward_basis": ["one"]}, [giving("one", make)])


def test_a_scorer_cannot_change_the_criteria_of_later_trials():
    @scorer(version="1", reads="wanted")
    def greedy(evidence, expected):
        return Score(value=expected.pop())

    criteria = {"reward_basis": ["greedy"], "wanted": [True, False]}
    assert [judge(EVIDENCE, criteria, [greedy]).passed for _ in range(2)] == [False, False]


@pytest.mark.parametrize(("section", "value"), [(None, None), (0, False), ([], False)])
def test_only_an_absent_section_makes_a_score_null(section, value):
    reader = scorer(version="1", reads="wanted", gives=["read"])(lambda evidence, expected: NO)
    assert reader(EVIDENCE, {"wanted": section})["read"].value is value
