"""A busy or standing machine runs out no time-out, and an agent gains nothing by that."""

import asyncio
import collections
import contextlib
import os
import time

import pytest

from orchestrator._episode.verify import machine_load
from orchestrator._episode.verify.machine_load import Reading, read_load, was_busy
from orchestrator._importers.harbor.importer import import_tasks
from orchestrator._packs.pack import Pack
from orchestrator._sandbox.channel import ChannelClosed
from orchestrator._sandbox.shell import Command, CommandResult
from orchestrator._stalls.own_time import own_time
from tests.support.engine import api, docker_runtime
from tests.support.harbor import write_task
from tests.support.playing import run_all
from tests.support.shell_packs import bash, outcome, repair_task, write, write_shell_pack


class Numbering:
    """Tells each of an episode's containers which it is, in $RUN. The agent's is 0."""

    def __init__(self, runtime):
        self._runtime = runtime
        self._launched = collections.Counter()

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
TAKE_MEMORY = "held = [bytearray(2**24) for _ in range(1000)]"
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
        [PASSED, ("", True, True)],
    ),
    "wrecks its second run": (
        [f"[ $RUN = 1 ] && sleep 60; exec python3 -c '{TAKE_MEMORY}'", OK, OK],
        [("", True, True)],
    ),
    "killed": (["[ $RUN = 1 ] && kill -KILL $$; echo ok", OK, OK], [("", True, False)]),
}


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    tasks = [repair_task(tests={"checks": CHECKS, "seconds": 1})]
    return Pack(write_shell_pack(tmp_path_factory.mktemp("pack"), tasks))


def writing(scripts):
    return "repair", [write(*file) for file in zip("abc", scripts, strict=True)]


@pytest.fixture(scope="module")
def hidden(pack):
    plays = {case: writing(scripts) for case, (scripts, _) in HIDDEN.items()}
    return played(pack, plays, busy=True)


@pytest.mark.parametrize("case", HIDDEN)
def test_only_a_check_that_ran_out_of_time_has_a_second_chance(hidden, case):
    assert seen(hidden[case]) == HIDDEN[case][1]
    assert outcome(hidden[case]) == ("final_answer", case == "slow once")


def test_a_check_that_hangs_now_and_then_has_no_second_chance_on_a_quiet_machine(pack):
    [runner] = played(pack, {"flaky": writing([SLOW_ONCE, OK, OK])}, busy=False).values()
    assert seen(runner) == [("", True, False)]
    assert outcome(runner) == ("final_answer", False)


REWARD = "echo 1 > /logs/verifier/reward.txt"
SLOW_AT_FIRST = f"[ -e ran ] || {{ touch ran; sleep 60; }}; {REWARD}"


@pytest.fixture(scope="module")
def harbor(tmp_path_factory):
    root = tmp_path_factory.mktemp("harbor")
    shared = "[verifier]\ntimeout_sec = 1\n"
    separate = f'artifacts = ["work.sh"]\n{shared}environment_mode = "separate"\n'
    for name, toml in {"shared": shared, "separate": separate}.items():
        write_task(root / "source" / name, toml, {"tests/test.sh": "cd /app; . ./work.sh"})
    assert not import_tasks(root / "source", root / "pack").refused
    return Pack(root / "pack")


def rewards(pack, task, *scripts, busy=True):
    """(passed, run again) for each."""
    plays = {text: (task, [bash(f"cat > work.sh <<'END'\n{text}\nEND")]) for text in scripts}
    return [
        (outcome(runner)[1], runner.evidence.observations[0].run_again)
        for runner in played(pack, plays, busy=busy).values()
    ]


def test_a_separate_script_is_run_again_in_a_fresh_container(harbor):
    slow_once = f"[ $RUN = 1 ] && sleep 60; {REWARD}"
    assert rewards(harbor, "separate", slow_once, SLOW_AT_FIRST) == [(True, True), (False, True)]


def test_a_shared_script_is_run_again_in_place(harbor):
    endless = f"{REWARD}; sleep 60"
    found = rewards(harbor, "shared", SLOW_AT_FIRST, endless, "rm /bin/sh; sleep 60")
    assert found[:2] == [(True, True), (False, True)]
    assert found[2] == (False, False)


@pytest.mark.parametrize("task", ["shared", "separate"])
def test_a_script_is_not_run_again_on_a_quiet_machine(harbor, task):
    assert rewards(harbor, task, SLOW_AT_FIRST, busy=False) == [(False, False)]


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

    assert in_a_container(pack, work) == pytest.approx(0.6, abs=0.15)


def test_a_stall_times_out_no_command_and_no_channel(pack):
    async def stalled(work, stall):
        running = asyncio.ensure_future(work)
        await asyncio.sleep(0)
        stall()
        return await running

    async def work(container):
        await container.shell.run(Command(["true"]))

        def freeze():
            api().pause(container.name)
            time.sleep(2.5)
            api().unpause(container.name)

        short = Command(["sh", "-c", "for n in 1 2 3 4 5 6 7 8; do sleep 0.1; done"], seconds=2)
        frozen = await stalled(container.shell.run(short), freeze)
        short = Command(["true"], seconds=2)
        blocked = await stalled(container.engine_shell.run(short), lambda: time.sleep(2.2))
        await stalled(container.channel.request("cancel", deadline=2, name=-1), freeze)
        return frozen.timed_out, blocked.timed_out

    assert in_a_container(pack, work) == (False, False)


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
