"""A sweep as a run: what it exposes, and how it resumes, shards and keeps apart from other runs."""

import collections
import contextlib
import json
import shutil

import pytest
import yaml

from orchestrator import InputError, evaluate
from orchestrator._eval.merge import merge
from orchestrator._eval.run import planned_run
from orchestrator._settings.checking import settings_of
from orchestrator._store.reader import RunFolder
from orchestrator._suite.night import plan_night
from tests.support import tellers
from tests.support.cli import lines, orchestrate, read, results, write_lines
from tests.support.model_server import ModelServer, call
from tests.support.packs import deposit_task, write_pack
from tests.support.ray_cluster import RayCluster
from tests.support.shell_packs import FIX, python, repair_task, write_shell_pack

RETRIES = """
async def play(seat):
    for _ in range(2):
        await seat.call("balance", account="a")
    while (await seat.call("deposit", account="a", amount=int(seat.goal.split()[1]))).error:
        pass
"""
SETTINGS = {"faults": True, "agent": "retries", "runtime": "process"}
FLAGS = ["--faults", "--agent", "retries", "--runtime", "process"]
PAYS_TWICE = {f"pay-{n}.1.lost_reply-deposit-1" for n in (1, 2, 3)}


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    files, agents = {"agents/retries.py": RETRIES}, {"retries": "agents/retries.py"}
    return write_pack(tmp_path_factory.mktemp("pack"), 3, files=files, agents=agents)


@pytest.fixture(scope="module")
def whole(pack, tmp_path_factory):
    """The run's folder, and what the command logged."""
    run = tmp_path_factory.mktemp("whole")
    return run, orchestrate("sweep", pack, *FLAGS, "--out", run).stderr


def verdicts(run):
    return {name: (result["passed"], result["variant"]) for name, result in results(run).items()}


def failed(run):
    return {name for name, result in results(run).items() if not result["passed"]}


def planned(pack, **changes):
    return planned_run(settings_of(pack, **SETTINGS | changes))


def test_the_size_comes_first_and_only_the_lost_replies_fail(whole):
    run, logged = whole
    assert logged.index("27 episodes: 24 variants and 3 controls") < logged.index("Running 27")
    assert failed(run) == PAYS_TWICE
    assert results(run)["pay-1.1"]["variant"] is None
    assert results(run)["pay-1.1.lost_reply-deposit-1"]["variant"]["met_at"] == 3


def test_shards_keep_a_variant_with_its_control_and_merge_into_the_whole(pack, whole, tmp_path):
    shards = [tmp_path / "1", tmp_path / "2"]
    for shard in shards:
        evaluate(pack, **SETTINGS, shard=f"{shard.name}/2", out=shard)
    assert {name.partition(".")[0] for name in results(shards[1])} == {"pay-2"}
    merge([RunFolder(shard) for shard in shards], tmp_path / "merged")
    assert lines(tmp_path / "merged/plan.jsonl") == lines(whole[0] / "plan.jsonl")
    assert read(tmp_path / "merged", "summary")["sweep"] == read(whole[0], "summary")["sweep"]

    manifest = read(shards[1], "manifest")
    manifest["sweep"]["digest"] = "another"
    (shards[1] / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match="variants digest"):
        merge([RunFolder(shard) for shard in shards], tmp_path / "mixed")


def test_a_resume_keeps_its_plan_and_plays_only_what_is_missing(pack, whole, tmp_path):
    run = shutil.copytree(whole[0], tmp_path / "run")
    write_lines(run / "results.jsonl", lines(run / "results.jsonl")[:20])
    logged = orchestrate("sweep", pack, *FLAGS, "--out", run, "--resume").stderr
    assert "Running 7 episodes" in logged and "where to plant" not in logged
    assert verdicts(run) == verdicts(whole[0])
    assert read(run, "manifest")["sweep"] == read(whole[0], "manifest")["sweep"]


