"""Whose memory ran out: the container's, or its host's.

No test makes the host short. The kills are real, and stand-ins give the counts as Linux 6.12 and
Docker 26.1 give them on cgroup v2, so that these run under either version of cgroups.
"""

import asyncio

import docker
import pytest

from orchestrator._episode.episode import open_episode
from orchestrator._packs.pack import Pack
from orchestrator._sandbox.docker import host_memory
from tests.support.cli import wait_for
from tests.support.engine import api, docker_runtime
from tests.support.packs import write_pack
from tests.support.playing import run_all
from tests.support.shell_packs import (
    FIX,
    bash,
    outcome,
    outputs,
    python,
    repair_task,
    runners_of,
    write,
    write_shell_pack,
)

EVENTS = "low 0\nhigh 0\nmax {max}\noom {oom}\noom_kill {oom_kill}\noom_group_kill 0\n"
BELOW_LIMIT = {"usage": 5_300_000, "stats": {"anon": 4_900_000}, "limit": 100_663_296}
AT_LIMIT = {**BELOW_LIMIT, "failcnt": 1}
SMALL = {"memory_mb": 96, "disk_mb": 8}
GREEDY = "print(len(b'x' * (200 * 2**20)))"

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
    block = mmap.mmap(-1, 200 * 2**20)
    for page in range(0, len(block), 4096):
        block[page] = 1
