"""history.jsonl: what each night's runs scored. Lines are only ever added."""

import json
from pathlib import Path

import structlog
from pydantic import BaseModel, ValidationError

from orchestrator._store.manifest import PackStamp
from orchestrator._store.reader import MANIFEST
from orchestrator._store.suite_folder import HISTORY

log = structlog.get_logger()


class Record(BaseModel):
    """A line of history.jsonl: one run of one night."""

    night: str
    name: str
    """The run's folder within the night's, the same each night."""
    run_id: str
    pack: PackStamp
    agent: str
    model: str | None
    resolved: list[str]
    planned: int
    scored: int
    pass_rate: float | None
    pass_rate_ci95: tuple[float, float] | None
    upper_bound_passes: int
    cost_usd: float | None
    exit_code: int
    suite: str = ""
    """Its name, for a command that redraws the page of trends without the suite's file."""


class History:
    """A suite's records, in the order in which they were written."""

    def __init__(self, home: Path) -> None:
        self.home = home
        self._file = home / HISTORY
        self._starts_damaged = False
        self._records: list[Record] = []
        lines = self._file.read_bytes().splitlines() if self._file.exists() else []
        for number, line in enumerate(lines, start=1):
            try:
                self._records.append(Record.model_validate_json(line))
            except ValidationError:
                self._starts_damaged |= bool(line.strip()) and not self._records
                log.warning(f"{self._file}, line {number}: is damaged, and is left out")

    def nights(self, name: str) -> list[Record]:
        """Each night's last word on this run, in the order in which the nights began."""
        return list({r.night: r for r in self._records if r.name == name}.values())

    def latest(self) -> list[Record]:
        """Each night's last word on every run."""
        return list({(record.night, record.name): record for record in self._records}.values())

    def before(self, night: str, name: str) -> list[Record]:
        """So that resuming an old night never takes a later one as its baseline."""
        order = list(dict.fromkeys([*(record.night for record in self._records), night]))
        earlier = set(order[: order.index(night)])
        found = [record for record in self.nights(name) if record.night in earlier]
        return sorted(found, key=lambda record: order.index(record.night))

    def is_first(self, night: str) -> bool:
        """Not where a damaged line or a run's folder tells of a night that the history has lost."""
        nights = [*(record.night for record in self._records), night]
        if nights[0] != night or self._starts_damaged:
            return False
        return {file.parents[1].name for file in self.home.glob(f"*/*--*/{MANIFEST}")} <= set(
            nights
        )

    def add(self, record: Record) -> None:
        if record in self.nights(record.name):
            return
        with self._file.open("a+b") as lines:
            lines.seek(max(lines.tell() - 1, 0))
            torn = lines.read(1) not in (b"", b"\n")
            if torn:
                lines.write(b"\n")
            lines.write(json.dumps(record.model_dump()).encode() + b"\n")
        self._records.append(record)
