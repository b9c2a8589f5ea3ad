"""Wall time with a model that takes 2 s a turn, beside the model's time alone."""

import functools
import json
import time
import urllib.request
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from .measure import RUNTIMES, Row, alternate, timed_eval
from .stand_in import ENVIRONMENT, StandIn, stand_in

PARALLEL = 32


def measure(rounds: int = 1) -> Iterator[Row]:
    for runtime in RUNTIMES:
        timed_eval(["intake", "--limit", 1, "--runtime", runtime])  # Builds the image.
    with stand_in(2) as server:

        def ours(runtime: str) -> float:
            server.asked.clear()
            flags = ["intake", "--parallel", PARALLEL, "--runtime", runtime, *server.flags]
            timing = timed_eval(flags, ENVIRONMENT)
            if len(server.asked) != sum(map(len, server.calls.values())):
                raise RuntimeError("The two sides did not make the same calls.")
            return timing.whole

        sides = [functools.partial(ours, runtime) for runtime in RUNTIMES]
        *wholes, alone = alternate(*sides, lambda: _model_alone(server), rounds=rounds)
    title = "The whole command with a model that takes 2 s a turn, against the model alone"
    for runtime, whole in zip(RUNTIMES, wholes, strict=True):
        yield Row(f"{title}, on {runtime}", "s", whole, alone, at_most=1.05)


def _model_alone(server: StandIn) -> float:
    """The same turns, in the same order and as many at once, with nothing between them."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def converse(goal: str) -> None:
        for turn in range(len(server.calls[goal])):
            messages = [{"role": "user", "content": goal}, *[{"role": "assistant"}] * turn]
            with opener.open(server.url, json.dumps({"messages": messages}).encode()) as reply:
                reply.read()

    began = time.perf_counter()
    with ThreadPoolExecutor(PARALLEL) as threads:
        list(threads.map(converse, server.calls))
    return time.perf_counter() - began
