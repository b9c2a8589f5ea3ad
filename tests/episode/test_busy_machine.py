"""A busy or standing machine runs out no time-out, and an agent gains nothing by that."""

import asyncio
import collections
import contextlib
import ctypes
import itertools
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from orchestrator._episode.verify import machine_load, reruns
from orchestrator._episode.verify.machine_load import Reading, read_load, was_busy
from orchestrator._importers.harbor.importer import import_tasks
from orchestrator._packs.pack import Pack
from orchestrator._sandbox.channel import ChannelClosed, WorldFailure
from orchestrator._sandbox.shell import ChannelShell, Command, CommandResult
from orchestrator._stalls.own_time import own_time
from tests.support.engine import api, docker_runtime
from tests.support.harbor import write_task
from tests.support.playing import run_all
from tests.support.shell_packs import bash, outcome, repair_task, write, write_shell_pack

SECONDS = 3
"""A limit that a shell's built-in commands keep even on a loaded machine."""


class Numbering:
    """Tells each of an episode's containers which it is, in $RUN. The agent's is 0."""

    def __init__(self, runtime):
        self._runtime = runtime
        self._launched = collections.Counter()
        self.require_images = runtime.require_images

    def launch_with_shell(self, sandbox):
        number = self._launched[asyncio.current_task()]
        self._launched[asyncio.current_task()] += 1
        env = {**sandbox.env, "RUN": str(number)}
        return self._runtime.launch_with_shell(sandbox.model_copy(update={"env": env}))

    def close(self): ...


def played(pack, plays, *, busy):
    """The load is really read, but whether it counts as busy is not left to this machine."""
    with docker_runtime(pack) as (runtime, _), pytest.MonkeyPatch.context() as patch:
        patch.setattr(machine_load, "_BUSY_BELOW_IDLE_SHARE", 10 if busy else -10)
        patch.setattr(machine_load, "_BUSY_FROM_OTHERS_SHARE", -10)
        runners = run_all(pack, [(*play, 0) for play in plays.values()], Numbering(runtime))
    return dict(zip(plays, runners, strict=True))


def seen(runner):
    return [(o.stdout.strip(), o.timed_out, o.run_again) for o in runner.evidence.observations]


CHECKS = [{"name": name, "run": f". ./{name}", "stdout": "ok"} for name in "abc"]
OK, SLOW_ONCE = "echo ok", "[ $RUN = 1 ] && sleep 60; echo ok"
PASSED, PASSED_AGAIN = ("ok", False, False), ("ok", False, True)
HIDDEN = {
    "slow once": (
        ["touch left; echo ok", SLOW_ONCE, "[ -e left ] && echo ok"],
        [PASSED, PASSED_AGAIN, PASSED],
    ),
    "flaky before it": (
        ["[ $RUN = 1 ] && echo wrong || echo ok", SLOW_ONCE, OK],
        [("wrong", False, False), PASSED_AGAIN, PASSED],
    ),
    "endless": (["echo $RUN; sleep 60", OK, OK], [("2", True, True)]),
    "hangs sooner": (
        ["[ $RUN = 2 ] && sleep 60; echo ok", SLOW_ONCE, OK],
        [PASSED, PASSED_AGAIN, PASSED],
    ),
    "wrecks sooner": (
        ["[ $RUN = 2 ] && echo wreck || echo ok", SLOW_ONCE, OK],
        [PASSED, ("", True, False)],
    ),
    "wrecks its second run": (
        ["[ $RUN = 1 ] && sleep 60; echo wreck", OK, OK],
        [("", True, True)],
    ),
    "killed": (["[ $RUN = 1 ] && kill -KILL $$; echo ok", OK, OK], [("", True, False)]),
}


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    tasks = [repair_task(tests={"checks": CHECKS, "seconds": SECONDS})]
    return Pack(write_shell_pack(tmp_path_factory.mktemp("pack"), tasks))


def writing(scripts):
    return "repair", [write(*file) for file in zip("abc", scripts, strict=True)]


@pytest.fixture(scope="module")
def hidden(pack):
    run = ChannelShell.run

    async def wreckable(shell, command):
        # Really using up the memory can take longer than the limit.
        ran = await run(shell, command)
        if ran.stdout == b"wreck\n":
            raise WorldFailure("run: MemoryError:")
        return ran

    plays = {case: writing(scripts) for case, (scripts, _) in HIDDEN.items()}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ChannelShell, "run", wreckable)
        return played(pack, plays, busy=True)


