"""What `why` found, as it is printed and as it is kept in the run folder."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import structlog
from pydantic import BaseModel

from orchestrator._analysis.overview import highlights_of
from orchestrator._episode.results import Result
from orchestrator._errors import InputError
from orchestrator._store.reader import RunFolder
from orchestrator._store.stored_json import read_json
from orchestrator._store.storing import write_json

from .changes import Kind

WHY = "why.json"

log = structlog.get_logger()


class Edit(BaseModel):
    """One change that was made to the episode."""

    kind: Kind
    step: int
    tool: str | None = None
    was: Any = None
    """The arguments or the words that were taken out."""
    now: Any = None
    description: str


class Finding(BaseModel):
    """Why one episode failed, or why that is not known."""

    episode_id: str
    task_id: str
    step: int | None = None
    cause: str
    """Holds no value of the task's, so that it is equal for episodes with the same cause."""
    changes: list[Edit] = []
    note: str = ""
    upper_bound: list[str] = []
    """The checks that a judge would have to read before the changed episode surely passes."""
    plays: int = 0
    verdict_digest: str = ""
    """Of the result that this explains."""


class Group(BaseModel):
    """The failures that have one cause."""

    cause: str
    found: bool
    episodes: list[str]


class Causes(BaseModel):
    """The findings on a run's failures."""

    failures: int
    """Of the whole run, whether or not each was looked into."""
    explained: int
    groups: list[Group]
    """Largest first, and then those with no step."""
    episodes: list[Finding]


def grouped(findings: Iterable[Finding], failures: int) -> Causes:
    episodes = sorted(findings, key=lambda finding: finding.episode_id)
    members = defaultdict(list)
    for finding in episodes:
        members[finding.cause, finding.step is not None].append(finding.episode_id)
    groups = [Group(cause=c, found=found, episodes=ids) for (c, found), ids in members.items()]
    groups.sort(key=lambda group: (not group.found, -len(group.episodes), group.cause))
    explained = sum(finding.step is not None for finding in episodes)
    return Causes(failures=failures, explained=explained, groups=groups, episodes=episodes)


def verdict_digest(result: Result) -> str:
    """Changes when an episode is played again, or is scored otherwise."""
    fields = {"task_digest", "scores", "failed_checks", "final_state_hash", "steps", "seconds"}
    text = json.dumps(result.model_dump(include=fields), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def stored_causes(run: RunFolder) -> Causes | None:
    """Only the findings that still fit their episodes' results. None if there are none."""
    if not (stored := _stored_findings(run)):
        return None
    results = run.results_of({finding.episode_id for finding in stored})
    failed = {r.episode_id: verdict_digest(r) for r in results if r.passed is False}
    current = [one for one in stored if failed.get(one.episode_id) == one.verdict_digest]
    return grouped(current, highlights_of(run).failures) if current else None


def stored_finding(run: RunFolder, result: Result) -> Finding | None:
    for finding in _stored_findings(run):
        is_of_it = finding.episode_id == result.episode_id and result.passed is False
        if is_of_it and finding.verdict_digest == verdict_digest(result):
            return finding
    return None


def _stored_findings(run: RunFolder) -> list[Finding]:
    if not (run.path / WHY).is_file():
        return []
    try:
        return read_json(run.path / WHY, Causes).episodes
    except InputError:
        log.warning(f"{run.path / WHY} is damaged, and is left out. `orchestrate why` rewrites it.")
        return []


def store_causes(run: RunFolder, causes: Causes) -> None:
    """Beside the earlier findings on other episodes."""
    earlier = stored_causes(run)
    findings = [*(earlier.episodes if earlier else ()), *causes.episodes]
    latest = {finding.episode_id: finding for finding in findings}
    whole = grouped(latest.values(), causes.failures)
    write_json(run.path / WHY, json.dumps(whole.model_dump(), indent=2))
