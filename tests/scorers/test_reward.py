"""What a test script's reward.json is worth."""

import json

import pytest

from orchestrate_scorers.checks.reward import JSON_FILE, SCRIPT, Reward, script_reward
from tests.support.pinned_evidence import printed, rewarded


def scores(text):
    evidence, _ = rewarded(printed(SCRIPT), printed(JSON_FILE, text))
    return script_reward.function(evidence, Reward())


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ('{"reward": 1, "failed": [], "runner": "pytest", "x": null, "by": {"a": 0}}', 1),
        ('{"reward": 0, "steps": 5, "note": "1"}', 0),
        ('{"reward": 1, "by": {"seconds": NaN}}', 1),
        ('\ufeff{"reward": 1, "log": "a\tb\nc"}', 1),
        ('{"right": 1, "style": 0.5, "failed": ["a"], "runner": "pytest", "error": null}', 0.5),
    ],
)
def test_details_do_not_move_the_reward(text, value):
    found = scores(text)
    assert (found["reward"].value, found["reward"].met) == (value, value == 1)
    assert found["reward_written"].value is True


@pytest.mark.parametrize("name", ["reward", "right"])
@pytest.mark.parametrize("lost", ["null", '"0"', '""', '"NaN"', "NaN", "1e999", "9" * 400])
def test_a_garbled_number_does_not_fall_back_to_another(name, lost):
    found = scores(f'{{"{name}": {lost}, "steps": 3}}')
    assert (found["reward"].met, found["reward_written"].value) == (False, False)


@pytest.mark.parametrize(
    "text",
    [
        '{"reward": [1], "steps": 3}',
        '{"rewards": {"right": 0}, "steps": 3}',
        '{"reward": "failed", "steps": 3}',
        '{"runner": "pytest"}',
        "{}",
        "[1]",
        pytest.param("[" * 10**5, id="deep"),
    ],
)
def test_a_file_with_no_number_to_go_by_scores_nothing(text):
    found = scores(text)
    assert (found["reward"].met, found["reward_written"].value) == (False, False)


def test_details_are_shown_whole_or_counted():
    why = scores(json.dumps({"log": "x" * 5000, "reward": 0, "failed": ["é"]}))["reward"].why
    assert why.endswith('Details: "failed": ["é"], and 1 more in the evidence')
