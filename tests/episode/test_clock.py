"""The agent's clock counts the time in which it could run, and all of that."""

import asyncio
import contextlib
import contextvars
import ctypes
import decimal
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from orchestrator._episode.clock import AgentClock
from orchestrator._episode.job import Entry
from orchestrator._episode.players import supervise
from orchestrator._episode.runner import EpisodeRunner
from orchestrator._packs.pack import Pack
from orchestrator._sandbox.backends.process import ProcessRuntime
from orchestrator._sandbox.channel import Channel
from orchestrator._stalls.deadlines import patient_timeout
from orchestrator._world import frames
from tests.support.packs import deposit_task, write_pack

ROOT = Path(__file__).parents[2]
# Load makes an agent slower, and may pass for a stop. So one that is to be late has a short limit
# and overruns it by far, and one that is to be in time has seconds to spare.
LIMIT, TOO_LONG = 0.25, 0.9
ROOMY_LIMIT, LONG_STALL = 2, 2.2
IN_TIME, LATE = ("final_answer", True), ("time_limit", False)


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    tasks = [
        deposit_task(limits={"seconds": LIMIT}),
        deposit_task("roomy", limits={"seconds": ROOMY_LIMIT}),
        deposit_task("unhurried"),
    ]
    return Pack(write_pack(tmp_path_factory.mktemp("pack"), tasks))


async def pay(dialogue):
    await dialogue.episode.call("deposit", {"account": "a", "amount": 5})


def play(pack, agent, neighbour=None, task="pay"):
    """The agent's (stop reason, passed). The neighbour is called over and over while it plays."""
    playing, over = asyncio.Event(), asyncio.Event()
    beside = asyncio.Event()

    async def timed(dialogue):
        if neighbour:
            with dialogue.episode.clock.paused():
                await beside.wait()
        playing.set()
        try:
            await agent(dialogue)
        finally:
            over.set()

    async def other(dialogue):
        beside.set()
        await playing.wait()
        while not over.is_set():
            await neighbour()

    async def both(runtime):
        runners = [
            EpisodeRunner(runtime, pack, Entry(episode_id=name, task_id=name, trial=1, seed=0))
            for name in (task, "unhurried")
        ]
        plays = [runners[0].run(timed)]
        if neighbour:
            plays.append(runners[1].run(other))
        await asyncio.gather(*plays)
        return runners[0].ending.stop.value, runners[0].verdict.passed

    with contextlib.closing(ProcessRuntime(pack)) as runtime:
        return asyncio.run(both(runtime))


def blocking(seconds, rest=0):
    async def block():
        time.sleep(seconds)
        await asyncio.sleep(rest)

    return block


@pytest.mark.parametrize(("turns", "seconds"), [(1, LONG_STALL), (50, LONG_STALL / 50)])
def test_a_neighbour_that_holds_the_loop_costs_no_time(pack, turns, seconds):
    blocks = [blocking(seconds)] * turns

    async def neighbour():
        await (blocks.pop() if blocks else blocking(0, 0.01))()

    async def agent(dialogue):
        while blocks:
            await asyncio.sleep(0)
        await pay(dialogue)

    assert play(pack, agent, neighbour, "roomy") == IN_TIME


@pytest.mark.parametrize(("waits", "expected"), [(0.3, IN_TIME), (LONG_STALL + 1.3, LATE)])
def test_a_block_is_excused_only_if_it_keeps_the_agent_waiting(pack, waits, expected):
    blocks = [blocking(LONG_STALL), blocking(0, 0.1)]

    async def neighbour():
        await (blocks.pop() if blocks else blocking(0, 0.3))()

    async def agent(dialogue):
        async with patient_timeout(600):
            await asyncio.sleep(waits)
        await pay(dialogue)

    assert play(pack, agent, neighbour, "roomy") == expected


async def sleeps():
    time.sleep(TOO_LONG)


async def in_a_task():
    await asyncio.create_task(sleeps())


async def in_a_callback(context=None):
    asyncio.get_running_loop().call_soon(time.sleep, TOO_LONG, context=context)
    await asyncio.sleep(0.01)


async def from_a_thread():
    call = asyncio.get_running_loop().call_soon_threadsafe
    thread = threading.Thread(target=call, args=(time.sleep, TOO_LONG))
    thread.start()
    thread.join()
    await asyncio.sleep(0.01)


async def from_a_thread_with_a_context(send):
    loop, done = asyncio.get_running_loop(), asyncio.Event()

    async def think():
        await asyncio.sleep(0)
        await sleeps()
        done.set()

    def background():
        decimal.getcontext()  # It sets a context variable, as many libraries do.
        send(think(), loop)

    threading.Thread(target=background).start()
    await done.wait()


def naming_its_context(work, loop):
    loop.call_soon_threadsafe(loop.create_task, work, context=contextvars.copy_context())


async def in_a_task_with_no_context():
    async def later():
        contextvars.ContextVar("set_by_a_library").set(True)
        await asyncio.sleep(0)
        await sleeps()

    await asyncio.create_task(later(), context=contextvars.Context())


