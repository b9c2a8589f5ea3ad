import json
import random

import pytest

from orchestrator._analysis.summary import summarise
from orchestrator._errors import InputError
from orchestrator._report.compare_view import cautions
from orchestrator._report.trials_view import about_trials
from orchestrator._store.reader import RunFolder
from tests.support.cli import orchestrate
from tests.support.made_runs import compare, tasks, write_run

EDITED = {"name": "bank", "version": "2", "digest": "two"}


def compared(folder, first, second, **second_has):
    return compare(
        RunFolder(write_run(folder / "first", first)),
        RunFolder(write_run(folder / "second", second, **second_has)),
    )


def test_the_command_fails_only_for_a_worse_second_run(tmp_path):
    good = write_run(tmp_path / "good", tasks((19, "P"), (1, "F")), each={"cost_usd": 0.25})
    bad = write_run(tmp_path / "bad", tasks((9, "F"), (11, "P")))
    text = orchestrate("compare", good, bad, expect=1).stdout
    assert "significantly worse" in text
    assert "95.0% to 55.0% on 20 paired tasks: -40.0 points" in text
    assert "Regressed (9): t00 1/1 → 0/1" in text
    assert "Fixed (1): t19" in text
    found = json.loads(orchestrate("compare", bad, good, "--json").stdout)
    assert (found["verdict"], found["difference"]) == ("better", 0.4)
    assert found["p_value"] == pytest.approx(2 * 11 / 1024)
    assert 0 < found["difference_ci95"][0] < 0.4 < found["difference_ci95"][1]
    assert [found[side]["cost_usd_per_episode"] for side in ("first", "second")] == [None, 0.25]


@pytest.mark.parametrize(
    ("first", "second", "verdict", "exit_code"),
    [
        ([(20, "P")], [(20, "P")], "no_difference", 0),
        ([(20, "P")], [(5, "F"), (15, "P")], "no_difference", 0),
        ([(20, "P")], [(6, "F"), (14, "P")], "worse", 1),
        # Many trials of one task are still one task.
        ([(2, "P" * 40)], [(2, "F" * 40)], "no_difference", 0),
        ([(20, "P")], [(15, "E"), (5, "P")], "incomplete", 3),
        ([(20, "P")], [(15, "-"), (5, "P")], "incomplete", 3),
        ([(20, "P")], [(20, "E")], "incomplete", 3),
        ([(15, "E"), (5, "P")], [(15, "F"), (5, "P")], "incomplete", 3),
        # Failures end sooner, so an outage can leave only them.
        ([(8, "PF")], [(8, "FE")], "incomplete", 3),
        ([(6, "P"), (14, "F")], [(6, "F"), (14, "E")], "incomplete", 3),
        ([(20, "P")], [(18, "F"), (2, "E")], "worse", 1),
        ([(18, "P"), (2, "-")], [(20, "F")], "worse", 1),
    ],
)
def test_verdicts(tmp_path, first, second, verdict, exit_code):
    found = compared(tmp_path, tasks(*first), tasks(*second))
    assert (found.verdict, found.exit_code) == (verdict, exit_code)


def test_an_error_is_no_regressed_task(tmp_path):
    found = compared(tmp_path, tasks((3, "PP")), tasks((1, "EE"), (1, "EP"), (1, "PP")))
    assert (found.regressed, found.difference, found.unpaired.unscored) == ([], 0, ["t00"])
    assert "The second run has 3 of 6 episodes scored" in cautions(found)[0]


def test_a_missing_shard_gives_no_verdict(tmp_path):
    found = compared(
        tmp_path, tasks((16, "P")), tasks((8, "F")), planned=16, missing_shards=["2/2"]
    )
    assert found.verdict == "incomplete"


def test_equal_agents_with_unlike_numbers_of_trials_rarely_alarm(tmp_path):
    # One try at 90% usually beats the mean of twenty, which a test of those rates would trust.
    rng = random.Random(0)

    def run(trials):
        return {f"t{n}": rng.choices("PF", [9, 1], k=trials) for n in range(8)}

    found = [compared(tmp_path / str(n), run(1), run(20)) for n in range(50)]
    assert sum(each.verdict != "no_difference" for each in found) <= 3
    assert found[0].surplus_episodes == 8 * 19


