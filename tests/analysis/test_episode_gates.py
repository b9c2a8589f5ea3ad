"""`must_pass` and `gate` on runs that are written directly, and what a failed gate names."""

import io
import shlex
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from rich.console import Console

from orchestrator._analysis.summary import summarise
from orchestrator._errors import InputError
from orchestrator._eval.gating import check_stored, decide
from orchestrator._eval.rescoring_work import AtHand
from orchestrator._report.gates_view import print_decision
from orchestrator._report.junit import run_junit
from orchestrator._report.markdown import run_markdown
from orchestrator._settings import Gates
from orchestrator._settings.checking import group_of
from orchestrator._store.reader import RunFolder
from tests.support.cli import lines, write_lines
from tests.support.made_runs import tasks, write_run

EXIT_CODES = {"passed": 0, "failed": 1, "undecided": 3}


def decided(folder, **given):
    run, gates = RunFolder(folder), group_of(Gates, given)
    check_stored(gates, [run])
    return decide(run, summarise(run), gates, AtHand())


def only_gate(folder, status, **given):
    decision = decided(folder, **given)
    [gate] = decision.gates
    assert (gate.status, decision.exit_code) == (status, EXIT_CODES[status]), gate.why
    return gate


def run_of(folder, *episodes, **manifest):
    """A passing episode for each mapping, which replaces fields of its result."""
    write_run(folder / "run", tasks((len(episodes), "P")), **manifest)
    file = folder / "run/results.jsonl"
    write_lines(file, [a | b for a, b in zip(lines(file), episodes, strict=True)])
    return folder / "run"


@pytest.mark.parametrize(
    ("critical", "other", "accept", "status", "episodes"),
    [
        ("PPPP", "FFFF", False, "passed", []),
        ("PPFP", "PPPP", False, "failed", ["e0.3"]),
        ("PPPE", "PPPP", False, "undecided", []),
        ("PPP-", "PPPP", True, "undecided", []),
        ("PPPP", "PPPE", False, "undecided", []),
        ("FPPE", "PPPP", False, "undecided", ["e0.1"]),
        ("PPPU", "PPPP", False, "undecided", []),
        ("PPPU", "PPPP", True, "passed", []),
        ("PPPP", "UUUU", False, "passed", []),
        ("UUUF", "PPPP", True, "failed", ["e0.4"]),
    ],
)
def test_must_pass(tmp_path, critical, other, accept, status, episodes):
    run = write_run(tmp_path / "run", {"pay[eu]": critical, "other": other})
    for glob in ("pay*", "pay[eu]"):
        gate = only_gate(run, status, must_pass=glob, accept_upper_bound=accept)
        assert gate.episodes == episodes


def test_a_result_from_outside_the_plan_does_not_stand_in_for_a_critical_one(tmp_path):
    run = run_of(tmp_path, {"episode_id": "stray.1"}, {})
    only_gate(run, "undecided", must_pass="t00")


@pytest.mark.parametrize(
    ("marks", "rule", "accept", "status"),
    [
        ([(7, "P"), (3, "F")], "pass_rate>=0.7", False, "passed"),
        ([(7, "P"), (3, "F")], " pass_rate <= .7 ", False, "passed"),
        ([(7, "P"), (3, "F")], "pass_rate<=0.69", False, "failed"),
        ([(2, "P"), (1, "F")], "pass_rate>=0.67", False, "failed"),
        ([(9, "P"), (1, "E")], "pass_rate>=0.5", False, "undecided"),
        ([(9, "F"), (1, "-")], "pass_rate>=0.5", False, "undecided"),
        ([(2, "E")], "pass_rate>=0", False, "undecided"),
        ([(5, "P"), (5, "U")], "pass_rate>=0.5", False, "passed"),
        ([(5, "P"), (5, "U")], "family.pay>=0.6", False, "undecided"),
        ([(5, "P"), (5, "U")], "family.pay>=0.6", True, "passed"),
        ([(5, "F"), (5, "U")], "pass_rate>=0.6", True, "failed"),
        ([(5, "F"), (5, "U")], "pass_rate<=0.4", True, "undecided"),
        # C(3,2)/C(4,2) is a half, and the other task gives 1.
        ([(1, "PPPF"), (1, "PPPP")], "pass_hat_k.2>=0.75", False, "passed"),
        ([(1, "PPPF"), (1, "PPPP")], "pass_hat_k.4>=0.75", False, "failed"),
        ([(1, "PPPU"), (1, "PPPP")], "pass_hat_k.2>=0.75", False, "passed"),
        ([(1, "PPPU"), (1, "PPPP")], "pass_hat_k.2>=0.8", False, "undecided"),
        ([(2, "PE")], "pass_hat_k.2>=0", False, "undecided"),
    ],
)
def test_a_threshold_on_passes(tmp_path, marks, rule, accept, status):
    run = write_run(tmp_path / "run", tasks(*marks))
    only_gate(run, status, gate=rule, accept_upper_bound=accept)