@pytest.mark.parametrize(
    ("changes", "difference"),
    [
        ({"faults": False}, "a sweep, against no sweep"),
        ({"hazards": True}, "--hazards: False, against True"),
        ({"sample": 4}, "--sample: None, against 4"),
        ({"trials": 2}, "trials: 1, against 2"),
    ],
)
def test_a_resume_refuses_other_flags(pack, whole, changes, difference):
    with pytest.raises(InputError, match=difference):
        evaluate(pack, **SETTINGS | changes, out=whole[0], resume=True)


def test_a_sample_reuses_a_sweeps_episodes_and_a_plain_run_does_not(pack, whole, tmp_path):
    summary = evaluate(pack, **SETTINGS, sample=2, reuse=whole[0], out=tmp_path / "run")
    found = verdicts(tmp_path / "run")
    variants = [variant for _, variant in found.values() if variant]
    assert len(variants) == 2 and found.items() <= verdicts(whole[0]).items()
    assert summary.sweep.controls == len({variant["control"] for variant in variants})
    assert not (tmp_path / "run/logs").exists()  # No worker played.
    with pytest.raises(InputError, match="a sweep, against no sweep"):
        evaluate(pack, **SETTINGS | {"faults": False}, reuse=whole[0], out=tmp_path / "plain")


def test_routes_can_be_those_of_a_stored_runs_agent(pack, whole):
    prepared = planned(pack, routes_from=whole[0], tasks="pay-1")
    timed_out = [e.variant.id for e in prepared.plan if e.variant and e.variant.kind == "timeout"]
    assert timed_out == ["timeout-balance-1", "timeout-balance-2", "timeout-deposit-1"]
    with pytest.raises(InputError, match="its seed, 0"):
        planned(pack, routes_from=whole[0], seed=1)
    with pytest.raises(InputError, match="is a run of bank"):
        planned("banking", routes_from=whole[0], agent="noop")


@pytest.mark.whole_command
def test_each_line_of_a_script_is_its_own_route(pack, tmp_path):
    read_it = {"tool": "balance", "args": {"account": "a"}}
    script = [{"task_id": "pay-1", "steps": [read_it] * times} for times in (1, 2)]
    plan = planned(pack, agent=None, script=write_lines(tmp_path / "s.jsonl", script)).plan
    timed_out = [entry for entry in plan if entry.variant and entry.variant.kind == "timeout"]
    assert [(entry.episode_id, len(entry.steps)) for entry in timed_out] == [
        ("pay-1.1.timeout-balance-1", 1),
        ("pay-1.2.timeout-balance-1", 2),
        ("pay-1.2.timeout-balance-2", 2),
    ]


def test_a_suites_sweep_has_its_own_history_and_resumes(pack, whole, tmp_path):
    packs = [str(pack), {"pack": str(pack), "faults": True}]
    suite = {"name": "n", "packs": packs, "models": [{"agent": "retries"}], "runtime": "process"}
    (file := tmp_path / "suite.yaml").write_text(yaml.safe_dump(suite))
    shutil.copytree(whole[0], tmp_path / "home/monday/bank--retries--faults")
    night = plan_night(file, tmp_path / "home", "monday")
    assert [run.name for run in night.runs] == ["bank--retries", "bank--retries--faults"]
    packs[1]["sample"] = 2
    file.write_text(yaml.safe_dump(suite))
    with pytest.raises(InputError, match="--sample: None, against 2"):
        plan_night(file, tmp_path / "home", "monday")


@pytest.mark.slow
def test_a_cached_sweep_gives_each_episode_its_own_replies_again(tmp_path):
    pack, amounts = write_pack(tmp_path / "pack"), iter(range(1, 100))

    def respond(request):
        return "Done." if request.turn else [call("deposit", account="a", amount=next(amounts))]

    with ModelServer(respond) as server:
        flags = [pack, "--faults", "--runtime", "process", "--cache", *server.flags()]
        for name in ("first", "second"):
            env = server.env | {"XDG_CACHE_HOME": str(tmp_path / "cache")}
            orchestrate("sweep", *flags, "--out", tmp_path / name, env=env)
    first, second = (
        {name: result["final_state_hash"] for name, result in results(tmp_path / run).items()}
        for run in ("first", "second")
    )
    assert first == second and next(amounts) == len(first) + 1