'''


@pytest.fixture(autouse=True)
def cgroup_v2(monkeypatch):
    info = {**api().info(), "CgroupVersion": "2", "DefaultRuntime": "runc"}
    monkeypatch.setattr(docker.APIClient, "info", lambda _: info)
    monkeypatch.setattr(host_memory, "EVENTS_FILE", "/tmp/events")
    engine_says(monkeypatch, AT_LIMIT)
    return info


def engine_says(monkeypatch, *readings):
    """The last reading is repeated."""
    left = list(readings)

    def stats(*_, **__):
        reading = left[0]
        left[:] = left[1:] or left
        return {"memory_stats": reading}

    monkeypatch.setattr(docker.APIClient, "stats", stats)


def played(folder, steps, tests=None, files=None, sandbox=SMALL):
    write_shell_pack(folder, [repair_task(tests=tests)], files, sandbox=sandbox)
    return runners_of(folder, {"only": steps})["only"]


def assert_the_hosts(runner):
    assert (runner.ending.stop, runner.verdict) == ("internal_fault", None)
    assert "host ran out of memory" in runner.ending.detail


def test_the_counts_say_why_a_world_was_killed(tmp_path):
    def killed_with(**counts):
        return [write("/tmp/events", EVENTS.format(**counts)), {"tool": "die"}]

    write_shell_pack(tmp_path, [repair_task()], {"world.py": WORLD + TOOLS}, sandbox=SMALL)
    runners = runners_of(
        tmp_path,
        {
            "by the host": killed_with(max=0, oom=0, oom_kill=1),
            "with a full page cache": killed_with(max=36, oom=0, oom_kill=1),
            "at its limit, with no event": killed_with(max=36, oom=1, oom_kill=1),
            "by somebody": killed_with(max=0, oom=0, oom_kill=0),
            "at its limit, with no counts": [{"tool": "hog"}],
        },
    )
    assert_the_hosts(runners["by the host"])
    assert_the_hosts(runners["with a full page cache"])
    assert outcome(runners["at its limit, with no event"]) == ("container_exhausted", False)
    assert outcome(runners["at its limit, with no counts"]) == ("container_exhausted", False)
    assert runners["by somebody"].ending.stop == "container_lost"


def test_an_agent_with_tools_alone_that_reaches_the_limit_is_scored(tmp_path):
    pack = Pack(write_pack(tmp_path, more_tools=TOOLS, sandbox={"memory_mb": 64}))
    with docker_runtime(pack) as (runtime, _):
        [runner] = run_all(pack, [("pay", [{"tool": "hog"}], 0)], runtime)
    assert outcome(runner) == ("container_exhausted", False)


def test_a_watcher_that_dies_with_a_lone_world_was_killed_by_the_host(tmp_path, monkeypatch):
    monkeypatch.setattr(host_memory, "_WATCHER", 'shift; exec "$@"')  # One kill ends both.
    pack = Pack(write_pack(tmp_path, more_tools=TOOLS, sandbox={"memory_mb": 64}))
    engine_says(monkeypatch, {})
    with docker_runtime(pack) as (runtime, _):
        [runner] = run_all(pack, [("pay", [{"tool": "hog"}], 0)], runtime)
    assert_the_hosts(runner)


@pytest.mark.parametrize("sandbox", [SMALL, {"memory_mb": 96, "profile": "loose", "workdir": "/a"}])
def test_a_command_that_the_host_killed_spoils_the_episode(tmp_path, monkeypatch, sandbox):
    engine_says(monkeypatch, BELOW_LIMIT)
    assert_the_hosts(played(tmp_path, [python(GREEDY), bash("sleep 1")], sandbox=sandbox))


def test_a_hidden_test_that_the_host_killed_is_no_failure(tmp_path, monkeypatch):
    engine_says(monkeypatch, BELOW_LIMIT)
    check = {"name": "big", "run": f'python3 -c "{GREEDY}"; sleep 1', "stdout": "209715200"}
    assert_the_hosts(played(tmp_path, [FIX], {"checks": [check]}))


@pytest.mark.parametrize(
    "readings",
    [[AT_LIMIT], [{}], [BELOW_LIMIT, {}], [{"usage": 5_300_000, "limit": 100_663_296}]],
    ids=["at its limit", "gone", "going", "an engine with no counts"],
)
def test_a_killed_command_is_the_agents_unless_the_counts_clear_it(tmp_path, monkeypatch, readings):
    engine_says(monkeypatch, *readings)
    runner = played(tmp_path, [python(GREEDY), bash("sleep 0.5")])
    assert outcome(runner) == ("final_answer", False)
    assert runner.evidence.trace[0].result["exit_code"] == 137


@pytest.mark.parametrize("other", [{"CgroupVersion": "1"}, {"DefaultRuntime": "kata"}])
def test_counts_that_mean_something_else_excuse_nobody(tmp_path, monkeypatch, cgroup_v2, other):
    cgroup_v2.update(other)
    engine_says(monkeypatch, BELOW_LIMIT)
    runner = played(tmp_path, [python(GREEDY), bash("sleep 0.5")])
    assert outcome(runner) == ("final_answer", False)


def test_an_agent_cannot_act_the_part_of_the_host(tmp_path, monkeypatch):
    engine_says(monkeypatch, BELOW_LIMIT)
    runner = played(
        tmp_path,
        [
            bash("cat /proc/1/comm"),
            bash("echo 'oom_kill 1' >/sys/fs/cgroup/memory.events"),
            bash("kill -KILL 1"),
            bash("kill -KILL $PPID"),
            bash("echo >/proc/1/fd/1"),
            bash("kill -KILL $$"),
            bash(f"echo Out of memory: Killed process >&2; exit {host_memory.KILLED_BY_HOST}"),
        ],
    )
    assert outcome(runner) == ("final_answer", False)
    assert outputs(runner)[0] == "sh"
    assert [line.result["exit_code"] for line in runner.evidence.trace[1:]] == [
        1,
        1,
        1,
        1,
        137,
        201,
    ]


def test_the_seal_ends_the_agents_processes_under_the_watcher_too(tmp_path):
    async def play(runtime):
        async with open_episode(runtime, pack, "repair", 0) as episode:
            await episode.call("bash", {"command": "setsid sleep 300 &"})
            name = episode.workspace.container.name
            wait_for(lambda: "sleep 300" in str(api().top(name)))
            await episode.freeze()
            await episode.workspace.container.resume()
            wait_for(lambda: "sleep 300" not in str(api().top(name)))

    pack = Pack(write_shell_pack(tmp_path, [repair_task()]))
    with docker_runtime(pack) as (runtime, _):
        asyncio.run(play(runtime))