async def in_a_busy_thread():
    def burn(until):
        while time.thread_time() < until:
            pass

    await asyncio.to_thread(lambda: burn(time.thread_time() + TOO_LONG))


async def keeps_the_interpreter_lock():
    ctypes.PyDLL(None).usleep(int(TOO_LONG * 1e6))


BLOCKS = {
    "itself": sleeps,
    "in a task": in_a_task,
    "in a callback": in_a_callback,
    "with no context": lambda: in_a_callback(contextvars.Context()),
    "in a task with no context": in_a_task_with_no_context,
    "from a thread": from_a_thread,
    "from a thread with a context": lambda: from_a_thread_with_a_context(
        asyncio.run_coroutine_threadsafe
    ),
    "from a thread that names its context": lambda: from_a_thread_with_a_context(
        naming_its_context
    ),
    "like a stopped process": keeps_the_interpreter_lock,
}


@pytest.mark.parametrize("how", BLOCKS)
def test_an_agent_pays_for_its_own_blocking(pack, how):
    async def agent(dialogue):
        await BLOCKS[how]()
        await pay(dialogue)

    assert play(pack, agent, blocking(0.02)) == LATE


def test_an_agent_pays_for_a_thread_that_slows_the_loop(pack):
    async def agent(dialogue):
        await in_a_busy_thread()
        await pay(dialogue)

    assert play(pack, agent) == LATE


def test_an_agent_pays_for_reading_what_its_container_sends():
    async def messages():
        for _ in range(100):
            await asyncio.sleep(0)
            yield b"".join(frames.encode(frames.EVENT_ID, {}))

    async def flooded():
        # In a run, the task that reads has a context, which makes its work ours.
        contextvars.ContextVar("sample").set(True)
        channel = Channel(messages(), print)
        channel.on_message = lambda _: time.sleep(0.02)
        stops = []
        episode = SimpleNamespace(
            clock=AgentClock(LIMIT),
            workspace=SimpleNamespace(container=SimpleNamespace(channel=channel)),
            access=None,
            ending=None,
            ended=asyncio.Event(),
            stop=stops.append,
        )
        dialogue = SimpleNamespace(episode=episode, open=lambda: asyncio.sleep(0))
        await supervise(lambda _: channel.ended(20), dialogue)
        return set(stops)

    assert asyncio.run(flooded()) == {"time_limit"}


def test_an_agent_that_blocks_to_its_end_has_met_its_limit(pack):
    assert play(pack, lambda _: sleeps()) == LATE


def test_a_slow_agent_runs_out_beside_a_blocking_neighbour(pack):
    assert play(pack, lambda _: asyncio.sleep(20), blocking(0.05, 0.05)) == LATE


def test_a_busy_neighbour_that_keeps_nobody_waiting_gives_no_time(pack):
    async def agent(dialogue):
        await asyncio.sleep(3 * TOO_LONG)
        await pay(dialogue)

    assert play(pack, agent, blocking(0.0005)) == LATE


def test_a_stall_during_a_pause_is_excused_once(pack):
    blocks = [blocking(TOO_LONG)]

    async def neighbour():
        await (blocks.pop() if blocks else blocking(0, 0.01))()

    async def agent(dialogue):
        with dialogue.episode.clock.paused(), dialogue.episode.clock.paused():
            await asyncio.sleep(0.5)
        await sleeps()
        await pay(dialogue)

    assert play(pack, agent, neighbour) == LATE


def test_asyncio_is_left_as_it_was(pack):
    before = asyncio.Handle._run
    assert play(pack, pay, task="unhurried") == IN_TIME
    assert asyncio.Handle._run is before


STOPPED = """
import asyncio, os, signal, sys, time
from orchestrator._packs.pack import Pack
from tests.episode.test_clock import pay, play

def stop():
    os.kill(os.getpid(), signal.SIGSTOP)

async def agent(dialogue):
    {waits}
    await pay(dialogue)

print(*play(Pack(sys.argv[1]), agent, task="roomy"))
"""


@pytest.mark.parametrize(
    ("waits", "expected"),
    [
        ("await asyncio.to_thread(stop)", "final_answer True"),
        ("stop()", "final_answer True"),
        (f"stop(); time.sleep({ROOMY_LIMIT + 1})", "time_limit False"),
    ],
)
def test_a_stop_of_the_process_is_excused_and_no_more(pack, waits, expected):
    command = [sys.executable, "-c", STOPPED.format(waits=waits), pack.root]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as child:
        os.waitpid(child.pid, os.WUNTRACED)
        time.sleep(LONG_STALL)
        os.kill(child.pid, signal.SIGCONT)
        assert child.stdout.read().strip() == expected


def test_a_patient_time_out_outlasts_a_stall_and_still_ends():
    reached = []

    async def wait():
        async with patient_timeout(0.2):
            time.sleep(0.4)
            await asyncio.sleep(0.02)
            reached.append(True)
            await asyncio.sleep(20)

    with pytest.raises(TimeoutError):
        asyncio.run(wait())
    assert reached
