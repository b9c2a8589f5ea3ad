"""Runs a commit's tests before its fix and after it, in the very way that they judge an episode."""

import math
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

from orchestrate_scorers.evidence import Evidence
from orchestrate_scorers.workspace import Files
from orchestrator._episode.blame import FAILURES, machine_faults
from orchestrator._episode.shell.workspace import Workspace
from orchestrator._episode.stops import Fault
from orchestrator._episode.verify.hidden_tests import verified
from orchestrator._packs.format.pack_file import Task
from orchestrator._packs.pack import Pack
from orchestrator._sandbox.backend import Runtime

from . import task_files
from .change import Change
from .outcomes import Outcomes, Run, read_run
from .report import Reason, Skip

T = TypeVar("T")

_ATTEMPTS = 3
# Room for a slower solution or machine, and for the runs that confirm a broken test.
_SLACK = 10
_LEAST_SECONDS = 120


@dataclass(frozen=True)
class Trials:
    """Runs the tests of a history's commits, each time in a fresh container."""

    runtime: Runtime
    pack: Pack
    command: str
    timeout: int
    repeats: int

    async def outcomes(self, change: Change, outcomes: Outcomes) -> int:
        """Fills in `outcomes`, and gives the task's time limit. Raises `Skip` as soon as it can."""
        fields, files = task_files.task_without_criteria(change), task_files.hidden_files(change)

        def task(seconds: int) -> Task:
            criteria = task_files.criteria(change, files, self.command, seconds)
            return Task.model_validate({**fields, "criteria": criteria})

        first, last = await despite_faults(lambda: self._workspaces(task(self.timeout)))
        seconds = 0
        for _ in range(self.repeats):
            started = time.monotonic()
            outcomes.after.append(await self._run(task(self.timeout), last))
            outcomes.require_passing(self.timeout)
            seconds = seconds or _limit(time.monotonic() - started, self.timeout)
            # With the task's own limit, so that what is only slow before the fix fails there too.
            if sum(run.timed_out for run in outcomes.before) < 2:
                outcomes.before.append(await self._run(task(seconds), first))
            outcomes.required()
        # One flaky test spoils an exit code, and there is no telling it from the others.
        while len(outcomes.after) < 2 * self.repeats and not outcomes.required()["fail_to_pass"]:
            outcomes.after.append(await self._run(task(self.timeout), last))
        outcomes.required()
        return seconds

    async def _workspaces(self, task: Task) -> tuple[Files, Files]:
        """What would be captured from an agent that does nothing, and from the reference."""
        async with self.runtime.launch_with_shell(self.pack.sandbox(task)) as container:
            workspace = Workspace(container, self.pack, task)
            await workspace.seed()
            for step in task.reference:
                await workspace.tools.call(str(step.tool), step.args)
            last = await workspace.capture()
        if workspace.first_files is None or last is None:
            raise Skip(Reason.TOO_LARGE, "Its files are too many or too large to be captured.")
        return workspace.first_files, last

    async def _run(self, task: Task, files: Files) -> Run:
        evidence = Evidence(task.id, 0, "", [], [], {}, {}, last_files=files)
        seen = await despite_faults(lambda: verified(self.runtime, self.pack, task, evidence))
        return read_run(next(iter(seen.observations), None))


async def despite_faults(work: Callable[[], Awaitable[T]]) -> T:
    """A fault of the engine's says nothing about a commit, so it is never taken for a failing test."""
    for _ in range(_ATTEMPTS):
        try:
            with machine_faults():
                return await work()
        except (Fault, *FAILURES) as fault:
            why = f"Its container failed {_ATTEMPTS} times: {fault}"
    raise Skip(Reason.ERROR, why)


def _limit(took: float, timeout: int) -> int:
    step = min(_LEAST_SECONDS, timeout)
    return math.ceil(_SLACK * took / step) * step
