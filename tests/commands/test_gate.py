"""`must_pass` and `gate` in each command that takes them."""

import json
import shlex
import shutil

import pytest
import yaml
from structlog.testing import capture_logs

from orchestrator import GateError, InputError, evaluate
from orchestrator._eval.gating import check_planned
from orchestrator._eval.preparation import prepare
from orchestrator._settings.checking import settings_of
from tests.support.cli import REPO, lines, orchestrate, read, results, write_lines
from tests.support.packs import deposit_task, write_pack

RELEASED = REPO / "tests/released/1/run"
JUDGED = {
    "reward_basis": ["goal_state_match"],
    "goal_state": {
        "records": {"accounts": {"a": {"balance": 15}}},
        "added": {"notes": [{}], "fees": [{"amount": 1}]},
    },
    "rubric": {"dimensions": {"tone": {"levels": ["Rude.", "Kind."]}}},
}


@pytest.fixture
def pack(tmp_path):
    """An agent that does nothing passes `idle` alone."""
    idle = deposit_task("idle", criteria={"reward_basis": ["balance_right"], "balance": 10})
    judged = deposit_task("judged", criteria=JUDGED)
    judged["records"] |= {"notes": {}, "fees": {}}
    tasks = [idle, deposit_task("pay", family="paying"), judged]
    return write_pack(tmp_path / "pack", tasks)


def planned(pack, **given):
    settings = settings_of(pack, **{"agent": "noop", "runtime": "process", **given})
    check_planned(settings.gates, prepare(settings))


def statuses(gates):
    return {gate["name"]: gate["status"] for gate in gates}


def test_a_released_run_is_gated_and_left_as_it_is(tmp_path):
    run = shutil.copytree(RELEASED, tmp_path / "old run")
    before = {file: file.stat().st_mtime_ns for file in run.rglob("*")}
    orchestrate("gate", run, "--must-pass", "busy", "--gate", "balance_right>=0.6")
    flags = ["--must-pass", "*", "--baseline", RELEASED, "--junit", "j.xml", "--markdown", "m.md"]
    done = orchestrate("gate", run, *flags, "--json", expect=1, cwd=tmp_path)
    *others, gate = json.loads(done.stdout)["gates"]
    assert statuses(others) == {"baseline": "passed", "policy": "passed"}
    assert (gate["tasks"], gate["episodes"]) == (["plain"], ["plain.1"])
    assert all(gate["command"] in (tmp_path / name).read_text() for name in ("j.xml", "m.md"))
    assert "balance_right" in orchestrate(*shlex.split(gate["command"])[1:]).stdout
    assert {file: file.stat().st_mtime_ns for file in run.rglob("*")} == before


@pytest.mark.parametrize(
    ("changes", "flags", "message"),
    [
        ({}, ["--accept-upper-bound"], "No gate is given"),
        ({}, ["--baseline", "./run"], "its own baseline"),
        ({}, ["--gate", "balance>=1"], "Did you mean 'balance_right'"),
        ({"shard": [1, 2]}, ["--must-pass", "busy"], "`merge`"),
        ({"agent_named": False}, ["--must-pass", "busy"], "--agent reference"),
    ],
)
def test_gate_refuses_what_would_decide_nothing(tmp_path, changes, flags, message):
    run = shutil.copytree(RELEASED, tmp_path / "run")
    write_lines(run / "manifest.json", [read(run, "manifest") | changes])
    assert message in orchestrate("gate", run, *flags, expect=2, cwd=tmp_path).stderr


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"must_pass": "pay", "limit": 1}, "pay: matches no task of the run"),
        ({"gate": "family.paying>=1", "tasks": "idle"}, "no task of the run has that family"),
        ({"gate": "pass_hat_k.3>=1", "trials": 2}, "which is 2"),
        ({"gate": "goal.accounts.balanse>=1"}, "Did you mean 'goal.accounts.balance'"),
        ({"gate": "rubric.tact>=1"}, "no such figure or score"),
    ],
)
def test_what_matches_nothing_is_refused_before_the_run(tmp_path, pack, given, message):
    with pytest.raises(InputError, match=message):
        evaluate(pack, agent="noop", runtime="process", out=tmp_path / "run", **given)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("given", "warning"),
    [
        ({"gate": "rubric.tone>=1"}, "--judge-model"),
        ({"gate": "goal_state_match>=1", "tasks": "pay"}, "no task of the run has criteria"),
        ({"gate": "cost_usd<=1", "agent": None, "model": "openai-api/local/tiny"}, "--prices"),
    ],
)
def test_a_gate_that_cannot_be_decided_is_told_before_the_run(pack, given, warning):
    with capture_logs() as logs:
        planned(pack, **given)
    [told] = logs
    assert warning in told["event"]


def test_python_and_a_suite_take_them_and_every_score_can_be_named(tmp_path, pack):
    run = tmp_path / "night/one/bank--noop"
    keys = {"agent": "noop", "runtime": "process", "must_pass": ["idle", "pay"]}
    with pytest.raises(GateError, match="Gate must-pass pay: failed") as caught:
        evaluate(pack, **keys, gate="family.paying<=0", out=run)
    assert caught.value.exit_code == 1
    scores = results(run)["judged.1"]["scores"]
    assert {"goal.notes", "goal.fees.amount", "rubric.tone"} <= scores.keys()
    planned(pack, gate=[f"{name}>=0" for name in scores])

    suite = {"name": "n", "packs": ["pack"], **keys, "gates": {"gate": "pass_rate>=0.3"}}
    (tmp_path / "suite.yaml").write_text(yaml.safe_dump(suite))
    flags = ["--out", "night", "--night", "one", "--json"]
    done = orchestrate("suite", "suite.yaml", *flags, expect=1, cwd=tmp_path)
    assert statuses(json.loads(done.stdout)["runs"][0]["decision"]["gates"]) == {
        "must-pass idle": "passed",
        "must-pass pay": "failed",
        "pass_rate>=0.3": "passed",
    }
    assert "bank--noop pay.1`" in (tmp_path / "night/one/summary.md").read_text()


def test_what_may_be_in_a_missing_shard_is_undecided_and_a_slip_is_still_refused(tmp_path, pack):
    for number in (1, 2):
        evaluate(
            pack, agent="noop", runtime="process", shard=f"{number}/2", out=tmp_path / f"{number}"
        )
    assert [entry["task_id"] for entry in lines(tmp_path / "2/plan.jsonl")] == ["pay"]

    def command(line, expect):
        return orchestrate(*line.split(), "--json", expect=expect, cwd=tmp_path)

    gates = "--must-pass pay --gate family.paying>=0"
    for line in (f"merge 1 --out part {gates}", f"gate part {gates}"):
        found = statuses(json.loads(command(line, 3).stdout)["gates"])
        assert found == {"must-pass pay": "undecided", "family.paying>=0": "undecided"}
    assert "matches no task" in command("gate part --must-pass pai", 2).stderr
    assert "matches no task" in command("merge 1 2 --out all --must-pass pai", 2).stderr
    [failed, _] = json.loads(command(f"merge 1 2 --out all {gates}", 1).stdout)["gates"]
    assert failed["command"] == "orchestrate show all pay.1"
