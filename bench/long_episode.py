"""The host's processor time for a model's turn, late in a long episode against early in it."""

import asyncio
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

import openai
import psutil

from .measure import Row, timed_eval
from .stand_in import ENVIRONMENT, StandIn, stand_in

EARLY, LATE = 10, 500
_AROUND = 5
"""A step's cost is the mean over this many turns on each side of it."""


def measure(episodes: int = 5) -> Iterator[Row]:
    with stand_in(0) as server:
        goal, calls = next(iter(server.calls.items()))
        reads = calls[:-2]
        server.calls[goal] = [reads[n % len(reads)] for n in range(LATE + _AROUND)] + calls[-1:]
        watch = _Watch(server)
        flags = ["--limit", 1, "--trials", episodes, "--parallel", 1, "--step-limit", 2 * LATE]
        timed_eval(["intake", *flags, *server.flags], ENVIRONMENT)
        server.on_request = lambda request: None
        whole = [watch.milliseconds(step) for step in (EARLY, LATE)]
        sdk = [asyncio.run(_sdk_alone(server, watch.requests[step])) for step in (EARLY, LATE)]
    steps = f"at step {LATE}, against step {EARLY}"
    yield Row(f"Host CPU for a model's turn {steps}", "ms", whole[1], whole[0])
    yield Row("The provider's SDK alone, on the same requests", "ms", sdk[1], sdk[0])
    ours = [all_told - its for all_told, its in zip(whole, sdk, strict=True)]
    yield Row(f"Our cost for a model's turn {steps}", "ms", ours[1], ours[0], at_most=2)


class _Watch:
    """Reads the driver's and the worker's clocks as each request arrives."""

    def __init__(self, server: StandIn) -> None:
        self.requests: dict[int, dict[str, Any]] = {}
        self._seconds: dict[int, list[float]] = {}
        """By step, for each episode."""
        self._clocks: list[Callable[[], float]] = []
        server.on_request = self._note

    def milliseconds(self, step: int) -> float:
        spans = zip(self._seconds[step - _AROUND], self._seconds[step + _AROUND], strict=True)
        return 1000 * statistics.median(end - start for start, end in spans) / (2 * _AROUND)

    def _note(self, request: dict[str, Any]) -> None:
        if not self._clocks:
            self._clocks = [_cpu_clock(one.pid) for one in psutil.Process().children(True)]
        step = sum(message["role"] == "assistant" for message in request["messages"])
        self._seconds.setdefault(step, []).append(sum(clock() for clock in self._clocks))
        if step in (EARLY, LATE):
            self.requests[step] = request


def _cpu_clock(pid: int) -> Callable[[], float]:
    """Linux's `clock_getcpuclockid`, which Python lacks. /proc counts only in steps of 10 ms."""
    return lambda: time.clock_gettime(~pid << 3 | 2)


async def _sdk_alone(server: StandIn, request: dict[str, Any], calls: int = 41) -> float:
    """Called as we call it, with the body ready-made: the least that the SDK can cost."""
    seconds = []
    async with openai.AsyncOpenAI(base_url=server.url, api_key="none") as client:
        for _ in range(calls):
            began = time.thread_time()
            await client.chat.completions.create(model="", messages=[], extra_body=request)
            seconds.append(time.thread_time() - began)
    return 1000 * statistics.median(seconds)
