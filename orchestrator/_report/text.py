"""Pieces of terminal output. No text given to these is ever read as markup or an escape."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from orchestrator._terminal import inert

_PIPED_WIDTH = 160


def console(*, stderr: bool = False) -> Console:
    made = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not made.is_terminal:
        made.width = _PIPED_WIDTH
    return made


def text(value: object, style: str = "") -> Text:
    return Text(inert(str(value)), style=style)


def say(out: Console, value: object = "", style: str = "") -> None:
    out.print(text(value, style), soft_wrap=True)


def table(
    headers: Sequence[str], rows: Iterable[Sequence[object]], right: Sequence[int] = ()
) -> Table:
    made = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for index, header in enumerate(headers):
        if index in right:
            made.add_column(text(header), justify="right", overflow="fold")
        else:
            made.add_column(text(header), overflow="fold")
    for row in rows:
        made.add_row(*map(_cell, row))
    return made


def _cell(value: object) -> Text:
    return value if isinstance(value, Text) else text(value)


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


def agent_label(agent: str, model: str | None) -> str:
    if not model:
        return agent
    return f"{agent} ({model})"


def number(value: bool | float | None) -> str:
    if value is None:
        return "n/a"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return str(value)
    return f"{value:.3f}"


def counted(count: int, noun: str) -> str:
    ending = "" if count == 1 else "s"
    return f"{count:,} {noun}{ending}"


def listed(names: Sequence[str], most: int = 10) -> str:
    shown = ", ".join(names[:most])
    if len(names) <= most:
        return shown
    return f"{shown} and {len(names) - most:,} more"


def clipped(value: str, most: int) -> str:
    if len(value) <= most:
        return value
    return f"{value[:most]}… ({len(value) - most:,} more characters)"
