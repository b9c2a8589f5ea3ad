"""Whose memory ran out: the container's, or its host's.

No test makes the host short. The engine is made to claim cgroup v2, and a file in /tmp stands in
for the kernel's counts, so that these run under either version of cgroups.
"""

import asyncio

import docker
import pytest

from orchestrator._episode.episode import open_episode
from orchestrator._episode.stops import Fault
from orchestrator._episode.verify.hidden_tests import verified
from orchestrator._packs.pack import Pack
from orchestrator._sandbox.docker import host_memory
from orchestrator._sandbox.shell import Command
from tests.support.cli import wait_for
from tests.support.engine import api, docker_runtime
from tests.support.packs import write_pack
from tests.support.playing import run_all
from tests.support.provider import WITHOUT_PYTHON
from tests.support.shell_packs import (
    FIX,
    TAKE_MEMORY_FOR_GOOD,
    bash,
    outcome,
    outputs,
    python,
    repair_task,
    runners_of,
    write_shell_pack,
)
from tests.support.task_services import FILES, STORE, ask, store_task

SMALL = {"memory_mb": 96, "disk_mb": 8}
LOOSE = {"memory_mb": 96, "profile": "loose", "workdir": "/app"}
DIE = {"tool": "die"}

WORLD = """
import os
from orchestrator.world import State, World

world = World()
"""
TOOLS = '''
@world.tool
def die(state: State) -> None:
    """End as the kernel would end it."""
    os.kill(os.getpid(), 9)


@world.tool
def hog(state: State) -> None:
    """Take 200 MB, which no limit on the process itself prevents."""
    import mmap
    # Filled by the kernel: Python would crawl at the limit, reading its own code back in.
    block = mmap.mmap(-1, 200 * 2**20, flags=mmap.MAP_SHARED | mmap.MAP_POPULATE)
    for page in range(0, len(block), 4096):
        block[page] = 1
'''


@pytest.fixture(autouse=True)
def engine_info(monkeypatch):
    info = {**api().info(), "CgroupVersion": "2", "DefaultRuntime": "runc"}
    monkeypatch.setattr(docker.APIClient, "info", lambda _: info)
    return info


@pytest.fixture
def stand_in(monkeypatch):
    monkeypatch.setattr(host_memory, "EVENTS_FILE", "/tmp/events")


def counts(*, full=0, oom=0, oom_kill=0):
    """A command that writes them as Linux does."""
    text = f"low 0\nhigh 0\nmax {full}\noom {oom}\noom_kill {oom_kill}\noom_group_kill 0\n"
    return f"printf '{text}' >/tmp/events"


BY_THE_HOST = bash(counts(oom_kill=1))


def played(folder, cases, files=None, sandbox=SMALL):
    write_shell_pack(folder, [repair_task()], files, sandbox=sandbox)
    return runners_of(folder, cases)


def assert_the_hosts(runner):
    assert (runner.ending.stop, runner.verdict) == ("internal_fault", None)
    assert "host ran out of memory" in runner.ending.detail


def test_the_counts_say_why_a_world_was_killed(tmp_path, stand_in):
    cases = {
        "by the host": [BY_THE_HOST, DIE],
        "with a full page cache": [bash(counts(full=36, oom_kill=1)), DIE],
        "at its limit, with no event": [bash(counts(full=36, oom=1, oom_kill=1)), DIE],
        "by somebody": [bash(counts()), DIE],
        "by somebody, with no counts": [DIE],
    }
    runners = played(tmp_path, cases, {"world.py": WORLD + TOOLS})
    assert_the_hosts(runners["by the host"])
    assert_the_hosts(runners["with a full page cache"])
    assert outcome(runners["at its limit, with no event"]) == ("container_exhausted", False)
    assert runners["by somebody"].ending.stop == "container_lost"
    assert runners["by somebody, with no counts"].ending.stop == "container_lost"


