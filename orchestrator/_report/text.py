"""Pieces of terminal output. No text given to these is ever read as markup or an escape."""

import os
from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.text import Text

from orchestrator._terminal import inert
from orchestrator._wording import counted as counted

from .layout import Table, wrapped

_PIPED_WIDTH = 80


def console(*, stderr: bool = False) -> Console:
    # Without soft_wrap, Rich would cut off a word that is wider than the screen.
    made = Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)
    if not made.is_terminal and not os.environ.get("COLUMNS", "").isdecimal():
        made.width = _PIPED_WIDTH
    if made.width < 1:
        made.width = _PIPED_WIDTH
    return made


def text(value: object, style: str = "") -> Text:
    return Text(inert(str(value)), style=style)


def say(out: Console, value: object = "", style: str = "") -> None:
    out.print(text(value, style), soft_wrap=True)


def paragraph(out: Console, value: object, style: str = "") -> None:
    """Prose, which a terminal would break within a word. In a log it stays one line, for grep."""
    if not out.is_terminal:
        say(out, value, style)
        return
    for line in wrapped(text(value, style), out.width):
        out.print(line, soft_wrap=True)


def table(
    headers: Sequence[str], rows: Iterable[Sequence[object]], right: Sequence[int] = ()
) -> Table:
    return Table([*map(_cell, headers)], [[*map(_cell, row)] for row in rows], right)


def _cell(value: object) -> Text:
    cell = value.copy() if isinstance(value, Text) else text(value)
    cell.expand_tabs(4)
    return cell


def percent(share: float | None) -> str:
    if share is None:
        return "n/a"
    if 0 < share < 1:
        # Never round a near miss up to perfect, or a rare pass down to none.
        share = min(max(share, 0.001), 0.999)
    return f"{share:.1%}"


def interval(ends: tuple[float, float] | None) -> str:
    if not ends:
        return "n/a"
    return f"{percent(ends[0])} to {percent(ends[1])}"


def dollars(cost: float | None, decimals: int = 4) -> str:
    if cost is None:
        return "unknown"
    return f"${cost:,.{decimals}f}"


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    if minutes:
        return f"{minutes} min {rest} s"
    return f"{rest} s"


def agent_label(agent: str, model: str | None, transcripts_of: str | None = None) -> str:
    if transcripts_of:
        return f"{agent} (transcripts of {transcripts_of})"
    if not model:
        return agent
    return f"{agent} ({model})"


def subagent_label(name: str) -> str:
    """One with no name of its own is called `subagent 1` already."""
    return f"subagent {name.removeprefix('subagent ')}"


def number(value: bool | float | None) -> str:
    if value is None:
        return "n/a"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return str(value)
    # Never round one breach among thousands away.
    return f"{min(max(value, 0.001), 0.999) if 0 < value < 1 else value:.3f}"


def listed(names: Sequence[str], most: int = 10) -> str:
    shown = ", ".join(names[:most])
    if len(names) <= most:
        return shown
    return f"{shown} and {len(names) - most:,} more"


def clipped(value: str, most: int) -> str:
    if len(value) <= most:
        return value
    return f"{value[:most]}… ({len(value) - most:,} more characters)"


def clipped_start(value: str, most: int) -> str:
    if len(value) <= most:
        return value
    return f"({len(value) - most:,} earlier characters) …{value[-most:]}"
