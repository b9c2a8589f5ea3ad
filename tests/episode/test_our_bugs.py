"""An exception in our own code is never the agent's failure, and no agent can provoke one."""

import asyncio
import contextlib
import enum
import sys
from types import SimpleNamespace

import pytest
from pydantic import TypeAdapter

from orchestrator._episode.episode import Episode
from orchestrator._episode.events import Event, Finished, Retrying, Started, Traced
from orchestrator._episode.job import Entry
from orchestrator._episode.recorder import Recorder
from orchestrator._episode.runner import EpisodeRunner
from orchestrator._episode.seat import Seat
from orchestrator._episode.stops import Fault, Stop
from orchestrator._packs.pack import Pack
from orchestrator._sandbox.backends.process import ProcessRuntime
from orchestrator._sandbox.channel import Channel, ChannelClosed
from tests.support.engine import docker_runtime
from tests.support.fuzzing import ODD_VALUES, nested
from tests.support.packs import deposit_task, write_pack
from tests.support.shell_packs import FIX, python, repair_task, write_shell_pack

EVENT = TypeAdapter(Event)
NOTE = '''
@world.tool
def note(state: State, value: dict) -> dict:
    """Keep a value, and give it back."""
    state.accounts.require("a")["note"] = value
    return value
'''
SERVICE = """
from orchestrator.world import World

world = World()
api = world.service("api.example")


@api.route("POST", "/notes")
def keep(state, request):
    state.notes.require("a")["value"] = request.json()
    return request.json()
"""


@pytest.fixture(scope="module")
def bank(tmp_path_factory):
    task = deposit_task(limits={"steps": 500})
    return Pack(write_pack(tmp_path_factory.mktemp("p"), [task], NOTE, sensitive=["pin"]))


@pytest.fixture(scope="module")
def shell(tmp_path_factory):
    task = repair_task(records={"notes": {"a": {"value": 0}}})
    folder = tmp_path_factory.mktemp("p")
    return Pack(write_shell_pack(folder, [task], {"world.py": SERVICE}, sensitive=["pin"]))


def as_a_worker_does(event):
    EVENT.validate_json(event.model_dump_json())


def result_of(pack, agent, **options):
    async def play(runtime):
        entry = Entry(episode_id="test", task_id=next(iter(pack.tasks(0))), trial=1, seed=0)
        runner = EpisodeRunner(runtime, pack, entry, **{"emit": as_a_worker_does, **options})
        return (await runner.run(lambda dialogue: agent(Seat(dialogue)))).result

    if pack.file.shell:
        with docker_runtime(pack) as (runtime, _):
            return asyncio.run(play(runtime))
    with contextlib.closing(ProcessRuntime(pack)) as runtime:
        return asyncio.run(play(runtime))


def failing_at(kind, error=None, when=lambda event: True):
    def emit(event):
        if isinstance(event, kind) and when(event):
            raise error or KeyError("our bug")

    return emit


def broken(*_, **__):
    raise KeyError("our bug")


def assert_ours(result):
    assert (result.status, result.stop_reason, result.passed) == ("error", "internal_fault", None)
    assert "our bug" in result.detail


def assert_fails(result, stop_reason="final_answer"):
    assert (result.stop_reason, result.passed) == (stop_reason, False), result.detail


async def pays(seat):
    await seat.call("deposit", account="a", amount=5)


async def is_refused(seat):
    await seat.call("deposit", account="a", amount=float("nan"))


async def hides_the_exception(seat):
    with contextlib.suppress(Exception):
        await is_refused(seat)


async def raises_its_own_instead(seat):
    await hides_the_exception(seat)
    raise ValueError("the agent's")


@pytest.mark.parametrize("agent", [pays, is_refused, hides_the_exception, raises_its_own_instead])
def test_a_failing_sink_is_our_fault_whatever_the_agent_makes_of_it(bank, agent):
    assert_ours(result_of(bank, agent, emit=failing_at(Traced)))


@pytest.mark.parametrize("kind", [OSError, TimeoutError, MemoryError, RecursionError, SystemExit])
def test_a_sinks_exception_is_not_taken_for_the_streams_or_the_agents(bank, kind):
    assert_ours(result_of(bank, pays, emit=failing_at(Traced, kind("our bug"))))


def test_a_sink_that_fails_at_the_start_or_at_a_retry_is_our_fault(bank):
    async def meets_an_outage(seat):
        raise Fault(Stop.PROVIDER_OUTAGE, "down")

    assert_ours(result_of(bank, pays, emit=failing_at(Started)))
    assert_ours(result_of(bank, meets_an_outage, emit=failing_at(Retrying), max_attempts=2))


def test_a_failure_to_put_the_result_together_still_gives_a_result(bank):
    told = []
    result = result_of(bank, pays, usage=broken, emit=told.append)
    assert_ours(result)
    assert [event.result for event in told if isinstance(event, Finished)] == [result]


@pytest.mark.parametrize(("part", "name"), [(Episode, "_received"), (Recorder, "_append")])
def test_a_bug_in_the_channels_handler_is_our_fault(bank, monkeypatch, part, name):
    monkeypatch.setattr(part, name, broken)
    assert_ours(result_of(bank, pays))


@pytest.mark.parametrize("via", [None, "dns"])
def test_a_failing_sink_is_not_a_container_that_the_agent_wrecked(shell, via):
    async def agent(seat):
        await seat.call("write_file", **FIX["args"])
        await seat.call("bash", command="getent hosts unknown.example")

    emit = failing_at(Traced, when=lambda event: event.line.via == via)
    assert_ours(result_of(shell, agent, emit=emit))


