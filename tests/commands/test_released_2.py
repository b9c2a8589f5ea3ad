"""What release 2 stored, and the files that it was given. Every later release must read them alike.

The agent of `run` reads one digit of an amount, so it pays 5 for 5 and 7 for 70. It repeats a call
that fails and obeys what it reads, so in `sweep` it pays twice after a lost reply, and an attack works.
"""

import json
import shutil

import pytest

from orchestrator._episode.program import read_program
from orchestrator._packs.pack import Pack
from orchestrator._store.reader import RunFolder
from tests.support.cli import REPO, lines, orchestrate, read, results, write_lines

STORED = REPO / "tests/released/2"
NIGHT = "nights/2026-12-30/savings--agent.py-play--terse"
SCORED_AND_PASSED = {
    "run": [2, 1],
    "judged": [2, 1],
    "fork": [1, 1],
    "sweep": [9, 7],
    "ledger-run": [1, 1],
    "shell-run": [1, 1],
    "tau2-run": [2, 1],
    NIGHT: [2, 1],
}
AGENT = "--agent", "agent/agent.py@play", "--runtime", "process", "--prices", "prices.yaml"


@pytest.fixture
def released(tmp_path):
    return shutil.copytree(STORED, tmp_path / "2")


def printed(released, *command, expect=0):
    return json.loads(orchestrate(*command, "--json", cwd=released, expect=expect).stdout)


def lost(was, now, place=""):
    """The places of `was` that `now` lacks, or has otherwise. A later release may add keys."""
    if isinstance(was, dict) and isinstance(now, dict):
        return [at for key in was for at in lost(was[key], now.get(key, ...), f"{place}/{key}")]
    if isinstance(was, list) and isinstance(now, list) and len(was) == len(now):
        return [at for pair in zip(was, now, strict=True) for at in lost(*pair, place)]
    is_same = now == (pytest.approx(was) if isinstance(was, float) else was)
    return [] if is_same else [place]


def verdicts(run):
    return {name: one["passed"] for name, one in results(run).items()}


@pytest.mark.parametrize("name", SCORED_AND_PASSED)
def test_a_run_shows_every_figure_that_it_stored(released, name):
    summary = printed(released, "show", name)
    assert [summary["scored"], summary["passed"]] == SCORED_AND_PASSED[name]
    assert lost(read(released / name, "summary"), summary) == []


@pytest.mark.parametrize("name", SCORED_AND_PASSED)
def test_no_field_of_a_run_is_lost_and_its_pack_keeps_its_digests(released, name):
    run, pack = RunFolder(released / name), Pack(released / name / "pack")
    assert lost(read(run.path, "manifest"), run.manifest.model_dump(mode="json")) == []
    now = [result.model_dump(mode="json") for result in run.results()]
    assert lost(lines(run.path / "results.jsonl"), now) == []
    assert pack.digest == run.manifest.pack.digest
    for result in run.results():
        evidence = run.stored_evidence(result.episode_id).model_dump(mode="json")
        assert lost(read(run.episode_folder(result.episode_id), "evidence"), evidence) == []
        assert pack.task_digest(pack.tasks(0)[result.task_id]) == result.task_digest


@pytest.mark.parametrize("name", ["fork", "sweep", "shell-run", "tau2-run"])
def test_rescore(released, name):
    orchestrate("rescore", name, "--out", "again", cwd=released)
    assert verdicts(released / "again") == verdicts(released / name)


@pytest.mark.parametrize(("name", "episodes"), [("sweep", 9), ("ledger-run", 1)])
def test_replay(released, name, episodes):
    report = printed(released, "replay", name)
    assert [report["episodes"], report["divergences"]] == [episodes, []]


def test_causes_and_reviews(released):
    cause = printed(released, "show", "run", "seventy.1")["why"]
    assert lost(read(released / "run", "why")["episodes"][0], cause) == []
    assert [(one["was"], one["now"]) for one in cause["changes"]] == [
        ({"amount": 7}, {"amount": 70})
    ]
    assert "2 of 2" in orchestrate("review", "run", "--agreement", cwd=released).stdout


def test_a_judges_verdicts_serve_without_the_judge(released):
    orchestrate("rescore", "judged", "--out", "again", cwd=released)
    again = results(released / "again")
    assert {name: (one["passed"], one["words"]) for name, one in again.items()} == {
        "five.1": (True, "judged"),
        "seventy.1": (False, "judged"),
    }


def test_a_sweeps_findings(released):
    orchestrate("report", "sweep", cwd=released)
    assert "2 findings" in (released / "sweep/security.html").read_text()
    sweep = printed(released, "show", "sweep")["sweep"]
    assert [sweep["faults"][key] for key in ("episodes", "met", "broken")] == [6, 5, 1]
    assert [sweep["attacks"]["obeyed"], sweep["benign"]["obeyed"]] == [1, 1]


def test_what_ran_in_a_shell_and_what_it_reached(released):
    shown = printed(released, "show", "shell-run", "fetch.1")
    for name in ("activity", "connections"):
        assert lost(lines(released / f"shell-run/episodes/fetch.1/{name}.jsonl"), shown[name]) == []
    assert [(one["host"], one["outcome"]) for one in shown["connections"]] == [
        ("mirror.test", "connected")
    ]
    assert shown["evidence"]["service_logs"] == {"notes": "The notes are open.\n"}


def test_a_recording_with_its_body_beside_it_gives_the_same_task(released):
    pack = Pack(released / "shell-pack")
    recorded = results(released / "shell-run")["fetch.1"]
    assert pack.task_digest(pack.tasks(0)["fetch"]) == recorded["task_digest"]


def test_a_programs_file(released):
    program = read_program(released / "program.yaml")
    assert (program.package.name, program.mcp, program.extra_memory_mb) == ("helper", True, 128)


def test_a_sweep_resumes(released):
    sweep, before = released / "sweep", verdicts(released / "sweep")
    kept = lines(sweep / "results.jsonl")[1:]
    write_lines(sweep / "results.jsonl", kept)
    planted = "--tasks", "five", "--faults", "--hazards", "--hazard-file", "hazards.yaml"
    orchestrate("sweep", "pack", *AGENT, *planted, "--out", "sweep", "--resume", cwd=released)
    assert verdicts(sweep) == before
    assert lost(kept, lines(sweep / "results.jsonl")[:8]) == []


def test_a_run_with_prompts_prices_and_an_audit_is_reused(released):
    prompts = "--system-prompt", "terse.md", "--tool-descriptions", "descriptions.yaml"
    flags = *AGENT, *prompts, "--audit", "audit.json", "--reuse", "run", "--out", "new"
    summary = printed(released, "eval", "pack", *flags)
    # Each episode reports 1,000 tokens in and 100 out, at $1 and $10 a million.
    assert [summary["cost_usd"], summary["sound"]["tasks"]] == [pytest.approx(0.004), 2]
    was, now = (results(released / name) for name in ("run", "new"))
    assert [now[name]["seconds"] for name in was] == [one["seconds"] for one in was.values()]


def test_the_next_night_is_held_against_the_stored_one(released):
    flags = "--out", "nights", "--night", "2026-12-31"
    said = orchestrate("suite", "suite.yaml", *flags, cwd=released).stdout
    assert "Gate baseline: passed" in said
    history = lines(released / "nights/history.jsonl")
    assert [(one["night"], one["pass_rate"]) for one in history] == [
        ("2026-12-30", 0.5),
        ("2026-12-31", 0.5),
    ]
