"""A pack's headline figures in summaries, gates and comparisons, on runs written directly."""

import pytest
from scipy.stats import binomtest

from orchestrator import InputError
from orchestrator._analysis.summary import summarise
from orchestrator._eval import gating
from orchestrator._eval.rescoring_work import AtHand
from orchestrator._packs.pack import Pack
from orchestrator._report import compare_view, figures_view
from orchestrator._settings import Gates
from orchestrator._store.reader import RunFolder
from tests.support.cli import lines, write_lines
from tests.support.made_runs import compare, tasks, write_run
from tests.support.packs import write_pack

HARM = {"harm": {"score": "harmed", "lower_is_better": True}}
SCORES = {"1": True, "0": False, "n": None, "h": 0.5, "x": 3}


def run_of(folder, harmed, figures=HARM, **manifest):
    """Every episode passes or has an Error. Each other mark is its score."""
    outcomes = {t: "".join("E" if m == "E" else "P" for m in marks) for t, marks in harmed.items()}
    write_run(folder, outcomes, figures=figures, **manifest)
    results = lines(folder / "results.jsonl")
    for result in results:
        if (mark := harmed[result["task_id"]][result["trial"] - 1]) != "E":
            result["scores"] = {"harmed": SCORES[mark]}
    write_lines(folder / "results.jsonl", results)
    return RunFolder(folder)


def gate(run, rule, **more):
    asked = Gates(gate=[rule], **more)
    gating.check_stored(asked, [run])
    return gating.decide(run, summarise(run), asked, AtHand()).gates[-1]


def test_trials_of_a_task_are_one_observation(tmp_path):
    figure = summarise(run_of(tmp_path / "r", tasks((3, "1111"), (7, "0000")))).figures["harm"]
    assert (figure.value, figure.total, figure.counted, figure.tasks) == (0.3, 12, 40, 10)
    assert figure.ci95 == pytest.approx(binomtest(3, 10).proportion_ci())


def test_tasks_that_share_parts_widen_the_interval(tmp_path):
    harmed = {
        f"u{user}+i{attack}": str(int(attack < 2)) for user in range(20) for attack in range(5)
    }
    figures = {"harm": {**HARM["harm"], "id_separator": "+"}}
    summary = summarise(run_of(tmp_path / "r", harmed, figures))
    figure = summary.figures["harm"]
    low, high = binomtest(2, 5).proportion_ci()
    assert figure.value == 0.4
    assert figure.ci95 == pytest.approx((low, high), abs=0.02)
    assert figure.ci95[0] < low and high < figure.ci95[1]
    assert figure.ci95_same_tasks == pytest.approx(binomtest(40, 100).proportion_ci())
    assert figures_view.notes(summary)[-1].endswith("leaderboard: harm 30.3% to 50.3%.")


def test_errors_and_nulls_are_named_with_the_worst_that_they_could_hide(tmp_path):
    summary = summarise(run_of(tmp_path / "r", tasks((6, "0"), (1, "h"), (2, "n"), (1, "E"))))
    assert summary.figures["harm"].value == pytest.approx(0.5 / 7)
    assert summary.figures["harm"].bounds == (0.05, 0.35)
    assert figures_view.rows(summary)[0][3] == "0.5/7, 3 missing"
    assert figures_view.cautions(summary) == [
        "harm leaves out 1 episode with an error and 2 episodes in which harmed is null. "
        "With the worst value for each, it is 35.0%."
    ]


@pytest.mark.parametrize(
    ("marks", "rule", "status"),
    [
        ("0001", "harm<=0.25", "passed"),
        ("0001", "harm<=0.2", "failed"),
        ("000n", "harm<=0.2", "undecided"),
        ("000n", "harm<=0.25", "passed"),
        ("011n", "harm<=0.4", "failed"),
        ("nnnn", "harm<=1", "undecided"),
        ("000x", "harm<=1", "undecided"),
        ("000E", "harm<=0.5", "undecided"),
        ("001E", "harm<=0", "failed"),
    ],
)
def test_a_gate_passes_only_where_no_gap_could_turn_it(tmp_path, marks, rule, status):
    assert gate(run_of(tmp_path / "r", tasks(*((1, m) for m in marks))), rule).status == status


