"""The part of `doctor` that plays real episodes, and reports what their containers got."""

import asyncio
import contextlib
import dataclasses
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from orchestrator._episode import players
from orchestrator._episode.job import Entry
from orchestrator._episode.runner import EpisodeRunner
from orchestrator._errors import OrchestrateError
from orchestrator._eval.direct import direct_runtime
from orchestrator._packs.pack import Pack
from orchestrator._sandbox.backends import BACKENDS
from orchestrator._sandbox.backends.doctor import Check, base_at_hand, check_builder, limit_checks
from orchestrator._settings import SandboxSettings

_CALL_LOCALHOST = """
import socket
port = (server := socket.create_server(("127.0.0.1", 0))).getsockname()[1]
socket.create_connection(("localhost", port), 20)
"""
_CALL_SERVICE = "import socket; socket.create_connection(('web', 8000), 20)"


def check_episodes(settings: SandboxSettings) -> Iterator[Check]:
    base = BACKENDS[settings.runtime].default_base_image()
    settings = dataclasses.replace(settings, base_image=base)
    problem, runner = _played(_CALL_LOCALHOST, {}, settings)
    passed = "ran a command, reached localhost, and passed hidden tests on its captured files"
    yield Check("shell episode", not problem, problem or passed)
    if runner:
        yield from limit_checks(runner.runtime)
    if problem or not runner or not runner.evidence:
        return
    if runner.evidence.activity is None:
        detail = "cannot be watched here, so scorers read the agent's commands instead"
        yield Check("activity", True, detail, available=False)
    else:
        yield Check("activity", True, "the kernel reports each program and connection")
    if settings.runtime != "docker":
        return
    yield check_builder()
    web = {
        "image": base_at_hand(base),
        "entrypoint": ["python3", "-m", "http.server", "8000"],
        "ready": ["python3", "-c", _CALL_SERVICE.replace("web", "127.0.0.1")],
    }
    problem, _ = _played(_CALL_SERVICE, {"services": {"web": web}}, settings)
    passed = "an episode reached its service on a network of their own"
    yield Check("services", True, problem or passed, available=not problem)


def _played(
    code: str, sandbox: dict[str, Any], settings: SandboxSettings
) -> tuple[str | None, EpisodeRunner | None]:
    """What went wrong, if anything, in an episode that passes if this Python code succeeds."""
    with trial_pack(code, sandbox) as pack:
        task = pack.tasks(0)["trial"]
        try:
            with direct_runtime(pack, [task], settings) as runtime:
                entry = Entry(episode_id="trial", task_id="trial", trial=1, seed=0)
                runner = EpisodeRunner(runtime, pack, entry)
                asyncio.run(runner.play_and_score(players.steps_player(task.reference)))
        except OrchestrateError as error:
            return str(error), None
    if not runner.verdict or not runner.evidence:
        return runner.ending.detail or runner.ending.stop.value, runner
    if runner.verdict.passed:
        return None, runner
    said = [line.error or line.result["output"] for line in runner.evidence.trace]
    return (
        f"A right solution failed ({runner.ending.stop}). {' '.join(said)[-300:]}".strip(),
        runner,
    )


@contextlib.contextmanager
def trial_pack(code: str = "", sandbox: dict[str, Any] | None = None) -> Iterator[Pack]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "pack.yaml").write_text(json.dumps(_pack(code, sandbox or {})))
        yield Pack(folder)


def _pack(code: str, sandbox: dict[str, Any]) -> dict[str, Any]:
    check = {"name": "done", "run": "cat done", "stdout": "yes"}
    task = {
        "id": "trial",
        "goal": "Run trial.py.",
        "workspace": {"files": {"trial.py": code}},
        "reference": [{"tool": "bash", "args": {"command": "python3 trial.py && echo yes >done"}}],
        "criteria": {"reward_basis": ["tests_passed"], "tests": {"checks": [check]}},
    }
    return {
        "format_version": 1,
        "name": "doctor",
        "version": "1",
        "shell": {},
        "sandbox": sandbox,
        "tasks": [task],
    }
