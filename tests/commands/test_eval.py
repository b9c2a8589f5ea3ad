"""`orchestrate eval` on the intake pack, and the run folder that it leaves."""

import hashlib
import json

import jsonpatch
import pytest
from inspect_ai.log import read_eval_log

from tests.support.cli import REPO, orchestrate, read, results, trace
from tests.support.engine import api, leftovers

SAMPLE = ["--tasks", "*-01"]


def hashes(run):
    return {
        name: [
            result["initial_state_hash"],
            *(line["state_after_hash"] for line in trace(run, result)),
        ]
        for name, result in results(run).items()
    }


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    run = tmp_path_factory.mktemp("demo") / "run"
    flags = ["--parallel", 32, "--out", run]
    done = orchestrate("eval", "tasks/intake", *flags, cwd=REPO, fresh=True)
    return run, done


def test_the_reference_passes_every_task_under_a_banner(demo):
    run, done = demo
    summary = read(run, "summary")
    assert summary["scored"] == summary["passed"] == summary["episodes"] >= 120
    assert (summary["pass_rate"], summary["errors"]) == (1, 0)
    assert summary["pass_rate_ci95"] == pytest.approx([0.025 ** (1 / summary["scored"]), 1])
    for output in (done.stdout, done.stderr):
        assert "No model is being measured" in output and "--model" in output
    assert "\x1b" not in done.stderr and " done: " in done.stderr
    assert not leftovers(read(run, "manifest")["run_id"])


def test_the_run_folder_keeps_the_contract(demo):
    run, _ = demo
    manifest = read(run, "manifest")
    assert manifest.keys() >= {
        "format_version",
        "run_id",
        "pack",
        "scorers",
        "image",
        "runtime",
        "agent",
        "models",
        "limits",
        "seed",
        "trials",
        "versions",
    }
    assert manifest["scorers"]["missing_items_f1"].keys() == {"version", "digest"}
    assert api().inspect_image(manifest["image"])
    for result in results(run).values():
        assert result.keys() >= {
            "episode_id",
            "task_id",
            "task_digest",
            "trial",
            "seed",
            "status",
            "stop_reason",
            "passed",
            "scores",
            "initial_state_hash",
            "final_state_hash",
            "tokens",
            "cost_usd",
            "seconds",
        }
        state_hash = result["initial_state_hash"]
        for step, line in enumerate(trace(run, result), start=1):
            assert (line["step"], line["state_before_hash"]) == (step, state_hash)
            assert line.keys() >= {
                "task_id",
                "actor",
                "tool",
                "args",
                "result",
                "error",
                "diff",
                "policy_events",
            }
            state_hash = line["state_after_hash"]
        assert state_hash == result["final_state_hash"] != result["initial_state_hash"]


def test_the_documented_recipe_gives_the_hashes_of_the_stored_states(demo):
    run, _ = demo
    recipe = {"hashlib": hashlib, "json": json}
    page = (REPO / "docs/reference/run-folder.md").read_text()
    exec(page.split("```python")[1].split("```")[0], recipe)

    def stored(state):
        whole = json.loads((run / "states" / f"{state['shared']}.json").read_text())
        for name, records in state["records"].items():
            whole.setdefault(name, {}).update(records)
        return whole

    for name, result in list(results(run).items())[::10]:
        evidence = json.loads((run / "episodes" / name / "evidence.json").read_text())
        first, last = stored(evidence["first_state"]), stored(evidence["last_state"])
        assert recipe["state_hash"](first) == result["initial_state_hash"]
        assert recipe["state_hash"](last) == result["final_state_hash"]
        diffs = [change for line in trace(run, result) for change in line["diff"]]
        assert jsonpatch.apply_patch(first, diffs) == last


def test_inspect_opens_the_log_with_our_scores(demo):
    run, _ = demo
    [file] = (run / "logs").glob("*.eval")
    log, ours = read_eval_log(str(file)), results(run)
    assert log.status == "success"
    assert {sample.id: sample.scores["orchestrate"].value for sample in log.samples} == {
        name: {"passed": True, **result["scores"]} for name, result in ours.items()
    }
    assert any(message.role == "tool" for message in log.samples[0].messages)


@pytest.mark.parametrize(("runtime", "parallel"), [("docker", 1), ("process", 1), ("process", 32)])
def test_one_seed_gives_equal_hashes_anywhere(demo, tmp_path, runtime, parallel):
    flags = ["--runtime", runtime, "--parallel", parallel, "--out", tmp_path]
    done = orchestrate("eval", "intake", *SAMPLE, *flags)
    again = hashes(tmp_path)
    assert len(again) >= 12
    assert again == {name: chain for name, chain in hashes(demo[0]).items() if name in again}
    assert ("NOTHING IS ISOLATED" in done.stderr) == (runtime == "process")
    assert read(tmp_path, "manifest")["runtime"] == runtime


def test_noop_passes_none_and_another_seed_changes_the_hashes(demo, tmp_path):
    flags = ["--agent", "noop", "--seed", 1, "--runtime", "process", "--out", tmp_path, "--json"]
    summary = json.loads(orchestrate("eval", "intake", *SAMPLE, *flags).stdout)
    assert (summary["pass_rate"], summary["scored"]) == (0, 18)
    before = hashes(demo[0])
    assert all(chain[0] != before[name][0] for name, chain in hashes(tmp_path).items())


def test_show_and_list_read_the_run(demo):
    run, done = demo
    assert orchestrate("show", run).stdout == done.stdout
    assert json.loads(orchestrate("show", run, "--json").stdout) == read(run, "summary")
    shown = orchestrate("show", run, "expired-01").stdout
    assert "PASSED" in shown and "route_case" in shown and "missing_items_f1" in shown
    assert "Did you mean" in orchestrate("show", run, "expired-1", expect=2).stderr
    listed = json.loads(orchestrate("list", "--runs", run.parent, "--json").stdout)
    assert "intake" in [pack["name"] for pack in listed["packs"]]
    assert [(found["run"], found["pass_rate"]) for found in listed["runs"]] == [(str(run), 1)]


def test_a_folder_that_holds_a_run_is_refused_and_left_alone(demo):
    run, _ = demo
    before = (run / "results.jsonl").read_bytes()
    assert "already holds a run" in orchestrate("eval", "intake", "--out", run, expect=2).stderr
    assert (run / "results.jsonl").read_bytes() == before


def test_no_engine_names_the_ways_out(tmp_path):
    env = {"DOCKER_HOST": f"unix://{tmp_path}/absent.sock"}
    said = orchestrate("eval", "intake", cwd=tmp_path, env=env, expect=3).stderr
    assert "DOCKER_HOST" in said and "--runtime process" in said and "start Docker" in said
    assert not (tmp_path / "runs").exists()
    assert not json.loads(orchestrate("doctor", "--json", env=env, expect=3).stdout)["ok"]
    assert json.loads(orchestrate("doctor", "--json").stdout)["ok"]