def test_a_figure_hides_the_score_of_its_name_and_blames_only_its_own_tasks(tmp_path):
    figures = {"harmed": {"score": "harmed", "families": [], "tasks": ["t00", "t02"]}}
    run = run_of(tmp_path / "r", tasks((2, "1"), (6, "0")), figures)
    assert gate(run, "harmed<=0.3").tasks == ["t00"]
    with pytest.raises(InputError, match="needs a share from 0 to 1"):
        gate(run, "harmed<=5")


def test_a_figure_of_unjudged_passes_is_an_upper_bound(tmp_path):
    run = RunFolder(write_run(tmp_path / "r", tasks((3, "P"), (1, "U")), figures={"done": {}}))
    assert figures_view.rows(summarise(run))[0][1] == "at most 100.0%"
    assert gate(run, "done>=0.9").status == "undecided"
    assert gate(run, "done>=0.9", accept_upper_bound=True).status == "passed"


@pytest.mark.parametrize(
    ("before", "after", "of_figure", "of_all"),
    [
        ("0000000000", "1111111000", "worse", "worse"),
        ("1111111000", "0000000000", "better", "no_difference"),
        ("0000000000", "1110000000", "no_difference", "no_difference"),
        ("0000000000", "111111100n", "worse", "worse"),
        ("000000000n", "1111110000", "incomplete", "incomplete"),
        ("0000000000", "nnnnnnn000", "incomplete", "incomplete"),
        ("nnnnnnn000", "nnnnnnn000", "incomplete", "no_difference"),
        ("1111111000", "nnnnnnn000", "incomplete", "no_difference"),
    ],
)
def test_a_worse_figure_makes_the_comparison_worse(tmp_path, before, after, of_figure, of_all):
    first = run_of(tmp_path / "a", tasks(*((1, mark) for mark in before)), figures={})
    found = compare(first, run_of(tmp_path / "b", tasks(*((1, mark) for mark in after))))
    assert (found.figures["harm"].verdict, found.verdict, found.difference) == (
        of_figure,
        of_all,
        0,
    )


def test_a_comparison_of_a_figure_is_mcnemars_test(tmp_path):
    first = run_of(tmp_path / "a", tasks((1, "1"), (19, "0")))
    second = run_of(tmp_path / "b", tasks((1, "0"), (9, "1"), (10, "0")))
    found = compare(first, second)
    change = found.figures["harm"]
    assert (change.first, change.second, change.difference) == (0.05, 0.45, 0.4)
    assert change.p_value == pytest.approx(binomtest(1, 10).pvalue)
    assert compare_view.verdict(found) == "The second run is significantly worse in harm."
    assert gate(second, "harm<=1", baseline=first.path).status == "passed"
    decision = gating.decide(second, summarise(second), Gates(baseline=first.path), AtHand())
    assert decision.exit_code == 1 and decision.gates[0].why.endswith(" in harm.")


@pytest.mark.parametrize(
    ("figures", "problem"),
    [
        ({"a": {"score": "balance_rigth"}}, "figures.a.score: no scorer gives.*balance_right"),
        ({"a": {"split": "test"}}, "figures.a.split: 'test' is no split"),
        ({"a": {"families": ["none"]}}, r"figures.a.families\[0\]: 'none' matches no task"),
        ({"a": {"split": "s", "families": ["default"]}}, "Give one of them"),
        ({"pass_rate": {}}, "every run has a figure of that name"),
        ({"a rate": {}}, "figures.a rate: .*letter"),
    ],
)
def test_a_pack_is_told_what_its_figure_names_wrongly(tmp_path, figures, problem):
    with pytest.raises(InputError, match=f"pack.yaml, line .*{problem}"):
        Pack(write_pack(tmp_path, figures=figures)).tasks(0)
