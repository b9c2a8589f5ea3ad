"""Intake episodes a second at --parallel 32 on each back end, beside the bare-engine floor."""

import functools
import shutil
import statistics
from collections.abc import Iterator

from orchestrator._packs.pack import Pack

from . import floor
from .measure import RUNTIMES, Row, Timing, alternate, timed_eval


def measure() -> Iterator[Row]:
    ways = {"Docker": (["--runtime", "docker"], 0.95)}
    for program in filter(shutil.which, ["crun", "runc"] if "oci" in RUNTIMES else []):
        ways[f"oci on {program}"] = ["--runtime", "oci", "--oci-runtime", program], 2.5
    episodes = len(Pack("intake").tasks(0))
    timings: dict[str, list[Timing]] = {name: [] for name in ways}

    def ours(name: str) -> float:
        timings[name].append(timed_eval(["intake", "--parallel", 32, *ways[name][0]]))
        return episodes / timings[name][-1].playing

    for flags, _ in ways.values():
        timed_eval(["intake", "--limit", 1, *flags])  # Builds the image, or unpacks it.
    sides = [functools.partial(ours, name) for name in ways]
    bare, *rates = alternate(lambda: floor.episodes_a_second(episodes, 32), *sides)
    for (name, (_, target)), rate in zip(ways.items(), rates, strict=True):
        whole = episodes / statistics.median(timing.whole for timing in timings[name])
        yield Row(f"Intake episodes a second, {name}, against the floor", "/s", rate, bare, target)
        yield Row("The same, whole command", "/s", whole, bare)