@pytest.mark.parametrize("sandbox", [SMALL, LOOSE], ids=["strict", "loose"])
def test_the_counts_say_why_a_command_was_killed(tmp_path, stand_in, sandbox):
    cases = {
        "by the host": [BY_THE_HOST],
        "by the host, in an episode that would pass": [BY_THE_HOST, FIX],
        "by the host, before it reached its limit": [
            bash(f"{counts(oom_kill=1)}; kill -KILL $$"),
            bash(counts(full=36, oom=1, oom_kill=2)),
        ],
        "at its limit": [bash(counts(full=36, oom=1, oom_kill=1))],
        "by itself": [bash(counts()), bash("kill -KILL $$")],
        "with no counts": [bash("kill -KILL $$")],
    }
    for name, runner in played(tmp_path, cases, sandbox=sandbox).items():
        if name.startswith("by the host"):
            assert_the_hosts(runner)
        else:
            assert outcome(runner) == ("final_answer", False)


@pytest.mark.slow
@pytest.mark.parametrize("times_at_limit", [0, 1])
def test_without_python_the_engine_must_confirm_the_counts(
    tmp_path, stand_in, monkeypatch, times_at_limit
):
    stats = {"memory_stats": {"usage": 4096, "failcnt": times_at_limit}}
    monkeypatch.setattr(docker.APIClient, "stats", lambda *_, **__: stats)
    sandbox = {**LOOSE, "dockerfile": "image/Dockerfile"}
    cases = {"killed": [BY_THE_HOST, bash("tail /dev/zero")], "only claims it": [BY_THE_HOST]}
    runners = played(tmp_path, cases, {"image/Dockerfile": WITHOUT_PYTHON}, sandbox)
    assert outcome(runners["only claims it"]) == ("final_answer", False)
    if times_at_limit:
        assert outcome(runners["killed"]) == ("final_answer", False)
    else:
        assert_the_hosts(runners["killed"])


def test_a_hidden_test_that_the_host_killed_is_a_fault_for_whoever_verifies(tmp_path, stand_in):
    check = {"name": "big", "run": f"{counts(oom_kill=1)}; kill -KILL $$", "stdout": "done"}
    write_shell_pack(tmp_path, [repair_task(tests={"checks": [check]})])
    runner = runners_of(tmp_path, {"only": [FIX]})["only"]
    assert_the_hosts(runner)
    with docker_runtime(runner.pack) as (runtime, _), pytest.raises(Fault, match="host ran out"):
        asyncio.run(verified(runtime, runner.pack, runner.task, runner.evidence))


@pytest.mark.parametrize("other", [{"CgroupVersion": "1"}, {"DefaultRuntime": "crun"}])
def test_counts_that_may_mean_something_else_excuse_nobody(tmp_path, stand_in, engine_info, other):
    engine_info.update(other)
    runner = played(tmp_path, {"only": [BY_THE_HOST]})["only"]
    assert outcome(runner) == ("final_answer", False)


@pytest.mark.slow
@pytest.mark.parametrize("times_at_limit", [0, 1])
def test_the_engine_says_why_a_process_of_a_service_was_killed(
    tmp_path, monkeypatch, times_at_limit
):
    stats = {"memory_stats": {"usage": 4096, "failcnt": times_at_limit}}
    monkeypatch.setattr(docker.APIClient, "stats", lambda *_, **__: stats)
    task = store_task(services={"store": {**STORE, "memory_mb": 64}})
    cases = {"killed": [ask("store", "os.system('tail /dev/zero')")], "left alone": []}
    runners = runners_of(write_shell_pack(tmp_path, [task], FILES), cases)
    assert outcome(runners["left alone"]) == ("final_answer", False)
    if times_at_limit:
        assert outcome(runners["killed"]) == ("final_answer", False)
    else:
        assert_the_hosts(runners["killed"])


def test_an_agent_that_reaches_its_own_limit_is_scored(tmp_path):
    cases = {
        "a command": [python("b'x' * (200 * 2**20)")],
        "the world": [FIX, *[python(TAKE_MEMORY_FOR_GOOD)] * 3],
    }
    runners = played(tmp_path, cases)
    assert outcome(runners["a command"]) == ("final_answer", False)
    assert runners["a command"].evidence.trace[0].result["exit_code"] == 137
    assert outcome(runners["the world"]) == ("container_exhausted", False)


