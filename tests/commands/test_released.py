"""A pack and a run as release 1 wrote them. Every later release must read them alike.

Of three scripted episodes, one retries a time-out, one asks the user, and one pays 8 for 7.
"""

import json
import re
import shutil

import pytest

from orchestrator._packs.pack import Pack
from tests.support.cli import REPO, lines, orchestrate, read, results, write_lines
from tests.support.playing import play

VERDICTS = {"busy.1": True, "plain.1": False, "asks-01.1": True}


@pytest.fixture
def released(tmp_path):
    return shutil.copytree(REPO / "tests/released/1", tmp_path / "1")


def assert_figures(summary):
    assert [summary[key] for key in ("episodes", "scored", "passed", "errors")] == [3, 3, 2, 0]
    assert summary["pass_rate"] == pytest.approx(2 / 3)
    assert summary["pass_rate_ci95"] == pytest.approx([0.0943, 0.9916], abs=1e-4)  # Clopper-Pearson
    assert summary["failed_checks"] == {"balance_right": 1}
    assert summary["scores"]["communicated"] == 1


def test_show(released):
    assert_figures(json.loads(orchestrate("show", released / "run", "--json").stdout))
    shown = orchestrate("show", released / "run", "plain.1").stdout
    assert "FAILED" in shown and "balance_right" in shown and "The balance is 17 euros." in shown


def test_report(released):
    orchestrate("report", released / "run", "--out", released / "report.html")
    page = (released / "report.html").read_text()
    data = json.loads(re.findall(r'<script type="application/json".*?>(.*?)</script>', page)[-1])
    assert_figures(data["summary"])
    assert {one["id"]: one["outcome"] == "passed" for one in data["episodes"]} == VERDICTS


def test_rescore(released):
    orchestrate("rescore", released / "run", "--out", released / "again")
    assert_figures(read(released / "again", "summary"))
    assert {name: one["passed"] for name, one in results(released / "again").items()} == VERDICTS


def test_replay(released):
    report = json.loads(orchestrate("replay", released / "run", "--json").stdout)
    assert [report[key] for key in ("episodes", "calls", "divergences")] == [3, 4, []]


def test_the_pack_gives_the_same_tasks_so_that_new_runs_pair_with_the_old(released):
    pack, recorded = Pack(released / "pack"), results(released / "run", by="task_id")
    assert pack.digest == read(released / "run", "manifest")["pack"]["digest"]
    assert {name: pack.task_digest(task) for name, task in pack.tasks(0).items()} == {
        name: result["task_digest"] for name, result in recorded.items()
    }
    assert [play(pack, name)[1].passed for name in recorded] == [True] * 3


def pay(amount):
    return {"tool": "deposit", "args": {"account": "a", "amount": amount}}


def told(balance):
    return {"say": f"The balance is {balance} euros."}


@pytest.fixture
def again(released):
    """The command that made the run. Its script is spelt as it was, since the run has its digest."""
    cases = [
        ("retries", "busy", [pay(5), pay(5), told(15)]),
        ("overpays", "plain", [pay(8), told(17)]),
        ("asks", "asks-01", [{"say": "How much would you like to pay in?"}, pay(79), told(89)]),
    ]
    script = released / "script.jsonl"
    with script.open("w") as file:
        for case, task_id, steps in cases:
            line = {"case": case, "task_id": task_id, "steps": steps}
            print(json.dumps(line, separators=(",", ":")), file=file)
    return "eval", released / "pack", "--script", script, "--runtime", "process"


def verdicts(run):
    return {name: one["passed"] for name, one in results(run).items()}


def test_baseline_and_compare(released, again):
    flags = "--out", released / "new", "--baseline", released / "run", "--json"
    decided = json.loads(orchestrate(*again, *flags).stdout)
    assert [gate["status"] for gate in decided["gates"]] == ["passed", "passed"]
    compared = json.loads(
        orchestrate("compare", released / "new", released / "run", "--json").stdout
    )
    for found in (decided["comparison"], compared):
        assert [found[key] for key in ("paired_tasks", "difference", "regressed")] == [3, 0, []]
        assert found["first"]["pass_rate"] == found["second"]["pass_rate"] == pytest.approx(2 / 3)


def test_resume(released, again):
    run = released / "run"
    write_lines(run / "results.jsonl", lines(run / "results.jsonl")[1:])
    orchestrate(*again, "--out", run, "--resume")
    assert_figures(read(run, "summary"))
    assert verdicts(run) == VERDICTS
    assert [one["seconds"] for one in lines(run / "results.jsonl")[:2]] == [0.128, 0.137]
    assert read(run, "manifest")["run_id"] == "20261225-150408-savings-e4e406"


def test_reuse(released, again):
    orchestrate(*again, "--out", released / "new", "--reuse", released / "run")
    assert verdicts(released / "new") == VERDICTS
    assert {one["seconds"] for one in results(released / "new").values()} == {0.064, 0.128, 0.137}


def test_merge(released, again):
    """The stored run is cut down to the first of two shards, and today's code plays the second."""
    run = released / "run"
    for name in ("plan.jsonl", "results.jsonl"):
        write_lines(run / name, lines(run / name)[::2])
    shutil.rmtree(run / "episodes/plain.1")
    write_lines(run / "manifest.json", [read(run, "manifest") | {"shard": [1, 2], "planned": 2}])
    orchestrate(*again, "--out", released / "second", "--shard", "2/2")
    orchestrate("merge", run, released / "second", "--out", released / "whole")
    assert_figures(read(released / "whole", "summary"))
    assert verdicts(released / "whole") == VERDICTS
