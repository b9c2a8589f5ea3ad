"""Readies a pack for plain `inspect eval`, where Inspect keeps the log and we keep no run folder."""

import atexit
import contextlib
from typing import Any

from orchestrator._episode import players
from orchestrator._eval.direct import direct_runtime
from orchestrator._eval.preparation import prepare
from orchestrator._inspect.standalone import StandaloneTask
from orchestrator._packs.folder import find_pack
from orchestrator._settings.checking import settings_of

from .driver import log_to_stderr


def standalone_task(
    pack: str, globs: list[str], split: str | None, seed: int, **sandbox: Any
) -> StandaloneTask:
    log_to_stderr()
    root = find_pack(pack).resolve()  # Inspect may change the working folder.
    prepared = prepare(
        settings_of(root, agent=players.NOOP, tasks=globs, split=split, seed=seed, **sandbox)
    )
    job = prepared.job(root).model_copy(update={"agent": players.MODEL})
    tasks = [prepared.pack.tasks(seed)[entry.task_id] for entry in prepared.plan]
    # Each container ends with its episode. Inspect tells a task nothing of the eval's own end.
    stack = contextlib.ExitStack()
    atexit.register(stack.close)
    launcher = stack.enter_context(direct_runtime(prepared.pack, tasks, job.sandbox, job.run_id))
    return StandaloneTask(job, prepared.pack, launcher, prepared.plan)
