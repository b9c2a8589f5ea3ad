"""A program's own calls, and its exit, beside the calls of a pack's tools."""

import json

import pytest

from orchestrate_scorers.builtin import BUILT_IN
from orchestrate_scorers.judges.transcript import Transcript
from orchestrate_scorers.verdict import judge
from tests.scorers.test_versions import failure_patterns
from tests.support import pinned_evidence as cases
from tests.support.pinned_evidence import ASK, EXIT, LOOK, REFUND, SEARCH, TOLD, YES
from tests.support.talks import call, talk, user

BYE = user("Thanks, bye.", leaves=True)


def values(evidence, criteria):
    scores = judge(evidence, criteria, BUILT_IN.values()).scores
    patterns = failure_patterns(evidence, criteria)
    return {name: score.value for name, score in scores.items()}, patterns.keys()


@pytest.mark.parametrize(
    "events",
    [[LOOK, ASK, YES, REFUND, TOLD, BYE, "Goodbye."], [REFUND, TOLD], [LOOK, cases.HAND_OFF], []],
    ids=["right", "hasty", "handed off", "idle"],
)
def test_they_move_no_score_and_no_pattern_of_a_conversation(events):
    played = [SEARCH, SEARCH, SEARCH, cases.failed(call("program:Read"))]
    for event in events:
        played += [event, EXIT] if isinstance(event, str) else [event]
    plain, by_program = (
        values(*cases.refund(*each, path={"mode": "exact"})) for each in (events, [*played, EXIT])
    )
    assert by_program == plain


def test_they_count_as_the_shell_where_the_reference_uses_it():
    reference = [cases.bash("ls"), cases.FIX]
    played = [call("program:exec_command"), call("program:apply_patch"), EXIT]
    criteria = {"reward_basis": ["tool_selection"]}
    scores, _ = values(*cases.case(played, criteria, reference))
    assert (scores["tool_selection"], scores["step_efficiency"]) == (1, 1)


def test_subagents_that_each_look_once_are_no_loop():
    looks = [{**LOOK, "subagent": name} for name in "abc"]
    assert "loop" not in values(*cases.refund(*looks, EXIT))[1]
    assert "loop" in values(*cases.refund(*[looks[0]] * 3, EXIT))[1]


def test_what_a_program_prints_is_no_source_for_its_own_guesses():
    guesses = [" ".join(map(str, range(n, n + 30))) for n in (1280, 1310)]
    printed = call("program:exit", result={"output": " ".join(guesses)})
    scores, _ = values(*cases.refund(*guesses, printed, communicate=[1299]))
    assert scores["communicated"] is False


def test_a_judge_is_told_whose_each_line_is():
    evidence = talk(SEARCH, {**LOOK, "subagent": "Explore"}, EXIT)
    whole = Transcript.of(evidence.conversation, evidence.trace, "final_answer").whole
    search, look, ended, _ = map(json.loads, whole.splitlines())
    assert ("own program" in search["note"], look["subagent"]) == (True, "Explore")
    assert "calls" not in ended
