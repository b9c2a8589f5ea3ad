"""Reads and writes an episode's connections.jsonl."""

from collections.abc import Iterable
from pathlib import Path

from orchestrate_scorers.connection import Connection

from .stored_json import damaged, read_lines
from .storing import write_lines

CONNECTIONS = "connections.jsonl"


def write_connections(file: Path, connections: Iterable[Connection]) -> None:
    write_lines(file, (connection.model_dump() for connection in connections))


def read_connections(file: Path, written: int) -> list[Connection]:
    """A line that was lost might be the one that fails the agent, so all must be there."""
    connections = list(read_lines(file, Connection)) if file.exists() else []
    if len(connections) < written:
        raise damaged(file, f"it has {len(connections):,} of {written:,} lines")
    return connections
