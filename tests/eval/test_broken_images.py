"""One task's broken image is that task's error, and the run goes on."""

import json
from pathlib import Path

import pytest

import orchestrator
from orchestrator._errors import EngineError
from orchestrator._packs.pack import Pack
from tests.support.cli import orchestrate, read, results
from tests.support.images import FROM
from tests.support.model_server import ModelServer, call
from tests.support.ray_cluster import RayCluster
from tests.support.shell_packs import FIXED, repair_task, write_shell_pack

FILES = {
    "fails/Dockerfile": FROM + "RUN echo gave up at $((6*7)); exit 7\n",
    "volume/Dockerfile": FROM + "VOLUME /data\n",
    "tests/test.sh": "echo 1 > /logs/verifier/reward.txt\n",
}
FAILS = {"dockerfile": "fails/Dockerfile"}
REWARD = {"folder": "tests", "separate": {"sandbox": FAILS}}
BROKEN = {
    "build": {"sandbox": FAILS},
    "volume": {"sandbox": {"dockerfile": "volume/Dockerfile"}},
    "service": {"sandbox": {"services": {"db": FAILS}}},
    "verifier": {
        "sandbox": {"profile": "loose", "workdir": "/app"},
        "criteria": {"reward_basis": ["reward"], "reward": REWARD},
    },
}


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    tasks = [repair_task(name, goal=name, **own) for name, own in {**BROKEN, "sound": {}}.items()]
    return write_shell_pack(tmp_path_factory.mktemp("pack"), tasks, FILES)


def respond(request):
    return "Done." if request.turn else [call("write_file", path="calc.py", content=FIXED)]


def check_endings(run):
    found = results(run, by="task_id")
    assert found.pop("sound")["passed"]
    assert {name: (one["status"], one["stop_reason"]) for name, one in found.items()} == (
        dict.fromkeys(BROKEN, ("error", "image_fault"))
    )
    assert "declares the volume /data" in found.pop("volume")["detail"]
    assert all("gave up at 42" in one["detail"] for one in found.values())
    assert read(run, "manifest")["image"].startswith("orchestrate-world:")


def test_no_model_is_asked_about_a_task_that_lacks_an_image(pack, tmp_path):
    with ModelServer(respond) as server:
        flags = [*server.flags(), "--skip-reference-check", "--out", tmp_path]
        done = orchestrate("eval", pack, *flags, env=server.env, expect=3)
    assert {request.goal for request in server.requests} == {"sound"}
    assert done.stderr.count("Building an image dockerfile=") <= 2  # Not once for each task.
    assert "fails/Dockerfile could not be built" in done.stderr
    check_endings(tmp_path)


@pytest.mark.parametrize(("task", "code"), [("volume", 2), ("build", 3)])
def test_with_no_task_to_play_nothing_runs(pack, tmp_path, task, code):
    done = orchestrate("eval", pack, "--tasks", task, "--out", tmp_path / "run", expect=code)
    assert "/data" in done.stderr or "gave up at 42" in done.stderr
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
def test_validate_audits_the_other_tasks(pack):
    audit = json.loads(orchestrate("validate", pack, "--json", expect=3).stdout)
    assert sorted((one["task_id"], one["check"]) for one in audit["errors"]) == [
        (name, "image") for name in sorted(BROKEN)
    ]


@pytest.mark.slow
def test_an_environment_goes_on_after_a_task_that_it_cannot_open(pack):
    with orchestrator.Environment(pack) as env:
        with pytest.raises(EngineError, match="gave up at 42"):
            env.reset("build")
        env.reset("sound")
        env.step("write_file", {"path": "calc.py", "content": FIXED})
        assert env.score().passed


@pytest.mark.slow
def test_shards_merge_though_one_has_only_a_broken_task(pack, tmp_path):
    for number in (1, 2):
        flags = ["--tasks", "build", "--tasks", "sound", "--shard", f"{number}/2"]
        orchestrate("eval", pack, *flags, "--out", tmp_path / str(number), expect=3 * (number == 1))
    orchestrate("merge", tmp_path / "1", tmp_path / "2", "--out", tmp_path / "all", expect=3)
    endings = {name: one["status"] for name, one in results(tmp_path / "all", "task_id").items()}
    assert endings == {"build": "error", "sound": "scored"}


@pytest.mark.slow
def test_a_suite_plays_all_that_it_can(pack, tmp_path):
    packs = [
        {"pack": str(pack), "label": "none", "tasks": ["build"]},
        {"pack": str(pack), "label": "some", "tasks": ["build", "sound"]},
    ]
    suite = {"name": "nightly", "packs": packs, "models": [{"agent": "reference"}]}
    (tmp_path / "suite.yaml").write_text(json.dumps(suite))
    flags = ["--out", tmp_path / "runs", "--json"]
    done = orchestrate("suite", tmp_path / "suite.yaml", *flags, expect=3)
    none, some = json.loads(done.stdout)["runs"]
    assert "gave up at 42" in none["problem"]
    found = results(Path(some["run_folder"]), by="task_id")
    assert (found["build"]["stop_reason"], found["sound"]["passed"]) == ("image_fault", True)


@pytest.mark.slow
def test_a_cluster_goes_on_too_and_records_its_base(pack, tmp_path):
    cluster = RayCluster()
    try:
        cluster.start(1)
        flags = ["--ray", cluster.address, "--out", tmp_path]
        done = orchestrate("eval", pack, *flags, env=cluster.env, expect=3)
    finally:
        cluster.close()
    assert len(results(tmp_path)) == len(BROKEN) + 1, done.stderr
    check_endings(tmp_path)
    assert read(tmp_path, "manifest")["base_image"]


def test_a_context_outside_the_dockerfiles_folder_counts_in_the_digests(tmp_path):
    build = {"context": "app", "args": {"A": "1"}}
    task = repair_task(sandbox={"dockerfile": "docker/Dockerfile", "build": build})
    files = {"docker/Dockerfile": FROM, "app/code": "1"}
    digests = set()
    for edit in ({}, {"app/code": "2"}, {"docker/Dockerfile": FROM + "USER 1\n"}):
        pack = Pack(write_shell_pack(tmp_path / str(len(digests)), [task], {**files, **edit}))
        digests.add(pack.task_digest(pack.tasks(0)["repair"]))
    assert len(digests) == 3