@pytest.mark.parametrize("case", HIDDEN)
def test_only_a_check_that_ran_out_of_time_has_a_second_chance(hidden, case):
    assert seen(hidden[case]) == HIDDEN[case][1]
    assert outcome(hidden[case]) == ("final_answer", case in ("slow once", "hangs sooner"))


def test_a_check_that_hangs_now_and_then_has_no_second_chance_on_a_quiet_machine(pack):
    [runner] = played(pack, {"flaky": writing([SLOW_ONCE, OK, OK])}, busy=False).values()
    assert seen(runner) == [("", True, False)]
    assert outcome(runner) == ("final_answer", False)


REWARD = "echo 1 > /logs/verifier/reward.txt"
SLOW_AT_FIRST = f"[ -e ran ] || {{ touch ran; sleep 60; }}; {REWARD}"


@pytest.fixture(scope="module")
def harbor(tmp_path_factory):
    root = tmp_path_factory.mktemp("harbor")
    shared = f"[verifier]\ntimeout_sec = {SECONDS}\n"
    separate = f'artifacts = ["work.sh"]\n{shared}environment_mode = "separate"\n'
    for name, toml in {"shared": shared, "separate": separate}.items():
        write_task(root / "source" / name, toml, {"tests/test.sh": "cd /app; . ./work.sh"})
    # The mention of localhost keeps the agent's processes.
    write_task(root / "source/live", shared, {"tests/test.sh": "cd /app; . ./work.sh; : localhost"})
    assert not import_tasks(root / "source", root / "pack").refused
    return Pack(root / "pack")


def writing_work(script):
    return bash(f"cat > work.sh <<'END'\n{script}\nEND")


def rewards(pack, task, *scripts):
    """(passed, run again) for each."""
    plays = {text: (task, [writing_work(text)]) for text in scripts}
    return [
        (outcome(runner)[1], runner.evidence.observations[0].run_again)
        for runner in played(pack, plays, busy=True).values()
    ]


def test_a_separate_script_is_run_again_in_a_fresh_container(harbor):
    slow_once = f"[ $RUN = 1 ] && sleep 60; {REWARD}"
    assert rewards(harbor, "separate", slow_once, SLOW_AT_FIRST) == [(True, True), (False, True)]


def test_a_shared_script_is_run_again_on_what_its_first_run_left(harbor):
    """Starved work cannot be told from slow work that keeps its progress, so both pass."""
    endless = f"{REWARD}; sleep 60"
    found = rewards(harbor, "shared", SLOW_AT_FIRST, endless, "rm /bin/sh; sleep 60")
    assert found == [(True, True), (False, True), (False, False)]


def test_kept_processes_stand_still_while_a_rerun_waits_for_its_turn(harbor, monkeypatch):
    @contextlib.asynccontextmanager
    async def long_queue():
        await asyncio.sleep(2)
        async with reruns.turn_to_rerun():
            yield

    monkeypatch.setattr("orchestrator._episode.verify.reward_script.turn_to_rerun", long_queue)
    ticks = "while :; do read -r now _ </proc/uptime; echo $now >>ticks; sleep 0.05; done"
    script = "[ -e ran ] || { touch ran; sleep 60; }; sleep 0.2; cat ticks"
    steps = [bash(f"echo '{script}' >work.sh; setsid sh -c '{ticks}' >/dev/null 2>&1 &")]
    [runner] = played(harbor, {"live": ("live", steps)}, busy=True).values()
    times = [float(line) for line in runner.evidence.observations[0].stdout.split()]
    assert max(later - now for now, later in itertools.pairwise(times)) > 1.9


def test_a_script_is_not_run_again_on_a_quiet_machine(harbor):
    plays = {task: (task, [writing_work(SLOW_AT_FIRST)]) for task in ("shared", "separate")}
    for runner in played(harbor, plays, busy=False).values():
        assert seen(runner) == [("", True, False)]
        assert outcome(runner) == ("final_answer", False)


class Answering:
    """A shell whose every command prints this, or raises it."""

    def __init__(self, answer):
        self._answer = answer

    async def run(self, _):
        if isinstance(self._answer, Exception):
            raise self._answer
        return CommandResult(0, False, self._answer, b"")