def test_an_agent_with_tools_alone_that_reaches_its_own_limit_is_scored(tmp_path):
    # Under cgroup v1 this also shows that missing counts excuse nobody.
    pack = Pack(write_pack(tmp_path, more_tools=TOOLS, sandbox={"memory_mb": 64}))
    with docker_runtime(pack) as (runtime, _):
        [runner] = run_all(pack, [("pay", [{"tool": "hog"}], 0)], runtime)
    assert outcome(runner) == ("container_exhausted", False)


def test_a_watcher_that_dies_with_a_lone_world_was_killed_by_the_host(tmp_path, monkeypatch):
    # The kill is real, and the pause lets the engine report it before the cgroup goes.
    monkeypatch.setattr(host_memory, "_WATCHER", 'shift; "$@"; sleep 1; exit 137')
    pack = Pack(write_pack(tmp_path, more_tools=TOOLS, sandbox={"memory_mb": 64}))
    with docker_runtime(pack) as (runtime, _):
        [runner] = run_all(pack, [("pay", [{"tool": "hog"}], 0)], runtime)
    assert_the_hosts(runner)


def test_an_agent_cannot_act_the_part_of_the_host(tmp_path):
    refused = [
        f"echo 'oom_kill 1' >{host_memory.EVENTS_FILE}",
        *(f"kill -{name} {pid}" for name in ("KILL", "STOP", "TERM") for pid in (1, "$PPID")),
        *(f"echo 1000 >/proc/{pid}/oom_score_adj" for pid in (1, "$PPID")),
        "echo >/proc/1/fd/1",
    ]
    mimicry = ["kill -KILL -1", "kill -KILL 0", f"exit {host_memory.KILLED_BY_HOST}"]
    steps = [bash(command) for command in ("cat /proc/1/comm", *refused, *mimicry)]
    runner = played(tmp_path, {"only": steps})["only"]
    assert outcome(runner) == ("final_answer", False)
    assert outputs(runner)[0] == "sh"
    exit_codes = [line.result["exit_code"] for line in runner.evidence.trace[1:]]
    assert exit_codes[: len(refused)] == [1] * len(refused)


@pytest.mark.parametrize(("sandbox", "var_tmp"), [(LOOSE, False), (SMALL, True)])
def test_where_a_command_may_be_root_it_still_cannot_kill_the_world(tmp_path, sandbox, var_tmp):
    async def exit_codes(runtime):
        async with runtime.launch_with_shell(pack.file.sandbox) as container:
            scripts = ("kill -KILL $PPID", "true")
            commands = [Command(["sh", "-c", script], user="0") for script in scripts]
            return [(await container.shell.run(command)).exit_code for command in commands]

    pack = Pack(write_shell_pack(tmp_path, [repair_task()], sandbox=sandbox))
    with docker_runtime(pack, var_tmp=var_tmp) as (runtime, _):
        assert asyncio.run(exit_codes(runtime)) == [0, 0]


def test_the_watcher_reaps_orphans_and_the_seal_ends_the_agents_processes(tmp_path):
    async def play(runtime):
        async with open_episode(runtime, pack, "repair", 0) as episode:
            orphans = "for _ in $(seq 40); do (true &); sleep 0.01; done"
            line = await episode.call("bash", {"command": f"{orphans}; setsid sleep 300 &"})
            assert (line.result["exit_code"], line.result["output"]) == (0, "")
            name = episode.workspace.container.name
            wait_for(lambda: "sleep 300" in str(api().top(name)))
            await episode.freeze()
            await episode.workspace.container.resume()
            wait_for(lambda: "sleep 300" not in str(api().top(name)))

    pack = Pack(write_shell_pack(tmp_path, [repair_task()], sandbox={"processes": 24}))
    with docker_runtime(pack) as (runtime, _):
        asyncio.run(play(runtime))
