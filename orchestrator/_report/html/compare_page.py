"""The page of a comparison, with each pair of episodes side by side."""

import collections
import json
from pathlib import Path

from orchestrator._analysis.comparison import Comparison
from orchestrator._analysis.overview import highlights_of
from orchestrator._report.compare_view import cautions, findings, moved_scores, points
from orchestrator._report.notices import about_records
from orchestrator._report.prompt_view import title
from orchestrator._store.reader import RunFolder

from .episode_rows import Listed, row_of
from .episodes import EvidenceReader, EvidenceStore
from .page import EncodedList, encoded, write_page
from .run_page import about
from .states import Row

_SCRIPTS = ("activity.js", "timeline.js", "episode.js", "compare.js")
# Whether each side passed. Regressions get the page's room first, then fixes.
_OUTCOME_ORDER = [(True, False), (False, True), (False, False), (True, True)]

_Pair = tuple[Listed, Listed]


def write_compare_page(
    first: RunFolder, second: RunFolder, comparison: Comparison, file: Path
) -> None:
    old, new = _scored_by_task(first), _scored_by_task(second)
    paired = (old.keys() & new.keys()) - set(comparison.unpaired.changed)
    # As in the comparison, the trials that only one side has are left out.
    pairs = {task: list(zip(old[task], new[task], strict=False)) for task in sorted(paired)}
    store = EvidenceStore()
    changed = _add_evidence(store, (first, second), _most_telling(pairs, store.most // 2))

    def task_row(task: str) -> str:
        rows = ",".join(f"[{a.as_in(changed[0])},{b.as_in(changed[1])}]" for a, b in pairs[task])
        return f'{{"id":{encoded(task)},"pairs":[{rows}]}}'

    runs = about(first.manifest), about(second.manifest)
    for about_run, run in zip(runs, (first, second), strict=True):
        about_run["notices"] += about_records(highlights_of(run))
    difference = interval = None
    if comparison.difference is not None:
        difference = points(comparison.difference)
    if comparison.difference_ci95:
        interval = " to ".join(map(points, comparison.difference_ci95))
    data = {
        "runs": runs,
        "comparison": comparison.model_dump(),
        "difference": difference,
        "interval": interval,
        "prompts": [{"title": title(one), "diff": one.diff} for one in comparison.prompt_changes],
        "findings": findings(comparison),
        "moved": moved_scores(comparison),
        "notices": [*_by_side(runs[0]["notices"], runs[1]["notices"]), *cautions(comparison)],
        "tasks": EncodedList(map(task_row, pairs)),
    }
    write_page(file, _SCRIPTS, {**store.blocks, "data": data})


def _scored_by_task(run: RunFolder) -> dict[str, list[Listed]]:
    tasks = collections.defaultdict(list)
    for result in run.results():
        if result.status == "scored":
            tasks[result.task_id].append(Listed.of(result, row_of(result)))
    return {task: sorted(each, key=lambda one: one.trial) for task, each in tasks.items()}


def _most_telling(pairs: dict[str, list[_Pair]], most: int) -> list[_Pair]:
    seen = collections.Counter[tuple[str, int]]()
    ranked = []
    for task, each in pairs.items():
        for index, (a, b) in enumerate(each):
            kind = _OUTCOME_ORDER.index((a.outcome == "passed", b.outcome == "passed"))
            seen[task, kind] += 1
            ranked.append((a.outcome == b.outcome, seen[task, kind], kind, task, index))
    return [pairs[task][index] for *_, task, index in sorted(ranked)[:most]]


def _add_evidence(
    store: EvidenceStore, runs: tuple[RunFolder, RunFolder], pairs: list[_Pair]
) -> list[dict[str, Row]]:
    """For each run, the rows that name their evidence, by id."""
    readers = [EvidenceReader(run) for run in runs]
    results = [
        {r.episode_id: r for r in run.results_of({pair[side].episode_id for pair in pairs})}
        for side, run in enumerate(runs)
    ]
    changed: list[dict[str, Row]] = [{}, {}]
    for pair in pairs:
        rows, evidence = [], []
        for side, one in enumerate(pair):
            rows.append(changed[side].setdefault(one.episode_id, json.loads(one.row)))
            evidence.append(readers[side].read(results[side][one.episode_id]))
        if not store.keep(rows, evidence):
            break
    return changed


def _by_side(first: list[str], second: list[str]) -> list[str]:
    sides = {(True, True): "Both runs", (True, False): "First run", (False, True): "Second run"}
    return [f"{sides[n in first, n in second]}: {n}" for n in dict.fromkeys([*first, *second])]
