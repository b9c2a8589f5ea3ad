"""A stall in the middle of a model call is excused, and only once."""

import asyncio
import contextvars
import time
from datetime import UTC, datetime

import pytest
from inspect_ai.event import ModelEvent
from inspect_ai.model import GenerateConfig, ModelOutput

from orchestrator._episode.clock import AgentClock
from orchestrator._inspect.models.waiting import waited
from orchestrator._stalls.own_time import monotonic

STALL, WAIT = 0.8, 0.4
_neighbour = contextvars.ContextVar("neighbour")


def model_call(**fields):
    return ModelEvent(
        model="m",
        input=[],
        tools=[],
        tool_choice="auto",
        config=GenerateConfig(),
        output=ModelOutput(),
        **fields,
    )


async def stalled_call(neighbour, *, error=None):
    """As Inspect records it. The provider takes WAIT, and then a neighbour holds the loop."""
    call = model_call(error=error)
    began = time.monotonic()
    await asyncio.sleep(WAIT)
    asyncio.get_running_loop().call_soon(time.sleep, STALL, context=neighbour)
    await asyncio.sleep(0)
    call.output.time, call.completed = time.monotonic() - began, datetime.now(UTC)
    return call


def played(agent):
    async def play():
        _neighbour.set(True)
        neighbour, clock = contextvars.copy_context(), AgentClock(0)
        async with clock.running():
            return await agent(neighbour, clock)

    return asyncio.run(play())


@pytest.mark.parametrize(("error", "charged"), [(None, WAIT), ("Overloaded", 0)])
def test_only_an_answer_is_charged_and_without_the_stall(error, charged):
    async def agent(neighbour, clock):
        calls = [await stalled_call(neighbour, error=error)]
        clock.excused = lambda: waited(calls, lambda call: bool(call.error), clock)
        return -clock.remaining()

    assert played(agent) == pytest.approx(charged, abs=0.25)


def test_a_reply_can_be_timed_without_the_stall():
    async def agent(neighbour, _):
        began = monotonic()
        await stalled_call(neighbour)
        return monotonic() - began

    assert played(agent) == pytest.approx(WAIT, abs=0.25)


def test_a_wait_during_a_pause_is_excused_once():
    async def agent(_, clock):
        time.sleep(WAIT)
        calls = [model_call(error="Overloaded")]
        clock.excused = lambda: waited(calls, lambda call: bool(call.error), clock)
        with clock.paused():
            await asyncio.sleep(STALL)
        return -clock.remaining()

    assert played(agent) == pytest.approx(WAIT, abs=0.25)


def test_a_call_in_flight_excuses_no_agent_that_acts_meanwhile():
    async def agent(_, clock):
        calls = [model_call(pending=True)]
        clock.excused = lambda: waited(calls, lambda call: bool(call.error), clock)
        time.sleep(STALL)
        return -clock.remaining(acting=False), -clock.remaining()

    assert played(agent) == pytest.approx((0, STALL), abs=0.25)


def test_calls_that_overlap_do_not_use_up_a_later_excuse():
    async def agent(_, clock):
        calls = [model_call() for _ in range(4)]
        time.sleep(WAIT)
        for call in calls:
            call.output.time, call.completed = WAIT, datetime.now(UTC)
        calls.append(model_call(error="Overloaded"))
        time.sleep(STALL)
        clock.excused = lambda: waited(calls, lambda call: bool(call.error), clock)
        return -clock.remaining()

    assert played(agent) == pytest.approx(WAIT, abs=0.25)
