"""python -m bench [NAME ...]"""

import compileall
import importlib
import os
import platform
import sys

import orchestrate_scorers
import orchestrator

from .measure import Row

BENCHES = [
    "throughput",
    "shell",
    "harbor",
    "watch",
    "relay",
    "start_up",
    "long_episode",
    "slow_model",
    "host_cpu",
    "state_size",
    "tau2",
    "scale",
    "large_run",
    "rescore",
    "growth",
    "steps",
    "memory",
    "help",
    "crowd",
    "cluster",
]


def main() -> None:
    names = sys.argv[1:] or BENCHES
    if unknown := set(names) - set(BENCHES):
        sys.exit(f"No such bench: {', '.join(unknown)}. Choose from: {', '.join(BENCHES)}.")
    # As an install does. Where Python may not write bytecode, each command would compile ours.
    for package in (orchestrator, orchestrate_scorers):
        compileall.compile_dir(package.__path__[0], quiet=2)
    print(f"{os.cpu_count()} CPUs, {platform.system()}, Python {platform.python_version()}\n")
    print(Row.HEADER)
    for name in names:
        for row in importlib.import_module(f"bench.{name}").measure():
            print(row, flush=True)


main()