# Each after 100 seconds of the processors' time: user, nice, system, idle, disk, two more, stolen.
LOADS = {
    "mostly idle": (b"cpu 3000 0 0 7000 0 0 0 0 0 0\n0", False),
    "others at work": (b"cpu 7000 0 0 3000 0 0 0 0 0 0\n0", True),
    "a slow disk": (b"cpu 0 0 0 3000 7000 0 0 0 0 0\n0", True),
    "other virtual machines": (b"cpu 0 0 0 3000 0 0 0 7000 0 0\n0", True),
    "its own work": (b"cpu 10000 0 0 0 0 0 0 0 0 0\n90000000000", False),
    "its own and others'": (b"cpu 10000 0 0 0 0 0 0 0 0 0\n50000000000", True),
    "counters that never move": (b"cpu 0 0 0 0 0 0 0 0 0 0\n0", True),
    "silenced": (b"", False),
    "garbled": (b"cpu 1 2 3 " + b"9" * 400 + b"\n0", False),
    "wrecked": (ChannelClosed("gone"), False),
}


@pytest.mark.parametrize("case", LOADS)
def test_only_the_work_of_others_makes_a_machine_busy(case):
    answer, busy = LOADS[case]
    assert asyncio.run(was_busy(Answering(answer), Reading(0, 0, 0))) is busy


def test_a_machine_that_hides_its_load_may_have_been_busy():
    async def judged(shell):
        return await was_busy(shell, await read_load(shell))

    assert asyncio.run(judged(Answering(b"\n0")))


def in_a_container(pack, work, **limits):
    async def play(runtime):
        sandbox = pack.sandbox(pack.tasks(0)["repair"]).model_copy(update=limits)
        async with runtime.launch_with_shell(sandbox) as container:
            return await work(container)

    with docker_runtime(pack) as (runtime, _):
        return asyncio.run(play(runtime))


def burning(seconds):
    return f"import time\nwhile time.process_time() < {seconds}: pass"


def test_a_container_reads_its_own_share_of_the_load(pack):
    async def work(container):
        before = await read_load(container.shell)
        await container.shell.run(Command(["python3", "-c", burning(0.5)]))
        return (await read_load(container.shell)).own - before.own

    # Starting programs takes some more, and more so on a loaded machine.
    assert 0.45 < in_a_container(pack, work) < 3


async def stalled(work, stall):
    running = asyncio.ensure_future(work)
    await asyncio.sleep(0)
    stall()
    return await running


STEPS = ["sh", "-c", "for n in 1 2 3 4 5; do sleep 0.1; done"]


def test_a_stall_times_out_no_command_and_no_channel(pack):
    async def work(container):
        await container.shell.run(Command(["true"]))

        def freeze():
            api().pause(container.name)
            time.sleep(SECONDS + 0.2)
            api().unpause(container.name)

        both = [
            asyncio.ensure_future(container.shell.run(Command(STEPS, seconds=SECONDS))),
            asyncio.ensure_future(container.channel.request("cancel", deadline=SECONDS, name=-1)),
        ]
        ran, _ = await stalled(asyncio.gather(*both), freeze)
        return ran.timed_out

    assert not in_a_container(pack, work)


def test_a_blocked_loop_neither_stretches_nor_shortens_a_limit_in_the_engine(pack):
    async def work(container):
        def run(script):
            return container.engine_shell.run(Command(["sh", "-c", script], seconds=SECONDS))

        # More output than the sockets hold, so it has to be read while the loop is blocked.
        both = asyncio.gather(run("head -c 5000000 /dev/zero"), run(f"sleep {SECONDS + 4}"))
        await asyncio.sleep(0)
        time.sleep(SECONDS)
        while not both.done():
            time.sleep(0.3)
            await asyncio.sleep(0)
        return [ran.timed_out for ran in both.result()]

    assert in_a_container(pack, work) == [False, True]


def test_code_that_keeps_the_interpreter_lock_times_out_no_command_in_the_engine(pack):
    async def work(container):
        def run(script):
            command = Command(["sh", "-c", script], seconds=SECONDS)
            return asyncio.ensure_future(container.engine_shell.run(command))

        begun = run("touch begun; sleep 0.5")
        await container.shell.run(Command(["sh", "-c", "until [ -e begun ]; do sleep 0.02; done"]))
        beginning = run("sleep 0.2")
        await asyncio.sleep(0)
        ctypes.PyDLL(None).usleep(int((SECONDS + 0.2) * 1e6))
        return (await begun).timed_out, (await beginning).timed_out

    assert in_a_container(pack, work) == (False, False)


