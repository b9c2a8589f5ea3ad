"""An episode's connections to allowed hosts, with like ones added up, for the terminal and pages."""

import json
from collections.abc import Sequence

from orchestrate_scorers.connection import Connection

HEADINGS = ["By", "Host", "Outcome", "Times", "Bytes sent", "Bytes received"]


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
