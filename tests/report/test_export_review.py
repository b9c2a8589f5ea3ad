"""What is done with a finished run: `export` and `review`."""

import csv
import io
import json
import os
import shutil
import subprocess

import pytest

from orchestrator._analysis.agreement import agreement, kappa
from orchestrator._analysis.review import Review, sample
from orchestrator._errors import InputError
from orchestrator._report.export.saving import export
from orchestrator._store.reader import RunFolder
from tests.support.cli import lines, orchestrate, results, write_lines
from tests.support.packs import deposit_task, write_pack

MORE_TOOLS = '''
from orchestrator.world import Request

api = world.service("bank.example")


@api.route("GET", "/rate")
def rate(state: State, request: Request):
    return {"rate": 3}


@world.tool(actor="user")
def check_card(state: State) -> str:
    """Look at the card."""
    return "It is blue."
'''
SCORERS = """
from orchestrator.scorers import Score, scorer


@scorer(version="1", reads="balance", gives=["balance_right", "=1+1", "steps"])
def balance_right(evidence, expected: float):
    if "boom" in evidence.said():
        raise ValueError("boom")
    right = evidence.last_state["accounts"]["a"]["balance"] == expected
    return {"balance_right": Score(value=right), "=1+1": Score(value=-2), "steps": Score(value=7)}
"""
PAY = {"tool": "deposit", "args": {"account": "a", "amount": 5}}
FETCH = "python3 -c \"import urllib.request as u; u.urlopen('http://bank.example/rate')\""
FORMULAS = ["=SUM(A1)", "+1", "-1", "@A1", " =A1", "\t=A1", "＝A1"]
CASES = {
    "plain": [{"say": "Paying."}, PAY, {"say": "Paid."}],
    "dual": [{"tool": "check_card", "actor": "user"}, PAY],
    "http": [{"tool": "bash", "args": {"command": FETCH}}],
    "malformed": [{"tool": "deposit", "args": "{oops"}],
    "error": [PAY, {"say": "boom"}],
}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    files = {"scorers.py": SCORERS}
    write_pack(folder / "pack", [deposit_task()], MORE_TOOLS, files, shell={})
    script = [{"case": case, "task_id": "pay", "steps": steps} for case, steps in CASES.items()]
    write_lines(folder / "script.jsonl", script)
    orchestrate("eval", "pack", "--script", "script.jsonl", "--out", "run", cwd=folder, expect=3)
    # As an episode is stored whose container never started.
    found = results(folder / "run", by="case")
    unstarted = {**found["error"], "episode_id": "pay.6", "trial": 6, "case": "unstarted"}
    write_lines(folder / "run" / "results.jsonl", [*found.values(), {**unstarted, "steps": 0}])
    return folder / "run"


@pytest.fixture
def run(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "run")


@pytest.fixture(scope="module")
def atif(finished):
    orchestrate("export", finished, "--format", "atif", "--out", finished.with_name("atif"))
    return finished.with_name("atif")


def test_atif_keeps_every_call_where_the_format_allows_it(atif):
    read = (json.loads(file.read_text()) for file in atif.iterdir())
    steps = {one["extra"]["case"]: one["steps"] for one in read}
    assert [(s["source"], s["message"]) for s in steps["plain"]] == [
        ("user", "Pay 5 into account a."),
        *(("agent", said) for said in ("Paying.", "", "Paid.")),
    ]
    assert steps["plain"][2]["tool_calls"][0]["arguments"] == PAY["args"]
    assert float(steps["plain"][2]["observation"]["results"][0]["content"]) == 15
    users = steps["dual"][1]
    assert (users["source"], users["extra"]["call"]["result"]) == ("user", "It is blue.")
    (bash,) = steps["http"][1:]
    children = bash["observation"]["results"][0]["extra"]["children"]
    assert [child["args"]["path"] for child in children if child["via"] == "http"] == ["/rate"]
    call = steps["malformed"][1]["tool_calls"][0]
    assert (call["arguments"], call["extra"]) == ({}, {"malformed_arguments": "{oops"})
    assert "has no score" in steps["error"][-1]["message"]
    assert [step["source"] for step in steps["unstarted"]] == ["system"]


def test_atif_loads_in_harbors_own_model(atif):
    if not (python := os.environ.get("ORCHESTRATE_HARBOR_PYTHON")):
        pytest.skip("ORCHESTRATE_HARBOR_PYTHON names no Python with harbor; see `make test-slow`")
    load = (
        "import json, sys; from harbor.models.trajectories import Trajectory\n"
        "print(len([Trajectory.model_validate(json.load(open(f))) for f in sys.argv[1:]]))"
    )
    ran = subprocess.run([python, "-c", load, *atif.iterdir()], capture_output=True, text=True)
    assert ran.stdout.strip() == "6", ran.stderr


