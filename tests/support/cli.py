"""Runs the real command, as a user would."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from .forks import forked

REPO = Path(__file__).parents[2]
ORCHESTRATE = str(Path(sys.executable).with_name("orchestrate"))
OCI_RUNTIME = os.environ.get("OCI_RUNTIME") or None
"""Set by `make test-engine`. Every `eval`, and every `docker_runtime`, then asks for it."""


def environment(**extra):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("INSPECT_")}
    inherited.pop("PYTHONDONTWRITEBYTECODE", None)  # Or every command compiles our source again.
    return {**inherited, **extra}


def start(*args, cwd=None, env=None, fresh=True, **popen):
    """The command's own process, for a test that signals it or watches it."""
    command = [ORCHESTRATE, *map(str, args)]
    if OCI_RUNTIME and args[:1] == ("eval",) and "--oci-runtime" not in args:
        command += ["--oci-runtime", OCI_RUNTIME]
    return subprocess.Popen(
        command if fresh else forked(command),
        cwd=cwd,
        env=environment(**(env or {})),
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **popen},
    )


def orchestrate(*args, expect=0, cwd=None, env=None, stdin="", fresh=False, seconds=500):
    """Runs it to its end: in a fork that has its imports done, or if `fresh` in a new Python."""
    process = start(*args, cwd=cwd, env=env, fresh=fresh, stdin=subprocess.PIPE)
    try:
        stdout, stderr = process.communicate(stdin, timeout=seconds)
    finally:
        process.kill()
    assert "Traceback (most recent" not in stderr, stderr
    assert process.returncode == expect, f"exit {process.returncode}\n{stdout}\n{stderr}"
    return subprocess.CompletedProcess(args, process.returncode, stdout, stderr)


def lines(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def write_lines(path, values):
    Path(path).write_text("".join(json.dumps(value) + "\n" for value in values))
    return path


def results(run, by="episode_id"):
    return {result[by]: result for result in lines(run / "results.jsonl")}


def trace(run, result):
    return lines(run / "episodes" / result["episode_id"] / "trace.jsonl")


def read(run, name):
    return json.loads((run / f"{name}.json").read_text())


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return value


def shared(relative):
    """A file of public test data, which lives beside the checkout."""
    path = REPO.parent / "shared" / relative
    if not path.exists():
        pytest.skip(f"../shared/{relative} is absent", allow_module_level=True)
    return path
