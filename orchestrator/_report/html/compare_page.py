"""The page of a comparison, with each pair of episodes side by side."""

import collections
from pathlib import Path

from orchestrator._analysis.comparison import Comparison
from orchestrator._episode.results import Result
from orchestrator._report.compare_view import cautions, findings, moved_scores, points
from orchestrator._report.notices import about_records
from orchestrator._report.prompt_view import title
from orchestrator._store.reader import RunFolder

from .episodes import EvidenceReader, EvidenceStore, row_of
from .page import write_page
from .run_page import about

_SCRIPTS = ("activity.js", "timeline.js", "episode.js", "compare.js")
# Whether each side passed. Regressions get the page's room first, then fixes.
_OUTCOME_ORDER = [(True, False), (False, True), (False, False), (True, True)]


def write_compare_page(
    first: RunFolder, second: RunFolder, comparison: Comparison, file: Path
) -> None:
    old, new = _scored_by_task(first), _scored_by_task(second)
    paired = (old.keys() & new.keys()) - set(comparison.unpaired.changed)
    # As in the comparison, the trials that only one side has are left out.
    pairs = {task: list(zip(old[task], new[task], strict=False)) for task in sorted(paired)}
    rows = {task: [(row_of(a), row_of(b)) for a, b in each] for task, each in pairs.items()}

    seen = collections.Counter[tuple[str, int]]()
    ranked = []
    for task, each in pairs.items():
        for index, (a, b) in enumerate(each):
            kind = _OUTCOME_ORDER.index((bool(a.passed), bool(b.passed)))
            seen[task, kind] += 1
            ranked.append((a.passed == b.passed, seen[task, kind], kind, task, index))
    store = EvidenceStore()
    readers = EvidenceReader(first), EvidenceReader(second)
    for *_, task, index in sorted(ranked):
        evidence = [r.read(result) for r, result in zip(readers, pairs[task][index], strict=True)]
        if not store.keep(rows[task][index], evidence):
            break

    runs = about(first.manifest), about(second.manifest)
    for about_run, run in zip(runs, (first, second), strict=True):
        about_run["notices"] += about_records(run.results())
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
        "tasks": [{"id": task, "pairs": each} for task, each in rows.items()],
    }
    write_page(file, _SCRIPTS, {**store.blocks, "data": data})


def _scored_by_task(run: RunFolder) -> dict[str, list[Result]]:
    tasks = collections.defaultdict(list)
    for result in sorted(run.results(), key=lambda result: result.trial):
        if result.status == "scored":
            tasks[result.task_id].append(result)
    return tasks


def _by_side(first: list[str], second: list[str]) -> list[str]:
    sides = {(True, True): "Both runs", (True, False): "First run", (False, True): "Second run"}
    return [f"{sides[n in first, n in second]}: {n}" for n in dict.fromkeys([*first, *second])]