def test_a_family_is_held_to_its_own_episodes(tmp_path):
    run = run_of(tmp_path, {"family": "a.b"}, {"family": "a.b", "passed": False}, {"passed": False})
    only_gate(run, "passed", gate="family.a.b>=0.5")
    assert only_gate(run, "failed", gate="family.a.b>=0.6").episodes == ["e1.1"]


@pytest.mark.parametrize(
    ("values", "rule", "status", "episodes"),
    [
        ([True, False, None], "s>=0.5", "passed", []),
        ([0.6, 0.1, 0.9, 0.3], "s>=0.5", "failed", ["e1.1", "e3.1"]),
        ([2, 0, 5], "s<=1", "failed", ["e2.1", "e0.1"]),
        ([0.1, 0.2], "s<=0.15", "passed", []),
        ([0.1, 0.7], "s>=0.4", "passed", []),
        ([-2, 0], "s>=-1", "passed", []),
        ([None, None], "s<=1", "undecided", []),
    ],
)
def test_a_threshold_on_a_score(tmp_path, values, rule, status, episodes):
    run = run_of(tmp_path, *({"scores": {"s": value}} for value in values))
    assert only_gate(run, status, gate=rule).episodes == episodes


@pytest.mark.parametrize("gap", [{"not_judged": ["s"]}, {"failed_checks": ["s"], "passed": False}])
def test_a_mean_with_a_gap_passes_nothing(tmp_path, gap):
    run = run_of(tmp_path, {"scores": {"s": 1}}, {"scores": {"s": None}, **gap})
    only_gate(run, "undecided", gate="s>=0.9", accept_upper_bound=True)


@pytest.mark.parametrize(("rule", "kept", "broken"), [("s>=1", True, False), ("s<=0", 0, 1)])
def test_one_breach_in_thousands_fails_and_is_named(tmp_path, rule, kept, broken):
    episodes = [{"scores": {"s": kept}}] * 3000
    episodes[1234] = {"scores": {"s": broken}}
    gate = only_gate(run_of(tmp_path, *episodes), "failed", gate=rule)
    assert gate.episodes == ["e1234.1"]
    assert "over 3,000 of 3,000 episodes, and 1 broke it" in gate.why


@pytest.mark.parametrize(
    ("value", "rule", "status"),
    [
        (False, "s>=1", "failed"),
        (2, "s<=0", "failed"),
        (True, "s>=1", "undecided"),
        (False, "s>=0.5", "undecided"),
        (0.5, "s>=1", "undecided"),
    ],
)
def test_an_outage_elsewhere_does_not_hide_a_breach(tmp_path, value, rule, status):
    outage = {"status": "error", "stop_reason": "provider_outage", "passed": None}
    folder = run_of(tmp_path, {"scores": {"s": value}}, outage)
    decision, run = decided(folder, gate=rule), RunFolder(folder)
    assert ([gate.status for gate in decision.gates], decision.exit_code) == ([status], 3)
    failures = ElementTree.fromstring(run_junit(run, decision)).iter("failure")
    assert ["e0.1" in failure.text for failure in failures] == [True] * (status == "failed")


def test_a_near_miss_is_not_shown_as_the_limit(tmp_path):
    run = run_of(tmp_path, {"scores": {"s": 0.8999996}})
    assert "It is 0.8999996 " in only_gate(run, "failed", gate="s>=0.9").why


@pytest.mark.parametrize(
    ("costs", "status", "episodes"),
    [
        ([0.1, 0.2], "passed", []),
        ([0.1, 0.21], "failed", ["e1.1", "e0.1"]),
        ([None, None], "undecided", []),
        ([0.1, None], "undecided", []),
        ([0.4, None], "failed", ["e0.1"]),
    ],
)
def test_a_threshold_on_cost(tmp_path, costs, status, episodes):
    run = run_of(tmp_path, *({"cost_usd": cost} for cost in costs))
    assert (
        only_gate(run, status, gate="cost_usd<=0.3", accept_upper_bound=True).episodes == episodes
    )


