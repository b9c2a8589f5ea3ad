"""A run's progress on stderr: live in a terminal, and plain lines elsewhere."""

import collections
import time

from rich.panel import Panel
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from orchestrator._episode.events import Event, Finished, Started, Traced
from orchestrator._eval.dispatcher import Watcher
from orchestrator._store.manifest import Manifest

from . import notices
from .text import console, counted, say, text

_SECONDS_BETWEEN_LINES = 10


class ProgressDisplay(Watcher):
    """Counts a run's events, and shows how many episodes have passed, failed or are running."""

    def __init__(self) -> None:
        self._out = console(stderr=True)
        self._bar: Progress | None = None
        self._running: set[str] = set()
        self._verdicts: collections.Counter[bool | None] = collections.Counter()
        self._calls = self._total = 0
        self._last_line = time.monotonic()

    def begin(self, manifest: Manifest, episodes: int) -> None:
        self._total = episodes
        live = self._out.is_terminal and not self._out.is_dumb_terminal
        for notice in notices.about_setup(manifest):
            if live:
                self._out.print(Panel(text(notice), style="yellow"))
            else:
                say(self._out, notice)
        say(self._out, f"Running {counted(episodes, 'episode')} of {manifest.pack.name}")
        if live:
            self._bar = Progress(
                BarColumn(bar_width=20),
                MofNCompleteColumn(),
                TextColumn("{task.description}"),
                TimeElapsedColumn(),
                console=self._out,
                transient=True,
                refresh_per_second=4,
                redirect_stdout=False,
            )
            self._task = self._bar.add_task("starting", total=episodes)
            self._bar.start()

    def event(self, event: Event) -> None:
        match event:
            case Started():
                self._running.add(event.episode_id)
            case Traced():
                self._calls += 1
            case Finished(result=result):
                self._running.discard(result.episode_id)
                self._verdicts[result.passed] += 1
        done = self._verdicts.total()
        if self._bar:
            self._bar.update(self._task, completed=done, description=self._status())
        elif self._line_is_due(event, done):
            self._last_line = time.monotonic()
            say(self._out, f"{done}/{self._total} done: {self._status()}")

    def close(self) -> None:
        if self._bar:
            self._bar.stop()

    def _line_is_due(self, event: Event, done: int) -> bool:
        """After a silence, and whenever another tenth of the episodes is done."""
        if time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
            return True
        if not isinstance(event, Finished):
            return False
        return done * 10 // self._total > (done - 1) * 10 // self._total

    def _status(self) -> str:
        return (
            f"{self._verdicts[True]} passed, {self._verdicts[False]} failed, "
            f"{counted(self._verdicts[None], 'error')}, {len(self._running)} running, "
            f"{counted(self._calls, 'call')}"
        )
