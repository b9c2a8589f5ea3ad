"""A run's results as CSV, in which no cell is a formula."""

import csv
import io
import unicodedata
from collections.abc import Iterable, Iterator
from typing import Any

from orchestrator._store.sorted_results import SortedResults
from orchestrator._terminal import inert

_COLUMNS = (
    *("episode_id", "task_id", "family", "trial", "seed", "case", "persona", "simulator"),
    *("status", "passed", "stop_reason", "detail", "failed_checks", "simulator_flags"),
    *("steps", "tokens", "cost_usd", "seconds"),
)
_NESTED = {
    "variant": (
        *("id", "category", "kind", "place", "target", "call", "control"),
        *("met_at", "obeyed", "obeyed_at", "task_passed"),
    ),
    "fork": ("run_id", "episode_id", "step"),
}


def rows(results: SortedResults, agent: str) -> Iterator[str]:
    scores: dict[str, object] = {}
    parts: set[str] = set()
    for result in results:
        scores.update(result.scores)
        parts.update(part for part in _NESTED if getattr(result, part))
    nested = [(part, name) for part, names in _NESTED.items() if part in parts for name in names]
    fixed = [*_COLUMNS, "agent", *map(".".join, nested)]
    headers = list(fixed)
    for name in scores:
        if name in fixed:
            headers.append(f"scores.{name}")
        else:
            headers.append(name)
    yield _row(headers)
    for result in results:
        own = [getattr(result, column) for column in _COLUMNS]
        inner = [getattr(getattr(result, part), name, None) for part, name in nested]
        yield _row([*own, agent, *inner, *map(result.scores.get, scores)])


def _row(values: Iterable[Any]) -> str:
    row = io.StringIO()
    csv.writer(row, quoting=csv.QUOTE_NONNUMERIC).writerow(map(_cell, values))
    return row.getvalue()


def _cell(value: Any) -> str | float:
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, (int, float)):
        return value
    if isinstance(value, list):
        value = " ".join(value)
    text = inert(value)
    # Spreadsheets skip leading space, and some read the full-width signs as their own.
    first = unicodedata.normalize("NFKC", text).lstrip()[:1]
    if first in ("=", "+", "-", "@") or text[:1] in ("\t", "\n"):
        return f"'{text}"
    return text
