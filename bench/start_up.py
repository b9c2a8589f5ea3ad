"""A whole `eval` of one episode, beside a Python that only imports Inspect."""

import subprocess
import sys
import time
from collections.abc import Iterator

from .measure import Row, alternate, timed_eval


def measure(rounds: int = 11) -> Iterator[Row]:
    def ours() -> float:
        return timed_eval(["intake", "--limit", 1]).whole

    ours()  # Builds the image.
    whole, inspect = alternate(ours, _import_inspect, rounds=rounds)
    yield Row("`eval` of one episode, against importing Inspect", "s", whole, inspect, at_most=1.3)


def _import_inspect() -> float:
    began = time.perf_counter()
    subprocess.run([sys.executable, "-c", "import inspect_ai"], check=True)
    return time.perf_counter() - began
