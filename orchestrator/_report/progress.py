"""A run's progress on stderr: live in a terminal, and plain lines elsewhere."""

import threading
import time

from rich.console import Group
from rich.live import Live
from rich.panel import Panel
from rich.text import Text

from orchestrator._episode.events import Event
from orchestrator._episode.players import OURS
from orchestrator._eval.dispatcher import Watcher
from orchestrator._store.reader import RunFolder

from . import notices
from .layout import wrapped
from .live_figures import Failure, LiveFigures
from .text import console, counted, dollars, duration, percent, say, text

_SECONDS_BETWEEN_LINES = 10
_SECONDS_OF_SILENCE = 60
_BAR_WIDTH = 20
_LONGEST_CAUSE = 200


class ProgressDisplay(Watcher):
    """Shows a run's figures as they change."""

    def __init__(self) -> None:
        self._out = console(stderr=True)
        self._live: Live | None = None
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._has_news = False
        self._logged: list[Failure] = []
        self._began = self._last_line = time.monotonic()

    def begin(self, run: RunFolder, episodes: int) -> None:
        self._manifest = manifest = run.manifest
        self._figures = LiveFigures(run, episodes)
        live = self._out.is_terminal and not self._out.is_dumb_terminal
        for notice in notices.about_setup(manifest):
            if live:
                lines = wrapped(text(notice), self._out.width - 4)
                self._out.print(Panel(Group(*lines), style="yellow"))
            else:
                say(self._out, notice)
        say(self._out, f"Running {counted(episodes, 'episode')} of {manifest.pack.name}")
        self._began = self._last_line = time.monotonic()
        if live:
            self._live = Live(
                get_renderable=self._frame, console=self._out, transient=True, redirect_stdout=False
            )
            self._live.start(refresh=True)
        else:
            threading.Thread(target=self._log_between_events, daemon=True).start()

    def event(self, event: Event) -> None:
        with self._lock:
            before = self._milestones()
            self._figures.add(event, time.monotonic())
            self._has_news = True
            if not self._live and self._milestones() != before:
                self._log()

    def close(self) -> None:
        with self._lock:
            self._closed.set()
        if self._live:
            self._live.stop()

    def _milestones(self) -> tuple[int, bool, bool]:
        """A log gets a line at once for each tenth of the run, its first retry and rate limit."""
        figures = self._figures
        tenths = figures.done * 10 // max(figures.total, 1)
        return tenths, bool(figures.latest_fault), bool(figures.rate_limits)

    def _log_between_events(self) -> None:
        while not self._closed.wait(1):
            with self._lock:
                pause = _SECONDS_BETWEEN_LINES if self._has_news else _SECONDS_OF_SILENCE
                if time.monotonic() - self._last_line >= pause and not self._closed.is_set():
                    self._log()

    def _log(self) -> None:
        figures = self._figures
        line = f"{figures.done}/{figures.total} done: {self._counts()}; {self._rate_and_cost()}"
        if figures.done < figures.total:
            line += f", {self._time_left()}"
        lines = [line, *(f"  {line}" for line in self._retries())]
        lines += [f"  {_told(one)}" for one in figures.failures if one not in self._logged]
        say(self._out, "\n".join(lines))
        self._logged = list(figures.failures)
        self._has_news, self._last_line = False, time.monotonic()

    def _frame(self) -> Group:
        with self._lock:
            figures = self._figures
            elapsed = duration(time.monotonic() - self._began)
            place = f" {figures.done}/{figures.total} in {elapsed}, {self._time_left()}"
            said = [
                Text.assemble(self._bar(), place),
                text(self._rate_and_cost(), "bold"),
                text(self._counts()),
            ]
            said += [text(line, "yellow") for line in self._retries()]
            said += [text(_told(f), "yellow" if f.is_error else "red") for f in figures.failures]
        lines = [line for one in said for line in _two_lines(one, self._out.width)]
        return Group(*lines[: max(self._out.height - 1, 1)])

    def _bar(self) -> Text:
        filled = _BAR_WIDTH * self._figures.done // max(self._figures.total, 1)
        done, rest = "#-" if self._out.options.ascii_only else "━─"
        return Text.assemble((done * filled, "green"), (rest * (_BAR_WIDTH - filled), "dim"))

    def _counts(self) -> str:
        figures = self._figures
        return (
            f"{figures.passed} passed, {figures.failed} failed, {counted(figures.errors, 'error')}, "
            f"{figures.running} running, {counted(figures.calls, 'call')}"
        )

    def _rate_and_cost(self) -> str:
        figures = self._figures
        line = f"pass rate {percent(figures.pass_rate)} so far"
        if figures.is_upper_bound:
            line += " (an upper bound)"
        if self._manifest.agent == "reference":
            line += " (the reference's, not a model's)"
        if self._manifest.models or self._manifest.agent not in OURS:
            line += f", cost {self._cost()}"
        return line

    def _cost(self) -> str:
        spent = self._figures.spent
        if spent.unpriced and spent.cost_usd:
            return f"at least {dollars(spent.cost_usd)}"
        if spent.unpriced and spent.tokens:
            return f"unknown ({counted(spent.tokens, 'token')})"
        if spent.tokens or spent.cost_usd:
            return dollars(spent.cost_usd)
        return "unknown"

    def _time_left(self) -> str:
        seconds = self._figures.seconds_left(time.monotonic())
        if seconds is None:
            return "time left unknown"
        return f"about {duration(max(seconds, 1))} left"

    def _retries(self) -> list[str]:
        figures = self._figures
        kinds = {"request": figures.request_retries, "episode": figures.episode_retries}
        retried = [counted(count, kind) for kind, count in kinds.items() if count]
        if not retried:
            return []
        lines = [f"retries: {', '.join(retried)}"]
        if figures.rate_limits:
            lines[0] += f"; {counted(figures.rate_limits, 'rate limit')}"
        if waiting := figures.waiting:
            lines.append(f"{waiting} waiting to retry after {_one_line(figures.latest_fault)}")
        return lines


def _told(failure: Failure) -> str:
    verdict = "error" if failure.is_error else "failed"
    return f"{verdict} {failure.episode_id}: {_one_line(failure.cause)}"


def _one_line(cause: str) -> str:
    """So that a model's or a provider's words cannot pose as a line of ours."""
    line = " ".join(cause[: 10 * _LONGEST_CAUSE].split())
    if len(line) > _LONGEST_CAUSE:
        return f"{line[:_LONGEST_CAUSE]}..."
    return line


def _two_lines(words: Text, width: int) -> list[Text]:
    """None is wider than the screen, or the view could not be drawn over itself."""
    first, *rest = wrapped(words, width)
    lines = [first]
    if rest:
        lines.append(Text.assemble("  ", Text(" ").join(rest), style=words.style))
    for line in lines:
        if line.cell_len > width:
            line.truncate(max(width - 3, 0), overflow="crop")
            line.append("...")
    return lines