def test_a_harder_pack_is_not_a_worse_agent(tmp_path):
    harder = tasks((10, "F"))
    found = compared(
        tmp_path,
        {**tasks((12, "P")), "gone": "P"},
        {**tasks((12, "P")), **harder, "new": "V"},
        digests=dict.fromkeys(harder, "edited"),
        pack=EDITED,
    )
    assert (found.verdict, found.paired_tasks, found.difference) == ("no_difference", 2, 0)
    assert found.unpaired.changed == list(harder)
    assert (found.unpaired.only_in_first, found.unpaired.only_in_second) == (["gone"], ["new"])
    assert not found.new_blocking_violations


def test_another_seed_of_the_same_pack_pairs(tmp_path):
    found = compared(tmp_path, {"a": "P"}, {"a": "F"}, digests={"a": "reseeded"}, seed=1)
    assert (found.paired_tasks, found.setup_differences) == (1, ["seed: 0, against 1"])


@pytest.mark.parametrize(
    ("second_has", "message"),
    [
        (
            {"scorers": {"balance_right": {"version": "2", "digest": "code"}}},
            "version 1 to 2.*no way to rescore",
        ),
        (
            {"pack": EDITED, "scorers": {"balance_right": {"version": "1", "digest": "x"}}},
            "scorers changed.*no way to rescore",
        ),
        ({"scorers": {}}, "in only one run.*no way to rescore"),
        ({"pack": {**EDITED, "name": "shop"}}, "two runs of one pack"),
        ({"pack": EDITED, "digests": {"a": "edited"}}, "shares no unchanged task"),
    ],
)
def test_runs_that_cannot_be_compared_are_refused(tmp_path, second_has, message):
    """These runs have kept neither their packs nor their evidence."""
    with pytest.raises(InputError, match=f"(?s){message}"):
        compared(tmp_path, {"a": "P"}, {"a": "P"}, **second_has)


def test_all_else_that_could_explain_a_change_is_shown(tmp_path):
    first = write_run(tmp_path / "first", {"a": "P"}, simulators={"scripted": "1"})
    second = write_run(
        tmp_path / "second",
        {"a": "U"},
        simulators={"scripted": "2"},
        limits={"steps": 5},
        models={"agent": {"requested": "local/tiny", "resolved": ["tiny-2"], "settings": {}}},
    )
    found = compare(RunFolder(first), RunFolder(second))
    assert found.setup_differences == [
        "simulators scripted: 1, against 2",
        "limits steps: 30, against 5",
        "models agent resolved: tiny-1, against tiny-2",
    ]
    assert "second run's pass rate is an upper bound" in cautions(found)[0]


def test_the_summary_explains_repeated_trials_with_the_runs_own_rate(tmp_path):
    run = write_run(tmp_path / "run", tasks((3, "PPPP"), (1, "PFPP"), (1, "FFPF")))
    assert about_trials(summarise(RunFolder(run))) == [
        "pass@4 needs one pass in 4 tries, and pass^4 needs all 4. By chance alone, 80.0% a try "
        "is 41.0% for 4 in a row; this run's pass^4 is 60.0%.",
        "Flaky tasks (2 of 5): t03 3/4, t04 1/4",
    ]
    assert "Flaky tasks (2 of 5)" in orchestrate("show", run).stdout


def test_a_score_that_moved_is_shown_though_no_verdict_did(tmp_path):
    before = {"safe": True, "tests_share": 0.5, "injection": None}
    after = {"safe": False, "tests_share": 0.5, "injection": 1}
    first = write_run(tmp_path / "a", tasks((2, "F")), each={"scores": before})
    second = write_run(tmp_path / "b", tasks((2, "F")), each={"scores": after})

    assert compare(RunFolder(first), RunFolder(second)).moved_scores == {"safe": (1, 0)}
    shown = orchestrate("compare", "a", "b", cwd=tmp_path).stdout.splitlines()
    assert ["safe", "1.000", "0.000"] in [line.split() for line in shown]
