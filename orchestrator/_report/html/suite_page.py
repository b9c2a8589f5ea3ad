"""The page of a suite: each pack's pass rate over time, by agent and by the pack's version."""

import os
import re
import urllib.parse
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from pydantic import BaseModel

from orchestrator._store.derived import REPORT
from orchestrator._suite.current import as_it_stands
from orchestrator._suite.history import Record

from .page import write_page

_PROBLEMS = {1: ["A gate failed."], 3: ["It could not be judged."], 130: ["It was interrupted."]}
_CHANGED = "It has changed since its night, whose gates have not seen these scores."


class TrendPoint(BaseModel):
    """One run of one pack by one agent."""

    pack: str
    version: str
    digest: str
    agent: str
    pack_label: str = ""
    agent_label: str = ""
    """What the suite calls each. The page shows these, where there are any."""
    night: str = ""
    created: str
    """In ISO 8601. The runs of one pass of the suite share it."""
    pass_rate: float | None
    pass_rate_ci95: tuple[float, float] | None
    scored: int
    planned: int
    cost_usd: float | None = None
    problems: list[str] = []
    """The gates that it failed, or why it did not run."""
    folder: Path | None = None


def trend_points(records: Sequence[Record], home: Path) -> list[TrendPoint]:
    """From the history in a suite's folder, and the runs that are still there."""
    began: dict[str, str] = {}
    for record in records:
        # A run's id starts with the time at which it was made.
        made = datetime.strptime(record.run_id[:15], "%Y%m%d-%H%M%S").replace(tzinfo=UTC)
        began.setdefault(record.night, made.isoformat())
    return [_point(record, home, began[record.night]) for record in records]


def _point(recorded: Record, home: Path, created: str) -> TrendPoint:
    record = as_it_stands(recorded, home)
    problems = _PROBLEMS.get(record.exit_code, []) if record == recorded else [_CHANGED]
    agent = _agent_name(record.agent, record.model)
    pack_label, agent_label = _labels(record, agent)
    return TrendPoint(
        **record.model_dump(
            include={"pass_rate", "pass_rate_ci95", "scored", "planned", "cost_usd", "night"}
        ),
        pack=record.pack.name,
        version=record.pack.version,
        digest=record.pack.digest,
        agent=agent,
        pack_label=pack_label,
        agent_label=agent_label,
        created=created,
        problems=problems,
        folder=home / record.night / record.name,
    )


def _labels(record: Record, agent: str) -> tuple[str, str]:
    """From the run's name, PACK--AGENT, which is all that the history has of them."""
    pack, _, label = record.name.partition("--")
    if record.name.startswith(f"{record.pack.name}--"):
        pack, label = record.pack.name, record.name.removeprefix(f"{record.pack.name}--")
    # An agent with no label is named after itself, respelt to suit a folder.
    own = _agent_name(Path(record.agent).name, record.model)
    respelt = re.sub(r"[^A-Za-z0-9._-]+", "-", own)
    if f"{label}--".startswith(f"{respelt}--"):
        label = agent + label.removeprefix(respelt)
    return pack, label


def _agent_name(agent: str, model: str | None) -> str:
    if model and agent == "model":
        return model
    return " ".join(filter(None, [agent, model]))


def write_suite_page(name: str, points: Sequence[TrendPoint], file: Path) -> None:
    rows = [
        {**point.model_dump(exclude={"folder"}), "report": _link(point.folder, file)}
        for point in sorted(points, key=lambda point: point.created)
    ]
    write_page(file, ["suite.js"], {"data": {"name": name, "runs": rows}})


def _link(folder: Path | None, page: Path) -> str | None:
    if folder is None or not (folder / REPORT).is_file():
        return None
    # With "./" first, no folder's name can pose as a scheme or a host.
    return "./" + urllib.parse.quote(os.fsencode(os.path.relpath(folder / REPORT, page.parent)))