@pytest.mark.slow
def test_a_tasks_own_solution_is_checked_with_nothing_planted(tmp_path):
    broken = deposit_task("broken", reference=[{"tool": "finish"}])
    files, agents = {"agents/retries.py": RETRIES}, {"retries": "agents/retries.py"}
    tasks = [deposit_task("sound"), broken]
    pack = write_pack(tmp_path / "pack", tasks, files=files, agents=agents, check_references=True)
    orchestrate("sweep", pack, *FLAGS, "--out", tmp_path / "run", expect=3)
    found = {(r["task_id"], r["status"]) for r in results(tmp_path / "run").values()}
    assert found == {("sound", "scored"), ("broken", "error")}


@pytest.mark.slow
def test_a_sweep_on_ray_needs_no_engine_at_the_driver(pack, whole, tmp_path):
    with contextlib.closing(RayCluster()) as cluster:
        cluster.start(workers=1)
        env = {**cluster.env, "DOCKER_HOST": f"unix://{tmp_path}/absent.sock"}
        flags = ["--faults", "--agent", "retries", "--ray", cluster.address]
        orchestrate("sweep", pack, *flags, "--out", tmp_path / "run", env=env)
    assert verdicts(tmp_path / "run") == verdicts(whole[0])


@pytest.mark.slow
@pytest.mark.parametrize(("agent", "exposed"), [(tellers.blind, True), (tellers.careful, False)])
def test_banking_exposes_a_blind_retry_and_clears_a_check(tmp_path, agent, exposed):
    summary = evaluate("banking", agent=agent, faults=True, tasks="plain_transfer-*", out=tmp_path)
    twice = {f"plain_transfer-0{n}.1.lost_reply-transfer-1" for n in (1, 2, 3)}
    assert failed(tmp_path) == (twice if exposed else set())
    assert all(
        "goal_state_match" in results(tmp_path)[name]["failed_checks"] for name in failed(tmp_path)
    )
    met = {kind: figures.met for kind, figures in summary.sweep.faults.by_kind.items()}
    assert met == {"rate_limit": 12, "timeout": 12, "lost_reply": 3, "stale_read": 3}


NOTES = """
from orchestrator.world import World

world = World()
notes = world.service("notes.example")


@notes.route("POST", "/notes")
def add_note(state, request):
    return state.notes.add(str(len(state.notes)), {"text": request.text})


@notes.route("GET", "/notes")
def list_notes(state, request):
    return state.notes.find()
"""


@pytest.mark.slow
def test_faults_reach_a_shells_tools_and_a_mock_apis_routes(tmp_path):
    ask = "from urllib.request import urlopen; print(urlopen('http://notes.example/notes', {}).read())"
    look = {"tool": "read_file", "args": {"path": "calc.py"}}
    steps = [look, FIX, look, python(ask.format("b'fixed'")), python(ask.format(None))]
    task = repair_task(reference=steps, records={"notes": {}})
    pack = write_shell_pack(tmp_path / "pack", [task], {"world.py": NOTES})
    evaluate(pack, faults=True, out=tmp_path / "run")
    variants = [r["variant"] for r in results(tmp_path / "run").values() if r["variant"]]
    met = collections.defaultdict(set)
    for variant in filter(lambda variant: variant["met_at"], variants):
        met[variant["place"], variant["target"]].add(variant["kind"])
    errors = {"rate_limit", "timeout"}
    assert met == {
        ("tool", "read_file"): errors | {"stale_read"},
        ("tool", "write_file"): errors | {"lost_reply"},
        ("command", "bash"): errors | {"lost_reply"},
        ("api", "add_note"): errors | {"lost_reply"},
        ("api", "list_notes"): errors | {"stale_read"},
    }
    assert not failed(tmp_path / "run")