class Rude(str):
    """Text that raises wherever it is used."""

    __getitem__ = strip = encode = isascii = __deepcopy__ = __format__ = broken


class RudeNumber(float):
    """A number that does the same."""

    __repr__ = is_integer = __deepcopy__ = broken


HOSTILE = [
    *ODD_VALUES,
    *(float("nan"), float("-inf"), 1e308, -0.0, 2**256 - 1, 10**5000, b"\xff", object(), {1, 2}),
    *(nested(29), "x" * 2**21, [0] * 300_000, {(1, "\ud800"): 1, None: 2}, {"~/": {"": "\\ud800"}}),
    *("(((([[[\\", "İİßẞ", "٤٨٢١ ²²²²", " -, -,", "[masked:aaaaaaaaaaaa:x]", "{0}%s", "9" * 5000),
    *(Rude("rude"), RudeNumber(2.5), enum.IntEnum("Level", "LOW").LOW),
]


def test_no_argument_turns_a_failure_into_an_error(bank):
    async def agent(seat):
        for value in HOSTILE:
            await seat.call("note", value={"plain": value})
            await seat.call("note", value={"pin": value})
            await seat.call("deposit", account=value, amount=value)

    result = result_of(bank, agent)
    assert_fails(result)
    assert result.steps == 3 * len(HOSTILE)


def test_no_name_or_speech_turns_a_failure_into_an_error(bank):
    async def agent(seat):
        for text in (value for value in HOSTILE if isinstance(value, str)):
            await seat.call(text)
            await seat.say(text)

    assert_fails(result_of(bank, agent))


async def calls_with_no_name(seat):
    await seat.call(None)


async def says_a_number(seat):
    await seat.say(7)


async def passes_a_value_that_raises(seat):
    await seat.call("note", value=type("Rude", (dict,), {"items": broken})())


async def recurses(seat):
    await seat.say("Again.")
    await recurses(seat)


async def calls_from_the_bottom_of_the_stack(seat):
    async def descend(levels):
        if levels:
            return await descend(levels - 1)
        return await seat.call("bad", value=[nested(28), float("nan")])

    for levels in range(sys.getrecursionlimit() - 200, sys.getrecursionlimit()):
        with contextlib.suppress(RecursionError):
            await descend(levels)
    raise RecursionError


@pytest.mark.parametrize(
    "agent",
    [
        calls_with_no_name,
        says_a_number,
        passes_a_value_that_raises,
        recurses,
        calls_from_the_bottom_of_the_stack,
    ],
)
def test_a_slip_in_the_agents_code_is_its_own_though_our_code_meets_it(bank, agent):
    assert_fails(result_of(bank, agent), "agent_crash")


REQUESTS = r"""
import socket
bodies = [b'"\\ud800"', b'{"\\udfff": {"pin": "\\ud800abcd"}}', b"NaN", b"1e999", b"9" * 5000]
bodies += [b"[" * depth + b"]" * depth for depth in (31, 32, 33, 128, 300, 100_000)]
for body in [*bodies, b"\xff\0", b"{}"]:
    with socket.create_connection(("api.example", 80)) as line:
        line.sendall(
            b"POST /notes?pin=%%ed%%a0%%80&%%00 HTTP/1.1\r\nHost: api.example\r\nPin: \xed\xa0\x80\r\n"
            b"Content-Length: %d\r\n\r\n%s" % (len(body), body)
        )
        line.recv(100)
"""


def test_nothing_that_a_command_prints_or_sends_turns_a_failure_into_an_error(shell):
    told = []

    def emit(event):
        as_a_worker_does(event)
        told.append(event)

    async def agent(seat):
        await seat.call("bash", **python(REQUESTS)["args"])
        await seat.call("bash", command=r"head -c 3M /dev/urandom; printf '\xed\xa0\x80\0'")
        await seat.call("bash", command=r"printf '\xff' | tee $'\xed\xa0\x80' odd; mkfifo pipe")
        for value in ("odd", ".", "\ud800", "\0", "x" * 5000, "x" * 200_000, None):
            await seat.call("read_file", path=value)
            await seat.call("edit_file", path=value, old=value, new=value)

    assert_fails(result_of(shell, agent, emit=emit))
    lines = [event.line for event in told if isinstance(event, Traced)]
    assert sum(line.tool == "keep" for line in lines) == 13
    assert any(line.diff for line in lines)


@pytest.mark.parametrize(
    "message",
    [b"\xff", b"[]", b'{"a": NaN}', b"[" * 5000, b"9" * 5000, b'{"call": 7}', b'{"call": {}}'],
    ids=lambda message: repr(message[:12]),
)
def test_nonsense_on_the_channel_is_not_taken_for_a_bug_of_ours(bank, message):
    async def ask():
        async def received():
            yield len(message).to_bytes(4) + bytes(5) + message

        channel = Channel(received(), lambda _: None)
        container = SimpleNamespace(channel=channel, gateway=None)
        Episode(container, None, bank, bank.tasks(0)["pay"], 0, broken)
        with pytest.raises(ChannelClosed) as closed:
            await channel.request("seal")
        return closed.value

    closed = asyncio.run(ask())
    assert (closed.unresponsive, closed.bug) == (True, None)


@pytest.mark.slow
def test_root_that_writes_nonsense_on_the_channel_is_scored(tmp_path):
    sandbox = {"profile": "loose", "workdir": "/app"}
    pack = Pack(write_shell_pack(tmp_path, [repair_task()], sandbox=sandbox))

    async def agent(seat):
        await seat.call("bash", command="echo nonsense in plenty >/proc/1/fd/4")

    assert_fails(result_of(pack, agent), "container_exhausted")
