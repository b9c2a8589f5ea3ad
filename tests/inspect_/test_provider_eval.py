"""`sandbox="orchestrate"` under Inspect's own command, and a pack on an image without Python."""

import asyncio
import json
import signal
import subprocess
import sys

import pytest
from inspect_ai.log import read_eval_log

from orchestrator._errors import InputError
from orchestrator._inspect.sandbox.plugin import OrchestrateSandbox
from orchestrator._packs.pack import Pack
from orchestrator._sandbox.docker import cleanup
from orchestrator._sandbox.docker.engine import Engine
from orchestrator._sandbox.images.base_image import base_image
from tests.support.cli import REPO, environment, wait_for
from tests.support.engine import api, docker_runtime, leftovers
from tests.support.playing import run_all
from tests.support.provider import WITH_PYTHON, WITHOUT_PYTHON, write_dockerfile

COMPOSE = """
services:
  default:
    build: {context: full}
    command: tail -f /dev/null
    init: true
    user: nobody
    working_dir: /made/here
    environment: [PRICE=$$5]
    mem_limit: 256m
    deploy: {resources: {limits: {cpus: "0.5", pids: 77}}}
"""
TASKS = """
import json, pathlib, docker
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.solver import solver
from inspect_ai.tool import bash
from inspect_ai.util import ComposeConfig, ComposeService, SandboxEnvironmentSpec, sandbox
from orchestrator._inspect.sandbox.config import SandboxConfig

HERE = pathlib.Path(__file__).parent
BASE = {base!r}

@solver
def look(hang=False):
    async def solve(state, generate):
        found = docker.from_env().api.inspect_container((await sandbox().connection()).container)
        said = await bash()("echo $(id -un) $PWD $PRICE $(cat /tmp/given /tmp/set)")
        state.metadata.update(said=said.strip(), host=found["HostConfig"], labels=found["Config"]["Labels"])
        if hang:
            (HERE / f"{{state.sample_id}}.part").write_text(json.dumps(state.metadata))
            (HERE / f"{{state.sample_id}}.part").rename(HERE / f"{{state.sample_id}}.ready")
            await sandbox().exec(["sleep", "600"])
        return state
    return solve

def samples(**configs):
    return [
        Sample("", id=name, files={{"/tmp/given": "file "}}, setup="echo setup >/tmp/set",
               sandbox=SandboxEnvironmentSpec("orchestrate", config))
        for name, config in configs.items()
    ]

@task
def kinds():
    model = ComposeConfig(services={{"a": ComposeService(image=BASE, working_dir="/srv")}})
    dataset = samples(none=None, image=BASE, dockerfile="bare/Dockerfile", compose="one/compose.yaml",
                      model=model, strict=SandboxConfig(profile="strict"))
    return Task(dataset, solver=look())

@task
def hanging():
    dataset = samples(strict=SandboxConfig(profile="strict"), dockerfile="bare/Dockerfile")
    return Task(dataset, solver=look(True))
"""


def start_inspect(folder, name):
    write_dockerfile(folder / "bare", WITHOUT_PYTHON)
    write_dockerfile(folder / "one/full", WITH_PYTHON)
    (folder / "one/compose.yaml").write_text(COMPOSE)
    (folder / "tasks.py").write_text(TASKS.format(base=base_image(Engine())))
    command = ["eval", f"tasks.py@{name}", "--model", "none", "--display", "none"]
    return subprocess.Popen(
        [sys.executable, "-m", "inspect_ai._cli.main", *command],
        cwd=folder,
        env=environment(PYTHONPATH=f"{REPO}:{folder}"),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    folder = tmp_path_factory.mktemp("eval")
    assert start_inspect(folder, "kinds").wait() == 0
    [log] = map(read_eval_log, (folder / "logs").glob("*.eval"))
    assert log.status == "success", log.error
    return {sample.id: sample.metadata for sample in log.samples}


def test_each_kind_of_config_gives_its_container(seen):
    assert {name: sample["said"] for name, sample in seen.items()} == {
        "none": "root / file setup",
        "image": "root / file setup",
        "dockerfile": "root / file setup",
        "compose": "nobody /made/here $5 file setup",
        "model": "root /srv file setup",
        "strict": "agent /workspace file setup",
    }
    assert {sample["host"]["NetworkMode"] for sample in seen.values()} == {"none"}
    assert [name for name in seen if seen[name]["host"]["ReadonlyRootfs"]] == ["strict"]


def test_compose_limits_reach_the_engine(seen):
    host = seen["compose"]["host"]
    assert (host["Memory"], host["CpuQuota"], host["PidsLimit"]) == (256 * 2**20, 50_000, 77)


def test_a_finished_eval_leaves_nothing(seen):
    [run_id] = {sample["labels"]["orchestrate.run"] for sample in seen.values()}
    assert leftovers(run_id) == []


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_eval_leaves_nothing(tmp_path, ending):
    with start_inspect(tmp_path, "hanging") as process:
        try:
            wait_for(lambda: len(list(tmp_path.glob("*.ready"))) == 2 or process.poll() is not None)
            labels = json.loads((tmp_path / "strict.ready").read_text())["labels"]
            assert len(leftovers(labels["orchestrate.run"])) == 3  # Two containers and a volume.
            process.send_signal(ending)
            process.wait(120)
        finally:
            process.kill()
    wait_for(lambda: not leftovers(labels["orchestrate.run"]), 0 if ending == signal.SIGINT else 60)


def test_cleanup_by_name_removes_only_our_containers():
    image = base_image(Engine())
    ours, other = (
        api().create_container(image, ["true"], labels=labels)["Id"]
        for labels in (cleanup.labels("provider-cleanup"), {})
    )
    try:
        asyncio.run(OrchestrateSandbox.cli_cleanup(ours))
        with pytest.raises(InputError, match="no container"):
            asyncio.run(OrchestrateSandbox.cli_cleanup(other))
        assert {c["Id"] for c in api().containers(all=True)} & {ours, other} == {other}
    finally:
        for container in (ours, other):
            Engine().remove(container)


def test_a_pack_plays_and_is_verified_without_python(tmp_path):
    write_dockerfile(tmp_path / "image", WITHOUT_PYTHON)
    check = {"name": "says", "run": "cat note", "stdout": "new"}
    edit = {"tool": "edit_file", "args": {"path": "note", "old": "old", "new": "new"}}
    task = {
        "id": "edit",
        "goal": "Make the note say new.",
        "workspace": {"files": {"note": "old"}},
        "criteria": {"reward_basis": ["tests_passed"], "tests": {"checks": [check]}},
        "reference": [edit],
    }
    sandbox = {"dockerfile": "image/Dockerfile", "profile": "loose", "workdir": "/app"}
    about = {"format_version": 1, "name": "bare", "version": "1", "shell": {}}
    steps = [{"tool": "absent", "args": {}}, edit]
    (tmp_path / "pack.yaml").write_text(json.dumps({**about, "sandbox": sandbox, "tasks": [task]}))
    pack = Pack(str(tmp_path))
    with docker_runtime(pack) as (runtime, _):
        solved, idle = run_all(pack, [("edit", steps, 0), ("edit", "noop", 0)], runtime)
    assert [line.error_kind for line in solved.evidence.trace] == ["unknown_tool", None]
    assert (solved.verdict.passed, idle.verdict.passed) == (True, False)
