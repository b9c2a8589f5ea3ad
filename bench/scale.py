"""What ten times the episodes cost the host, and how many a second the driver can record."""

import asyncio
import contextlib
import itertools
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import psutil
from pydantic import TypeAdapter

from orchestrator._analysis.overview import write_summary
from orchestrator._episode.events import Event
from orchestrator._episode.job import Entry, Job
from orchestrator._episode.players import REFERENCE, named_player
from orchestrator._episode.runner import EpisodeRunner
from orchestrator._eval.budget import Budget
from orchestrator._eval.dispatcher import Dispatcher, Watcher
from orchestrator._eval.preparation import Prepared, prepare
from orchestrator._sandbox.backends.process import ProcessRuntime
from orchestrator._settings import BudgetLimits
from orchestrator._settings.checking import settings_of
from orchestrator._store.writer import RunWriter

from .measure import ORCHESTRATE, Row

_EVENT: TypeAdapter[Event] = TypeAdapter(Event)


def measure(tasks: int = 50, trials: int = 2, recorded_trials: int = 40) -> Iterator[Row]:
    turns = [(*_cost(tasks, trials), *_cost(tasks, 10 * trials)) for _ in range(2)]
    medians = [statistics.median(column) for column in zip(*turns, strict=True)]
    small, large = medians[:2], medians[2:]
    sizes = f"{10 * tasks * trials:,} episodes against {tasks * trials:,}"
    yield Row(f"Peak memory of driver and worker, {sizes}", "MB", large[0], small[0], at_most=1.3)
    yield Row(f"Time for each episode, {sizes}", "ms", large[1], small[1], at_most=1.2)
    yield Row("The driver's ceiling, in intake episodes", "/s", _ceiling(tasks, recorded_trials))


def _cost(tasks: int, trials: int) -> tuple[float, float]:
    """Peak megabytes, and milliseconds an episode from the first one's start."""
    with tempfile.TemporaryDirectory() as scratch:
        run = Path(scratch, "run")
        flags = ["--limit", tasks, "--trials", trials, "--workers", 1, "--out", run]
        command = [ORCHESTRATE, "eval", "intake", "--runtime", "process", *map(str, flags)]
        driver = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        peak, first = 0, time.time()
        while driver.poll() is None:
            if not (run / "episodes").exists():
                first = time.time()
            # The workers' children are the worlds, which stand for containers.
            with contextlib.suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(p.memory_info().rss for p in (driver, *driver.children())))
            time.sleep(0.1)
        if driver.returncode:
            raise RuntimeError(f"{' '.join(command)} exited with {driver.returncode}")
        seconds = (run / "results.jsonl").stat().st_mtime - first
    return peak / 1e6, 1000 * seconds / (tasks * trials)


class _Recorded:
    """Stands for the workers. The driver still parses, records and sums every event."""

    def __init__(self, prepared: Prepared) -> None:
        self._tapes: dict[str, tuple[str, list[str]]] = {}
        player = named_player(REFERENCE, prepared.pack)
        assert player
        with contextlib.closing(ProcessRuntime(prepared.pack)) as runtime:

            async def record() -> None:
                for entry in itertools.takewhile(lambda e: e.trial == 1, prepared.plan):
                    events: list[Event] = []
                    await EpisodeRunner(runtime, prepared.pack, entry, events.append).run(player)
                    tape = [event.model_dump_json() for event in events]
                    self._tapes[entry.task_id] = entry.episode_id, tape

            asyncio.run(record())

    def run(self, job: Job, take: Callable[[int], list[Entry]]) -> Iterator[Event]:
        while entries := take(1):
            name, tape = self._tapes[entries[0].task_id]
            for line in tape:
                yield _EVENT.validate_json(line.replace(f'"{name}"', f'"{entries[0].episode_id}"'))

    def stop(self) -> None: ...

    def close(self) -> None: ...


def _ceiling(tasks: int, trials: int) -> float:
    prepared = prepare(settings_of("intake", limit=tasks, trials=trials, runtime="process"))
    workers = _Recorded(prepared)
    with (
        tempfile.TemporaryDirectory() as scratch,
        contextlib.closing(RunWriter(Path(scratch))) as writer,
    ):
        writer.create(prepared.manifest, prepared.pack, prepared.plan)
        began = time.monotonic()
        dispatcher = Dispatcher(workers, writer, Budget(BudgetLimits()), Watcher())
        dispatcher.play(prepared.job(writer.path), prepared.plan)
        summary = write_summary(writer.path)
        if not summary.whole:
            raise RuntimeError(f"Only {summary.scored} of {summary.planned} were recorded.")
        return summary.scored / (time.monotonic() - began)
