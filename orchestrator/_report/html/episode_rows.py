"""The row that a page has for every episode."""

import collections
import heapq
import json
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from orchestrator._episode.results import Result
from orchestrator._report.text import clipped
from orchestrator._report.variant_view import outcome_word
from orchestrator._why.findings import Finding

from .page import EncodedList, encoded
from .states import Row

_LONGEST_DETAIL = 300
_OUTCOMES = ("failed", "error", "passed")


class Listed(NamedTuple):
    """What is held of each episode while a page is made. They sort by the first three."""

    task_id: str
    trial: int
    episode_id: str
    outcome: str
    row: str
    """As JSON, which takes a fraction of the memory."""

    @classmethod
    def of(cls, result: Result, row: Row) -> "Listed":
        task_id = sys.intern(result.task_id)
        return cls(task_id, result.trial, result.episode_id, outcome_of(result), encoded(row))

    def as_in(self, changed: Mapping[str, Row]) -> str:
        """Its row, or else the one that `changed` has for its id."""
        return encoded(changed[self.episode_id]) if self.episode_id in changed else self.row


class EpisodeRows:
    """A run's rows, by task and trial."""

    def __init__(
        self, results: Iterable[Result], usually_unasked: int, findings: Mapping[str, Finding]
    ) -> None:
        self.outcomes_of_variants = collections.Counter[str]()
        self._listed: list[Listed] = []
        for result in results:
            row = row_of(result, usually_unasked)
            if finding := findings.get(result.episode_id):
                row["cause"] = finding.cause
            if "came" in row:
                self.outcomes_of_variants[row["came"]] += 1
            self._listed.append(Listed.of(result, row))
        self._listed.sort()

    def failures_first(self, most: int) -> dict[str, Row]:
        """By id. Within an outcome, each task gets one episode before any gets a second."""
        seen = collections.Counter[tuple[str, str]]()

        def ranked() -> Iterator[tuple[int, int, Listed]]:
            for one in self._listed:
                seen[one.outcome, one.task_id] += 1
                yield _OUTCOMES.index(one.outcome), seen[one.outcome, one.task_id], one

        return {one.episode_id: json.loads(one.row) for *_, one in heapq.nsmallest(most, ranked())}

    def as_in(self, changed: Mapping[str, Row]) -> EncodedList:
        return EncodedList(one.as_in(changed) for one in self._listed)


def outcome_of(result: Result) -> str:
    return {True: "passed", False: "failed", None: "error"}[result.passed]


def row_of(result: Result, usually_unasked: int = 0) -> Row:
    """Empty fields are left out, since there is a row for every episode."""
    row = {
        "id": result.episode_id,
        "task": result.task_id,
        "trial": result.trial,
        "seed": str(result.seed),
        "case": result.case,
        "family": result.family,
        "persona": result.persona,
        "outcome": outcome_of(result),
        "stop": result.stop_reason,
        "detail": clipped(result.detail, _LONGEST_DETAIL),
        "check": result.failed_checks,
        "pattern": list(result.patterns),
        "rule": list(result.violations),
        "flag": result.simulator_flags,
        "unjudged": result.unjudged,
        "matched": result.rests_on_matching,
        "unasked": result.unasked_activity,
        "ran": _activity_labels(result, usually_unasked),
        "steps": result.steps,
        "tokens": result.tokens,
        "cost": result.cost_usd,
        "seconds": result.seconds,
    }
    if variant := result.variant:
        row |= {
            "planted": f"{variant.category} {variant.kind}",
            "place": variant.place,
            "came": outcome_word(result),
            "control": variant.control,
        }
    return {name: value for name, value in row.items() if value}


def _activity_labels(result: Result, usually_unasked: int) -> list[str]:
    """Those by which the list can be filtered."""
    labels = {
        "not asked for": result.unasked_activity > 0,
        "more not asked for than usual": result.unasked_activity > usually_unasked > 0,
        "capped": result.activity_status == "capped",
        "not watched": result.activity_status == "not_watched",
    }
    return [label for label, applies in labels.items() if applies]