STOPPED = """
import asyncio, os, signal, sys
from orchestrator._packs.pack import Pack
from orchestrator._sandbox.shell import Command
from tests.episode.test_busy_machine import SECONDS, in_a_container

async def work(container):
    def shell(script):
        return Command(["sh", "-c", script], seconds=SECONDS)

    waits = "until [ -e {} ]; do sleep 0.02; done".format
    running = asyncio.create_task(container.engine_shell.run(shell(f"touch a; {waits('b')}")))
    await container.shell.run(shell(waits("a")))
    await asyncio.sleep(0.1)
    os.kill(os.getpid(), signal.SIGSTOP)
    await asyncio.sleep(0.3)
    await container.shell.run(shell("touch b"))
    return await running

print(in_a_container(Pack(sys.argv[1]), work).timed_out)
"""


def test_a_stop_of_the_process_times_out_no_command_in_the_engine(pack):
    command, root = [sys.executable, "-c", STOPPED, pack.root], Path(__file__).parents[2]
    with subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, text=True) as child:
        os.waitpid(child.pid, os.WUNTRACED)
        time.sleep(SECONDS)
        os.kill(child.pid, signal.SIGCONT)
        assert child.stdout.read().strip() == "False"


def test_a_cancelled_command_in_the_engine_is_ended(pack):
    async def work(container):
        script = "echo $$ >pid; exec sleep 60"
        running = asyncio.create_task(container.engine_shell.run(Command(["sh", "-c", script])))
        await container.shell.run(Command(["sh", "-c", "until [ -s pid ]; do sleep 0.02; done"]))
        running.cancel()
        await asyncio.wait([running])
        found = await container.shell.run(Command(["sh", "-c", "test -e /proc/$(cat pid)"]))
        return running.cancelled(), found.exit_code

    assert in_a_container(pack, work) == (True, 1)


@pytest.mark.slow
def test_a_command_that_starves_its_container_wins_no_time(pack):
    script = """
    for n in $(seq 120); do
      read -r now _ </proc/uptime; echo $now
      while :; do :; done &
    done
    while read -r now _ </proc/uptime; do echo $now; done
    """

    async def work(container):
        async with own_time() as clock:
            began = time.monotonic()
            ran = await container.shell.run(Command(["sh", "-c", script], seconds=10))
            return ran, clock.stopwatch.now() / (time.monotonic() - began)

    ran, charged_share = in_a_container(pack, work, cpus=0.05)
    first, *_, last = map(float, ran.stdout.split())
    assert ran.timed_out
    assert last - first < 15
    assert charged_share == pytest.approx(1, abs=0.05)


@pytest.mark.slow
@pytest.mark.skipif(os.cpu_count() > 8, reason="It takes five containers for each processor.")
def test_right_code_passes_though_a_burst_of_real_load_runs_out_its_time(tmp_path):
    check = {"name": "sum", "run": f"python3 -c '{burning(2)}'; echo ok", "stdout": "ok"}
    task = repair_task(tests={"checks": [check], "seconds": 6})
    pack = Pack(write_shell_pack(tmp_path, [task]))
    hog = Command(["sh", "-c", "while :; do :; done"], seconds=None)

    class Crowding:
        """Fills the machine with other containers for as long as the first verifier lives."""

        def __init__(self, runtime):
            self._runtime, self._launched = runtime, 0
            self.require_images = runtime.require_images

        @contextlib.asynccontextmanager
        async def launch_with_shell(self, sandbox):
            self._launched += 1
            async with contextlib.AsyncExitStack() as stack:
                crowd = []
                for _ in range(5 * os.cpu_count() * (self._launched == 2)):
                    crowd.append(
                        await stack.enter_async_context(self._runtime.launch_with_shell(sandbox))
                    )
                container = await stack.enter_async_context(
                    self._runtime.launch_with_shell(sandbox)
                )
                for other in crowd:
                    stack.callback(asyncio.create_task(other.shell.run(hog)).cancel)
                yield container

        def close(self): ...

    with docker_runtime(pack) as (runtime, _):
        [runner] = run_all(pack, [("repair", [], 0)], Crowding(runtime))
    assert seen(runner) == [PASSED_AGAIN]
    assert outcome(runner) == ("final_answer", True)