@pytest.mark.parametrize(("manifest", "status"), [({}, "passed"), ({"models": {}}, "undecided")])
def test_an_episode_with_no_usage_is_free_only_where_we_did_the_counting(
    tmp_path, manifest, status
):
    run = run_of(tmp_path, {"cost_usd": 0.1}, {"tokens": 0}, **manifest)
    only_gate(run, status, gate="cost_usd<=1")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"gate": "pass_rate"}, "in quotes"),
        ({"gate": "pass_rate>0.5"}, "NAME>=X"),
        ({"gate": ">=1"}, "NAME>=X"),
        ({"gate": "pass_rate>=90"}, "from 0 to 1"),
        *(({"gate": f"s<={x}"}, "plain number") for x in ("nan", "inf", "1e999", "9%", "0,9", "")),
        ({"gate": "pass-rate>=1"}, "Did you mean 'pass_rate'"),
        ({"gate": "family.pai>=1"}, "Did you mean 'pay'"),
        *(({"gate": f"pass_hat_k.{k}>=1"}, "which is 2") for k in ("3", "0", "01", "K")),
        ({"must_pass": ["t0*", "T00"]}, "T00: matches no task"),
        ({"must_pass": ""}, "matches no task"),
    ],
)
def test_what_is_malformed_or_matches_nothing_is_refused(tmp_path, given, message):
    with pytest.raises(InputError, match=message):
        decided(write_run(tmp_path / "run", tasks((2, "PP"))), **given)


def test_the_older_gates_name_their_own_episodes(tmp_path):
    before = write_run(tmp_path / "before", tasks((8, "PP"), (1, "FF")))
    after = write_run(tmp_path / "after", tasks((6, "PF"), (1, "FV"), (1, "PP"), (1, "FF")))
    floor, change, policy = decided(after, baseline=before, min_pass_rate=0.9).gates
    slipped = [f"e{number}.2" for number in range(6)]
    assert floor.episodes == ["e6.1", "e6.2", "e8.1", "e8.2", *slipped]
    assert change.episodes == ["e6.1", "e6.2", *slipped]
    assert (policy.tasks, policy.episodes) == (["t06"], ["e6.2"])
    assert policy.command == f"orchestrate show {after} e6.2"


def test_many_failures_fit_a_terminal_of_80_columns(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {f"a-task-with-a-long-name-{number}": "FU" for number in range(40)}
    folder = write_run(tmp_path / "run", names).relative_to(tmp_path)
    out = Console(file=io.StringIO(), width=80, force_terminal=True, color_system=None)
    print_decision(out, decided(folder, must_pass="*", gate=["pass_rate>=1", "pass_rate>=0.5"]))
    shown = out.file.getvalue().splitlines()
    assert max(map(len, shown)) <= 80
    assert "  Tasks: a-task-with-a-long-name-0, a-task-with-a-long-name-1 and 38 more" in shown
    assert shown.count("  Open one: orchestrate show run e0.1") == 1
    assert "(--accept-upper-bound)." in " ".join(shown).split()


def test_names_stay_text_and_the_command_can_be_copied(tmp_path):
    task = "``<b>[a](http://e.test)</failure>"
    run = RunFolder(write_run(tmp_path / "it's @a ``run`` <i>", {task: "PF"}))
    decision = decided(run.path, must_pass="*")
    blocks = MarkdownIt().parse(run_markdown(run, summarise(run), decision))
    spans = [span for block in blocks for span in block.children or []]
    assert {span.type for span in spans} == {"text", "strong_open", "strong_close", "code_inline"}
    assert {f"Tasks: {task}", "Episodes: e0.2"} <= {span.content for span in spans}
    [command] = [span.content for span in spans if span.type == "code_inline"]
    assert shlex.split(command) == ["orchestrate", "show", str(run.path), "e0.2"]
    case = ElementTree.fromstring(run_junit(run, decision)).find("testsuite/testcase")
    assert case.get("name") == "must-pass *"
    expected = [f"Tasks: {task}", "Episodes: e0.2", f"Open one: {command}"]
    assert case.find("failure").text.splitlines()[1:] == expected
