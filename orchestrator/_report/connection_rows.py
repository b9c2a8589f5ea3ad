"""An episode's connections to allowed hosts, with like ones added up, for the terminal and pages."""

import json
from collections.abc import Sequence

from rich.console import Console

from orchestrate_scorers.connection import Connection

from .text import say, table

HEADINGS = ["By", "Host", "Outcome", "Times", "Bytes sent", "Bytes received"]
_MOST_ROWS = 40


def print_connections(out: Console, connections: Sequence[Connection], *, full: bool) -> None:
    if not (rows := connection_rows(connections)):
        return
    shown = rows if full else rows[:_MOST_ROWS]
    say(out, "connections", "bold cyan")
    out.print(table(HEADINGS, shown, right=[3, 4, 5]))
    if left_out := len(rows) - len(shown):
        say(out, f"… {left_out:,} more, which --full shows", "dim")


def connections_card(connections: Sequence[Connection]) -> dict[str, object]:
    """For a page."""
    rows = connection_rows(connections)
    return {"headings": HEADINGS, "rows": rows[:_MOST_ROWS], "left_out": len(rows[_MOST_ROWS:])}


def connection_rows(connections: Sequence[Connection]) -> list[list[str]]:
    """In the order in which each first happened."""
    alike: dict[tuple[str, str, str], list[Connection]] = {}
    for one in connections:
        outcome = ": ".join(filter(None, [one.outcome, one.why]))
        alike.setdefault((one.by, _place(one), outcome), []).append(one)
    return [
        [
            *key,
            f"{len(group):,}",
            f"{sum(one.bytes_sent for one in group):,}",
            f"{sum(one.bytes_received for one in group):,}",
        ]
        for key, group in alike.items()
    ]


def _place(connection: Connection) -> str:
    host = connection.host if connection.host.isprintable() else json.dumps(connection.host)
    if connection.protocol == "dns":
        return f"{host} (lookup)"
    return f"{host or '(no name)'}:{connection.port}"
