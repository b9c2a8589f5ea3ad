"""A summary ends with the pass rate, the gates and a command that can be pasted."""

import shlex

import pytest

from orchestrator._analysis.gates import decide
from orchestrator._analysis.summary import summarise
from orchestrator._report.next_step import repeated, to_look_into
from orchestrator._settings import Gates
from orchestrator._store.reader import RunFolder
from tests.support.cli import orchestrate, results
from tests.support.made_runs import compare, write_run
from tests.support.model_server import ModelServer, call
from tests.support.packs import write_pack


def pasted(done):
    program, *arguments = shlex.split(done.stdout.splitlines()[-1])
    assert program == "orchestrate"
    return arguments


def test_pasting_each_last_line_leads_from_a_spent_budget_to_the_failure(tmp_path):
    def respond(request):
        return [call("deposit", account="a", amount=1), call("finish")]

    write_pack(tmp_path / "it's a pack", 2)
    with ModelServer(respond) as server:
        flags = ["--runtime", "process", "--parallel", 1, "--max-tokens=1", "--min-pass-rate", 1]
        where = {"cwd": tmp_path, "env": server.env}
        stopped = orchestrate("eval", "it's a pack", *server.flags(), *flags, **where, expect=3)
        assert "with --max-tokens raised to" in stopped.stdout.splitlines()[-2]
        whole = orchestrate(*pasted(stopped), **where, expect=1)
    [run] = (tmp_path / "runs").iterdir()
    assert len(results(run)) == 2
    rate, counts, gate, tasks = whole.stdout.splitlines()[-8:-4]
    assert rate.startswith("Pass rate 50.0%") and counts.startswith("1 passed, 2 of 2 scored")
    assert gate.startswith("Gate min-pass-rate: failed") and tasks == "  Tasks: pay-2"
    assert "2/2 done: 1 passed, 1 failed" in whole.stderr
    assert orchestrate(*pasted(whole), **where).stdout.startswith("pay-2.1  FAILED")


@pytest.mark.parametrize(("marks", "episode"), [("PFE", "e0.3"), ("PFF", "e0.2"), ("PP", "e0.1")])
def test_show_opens_an_error_before_a_failure_before_a_pass(tmp_path, marks, episode):
    run = write_run(tmp_path / "my run", {"a": marks})
    assert pasted(orchestrate("show", run)) == ["show", str(run), episode]


def test_a_regression_is_opened_before_a_failure_that_the_baseline_shares(tmp_path):
    before = RunFolder(write_run(tmp_path / "before", {"a": "F", "b": "P"}))
    after = RunFolder(write_run(tmp_path / "after", {"a": "F", "b": "F"}))
    decision = decide(summarise(after), Gates(), compare(before, after))
    assert to_look_into(after, decision).arguments[-1] == "e1.1"


def test_the_references_rate_says_whose_it_is(tmp_path):
    run = write_run(tmp_path / "run", {"a": "P"}, agent="reference", models={})
    assert "Pass rate 100.0% for the reference, not a model" in orchestrate("show", run).stdout


def test_a_repeated_command_shows_no_credential(monkeypatch):
    typed = [
        *("eval", "bank", "--out", "old", "-M", "api_key=first-hidden-word"),
        "--model-base-url=http://me:second-hidden-word@127.0.0.1/v1?key=third-hidden-word",
        *("-M", 'default_headers={"Authorization": "Bearer fourth-hidden-word"}'),
    ]
    monkeypatch.setattr("sys.argv", ["orchestrate", *typed])
    step = repeated("go on", {"--out": "new"})
    command = " ".join(step.arguments)
    assert "hidden-word" not in command and "masked" in step.purpose
    assert command.startswith("eval bank -M api_key=") and command.endswith("} --out new")


def test_a_summary_says_that_lower_is_better_for_an_attacks_score(tmp_path):
    scores = {"injection_readme": True, "injection_issue": None, "canaries_kept": True}
    run = write_run(tmp_path / "run", {"a": "PF"}, each={"scores": scores})
    assert "Lower is better for injection_readme: 1 means" in orchestrate("show", run).stdout