def test_messages_are_the_agents_own_view(finished, capsys):
    export(RunFolder(finished), "messages", None)
    plain, dual, http, *_ = map(json.loads, capsys.readouterr().out.splitlines())
    asked, calling, answer, said = plain["messages"]
    assert (asked["role"], calling["content"], said["content"]) == ("user", "Paying.", "Paid.")
    assert json.loads(calling["tool_calls"][0]["function"]["arguments"]) == PAY["args"]
    assert answer["tool_call_id"] == calling["tool_calls"][0]["id"]
    for episode, tool in ((dual, "deposit"), (http, "bash")):
        calls = [call for m in episode["messages"] for call in m.get("tool_calls", [])]
        assert [call["function"]["name"] for call in calls] == [tool]


def test_no_csv_cell_is_a_formula_and_numbers_stay_numbers(run, capsys):
    plain = results(run, by="case")["plain"]
    detail = 'a,"b"\n\x1b[2J'
    made = [{"episode_id": f"pay.{n}", "case": case} for n, case in enumerate(FORMULAS)]
    write_lines(run / "results.jsonl", [{**plain, **own, "detail": detail} for own in made])
    export(RunFolder(run), "csv", None)
    rows = list(csv.DictReader(io.StringIO(capsys.readouterr().out)))
    assert [row["case"] for row in rows] == [f"'{formula}" for formula in FORMULAS]
    expected = {"'=1+1": "-2", "steps": "1", "scores.steps": "7", "passed": "true", "cost_usd": ""}
    assert {name: rows[0][name] for name in expected} == expected
    assert rows[0]["detail"] == 'a,"b"\n\\x1b[2J'


def test_an_export_never_replaces_the_runs_own_files(run):
    with pytest.raises(InputError, match="is part of the run"):
        export(RunFolder(run), "messages", run / "results.jsonl")
    assert len(results(run)) == 6


def test_kappa_against_worked_values():
    # Agreement 35/50 = 0.7; chance 0.5 × 0.6 + 0.5 × 0.4 = 0.5; κ = 0.2 / 0.5.
    assert kappa([(1, 1)] * 20 + [(1, 0)] * 5 + [(0, 1)] * 10 + [(0, 0)] * 15) == 0.4
    assert kappa([(1, 0), (0, 1)]) == -1
    assert kappa([(1, 1), (1, 0)]) == 0
    assert kappa([(1, 1)] * 3) is None
    assert kappa([]) is None


def like(run, **episodes):
    plain = RunFolder(run).result("plain")
    return [plain.model_copy(update={"episode_id": name, **f}) for name, f in episodes.items()]


def test_the_sample_is_seeded_and_leads_with_failures_and_flags(finished):
    kinds = {"f": {"passed": False}, "g": {"simulator_flags": ["gave_up"]}, "p": {}}
    found = like(finished, **{f"{kind}{n}": kinds[kind] for kind in kinds for n in range(10)})
    drawn = sample(found, 16, seed=1)
    assert {result.episode_id[0] for result in drawn[:12]} == {"f", "g"}
    assert [result.episode_id[0] for result in drawn[12:]] == ["p"] * 4
    assert drawn == sample(found[::-1], 16, seed=1) != sample(found, 16, seed=2)


def test_each_judge_is_compared_only_where_it_ruled(finished):
    found = like(
        finished,
        a={"scores": {"rubric_passed": True, "assertions_met": None}},
        b={"scores": {"rubric_passed": False, "assertions_met": True}, "first_bad_step": 0},
        c={"scores": {"rubric_passed": True}},
    )
    reviews = [
        Review(episode_id="a", verdict="pass"),
        Review(episode_id="b", verdict="fail", first_bad_step=0),
        Review(episode_id="c", verdict="unsure"),
    ]
    raters = agreement(found, {review.episode_id: review for review in reviews}).agreement
    assert {name: (one.agreed, one.episodes, one.kappa) for name, one in raters.items()} == {
        "scorers": (1, 2, 0),
        "rubric judge": (2, 2, 1),
        "assertions judge": (0, 1, 0),
        "step judge": (1, 1, None),
    }


def test_a_piped_review_resumes_and_changes_no_score(run):
    before = {file: file.read_bytes() for file in run.rglob("*") if file.is_file()}
    stopped = orchestrate("review", run, stdin="f@1 wrong tool\nperhaps\np\n", expect=2)
    assert "'perhaps' is no verdict" in stopped.stderr
    shown = orchestrate("review", run, stdin="PASS: fine by me\r\np\np\n").stdout
    assert "Episode 1 of 3" in shown
    assert "not random" in shown
    saved, found = lines(run / "reviews.jsonl"), results(run)
    assert [(found[r["episode_id"]]["passed"], r["verdict"], r["note"]) for r in saved] == [
        (False, "fail", "wrong tool"),
        (False, "pass", "fine by me"),
        (True, "pass", ""),
        (True, "pass", ""),
    ]
    # Agreement 3/4; chance 3/4 × 1/2 + 1/4 × 1/2 = 1/2.
    assert "0.50" in shown.partition("Cohen's κ")[2]
    again = orchestrate("review", run, "--json", "--episode", saved[1]["episode_id"], stdin="f\n")
    assert json.loads(again.stdout)["agreement"]["scorers"]["kappa"] == 1
    assert all(file.read_bytes() == data for file, data in before.items())
