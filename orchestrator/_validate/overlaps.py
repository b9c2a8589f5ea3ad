"""Warnings about a pack's variety. None of them makes a score wrong."""

import collections
import re
from collections.abc import Iterator

from orchestrator._packs.format.pack_file import Task
from orchestrator._packs.pack import Pack

from . import fixes
from .findings import Finding

_FEWEST_FOR_A_TEMPLATE = 5


def overlaps(pack: Pack, tasks: list[Task]) -> Iterator[Finding]:
    by_content: dict[str, Task] = {}
    by_template: dict[tuple[object, ...], list[Task]] = collections.defaultdict(list)
    for task in tasks:
        first = by_content.setdefault(
            pack.task_digest(task.model_copy(update={"id": "", "family": ""})), task
        )
        if first is not task:
            yield Finding(
                task_id=task.id,
                check="duplicate",
                message=f"It is the same task as {first.id}.",
                fix=fixes.DUPLICATE,
            )
        by_template[_template(task)].append(task)

    shared = [group for group in by_template.values() if _splits_apart(pack, group)]
    if shared:
        message = (
            f"{sum(map(len, shared))} tasks come from templates that span splits, "
            f"such as {' and '.join(_splits_apart(pack, shared[0]))}. "
            "Tuning on one split will flatter the other."
        )
        yield Finding(
            task_id=None, check="template_spans_splits", message=message, fix=fixes.SPANS_SPLITS
        )
    largest = max(by_template.values(), key=len)
    if len(largest) >= _FEWEST_FOR_A_TEMPLATE and 2 * len(largest) > len(tasks):
        message = f"{len(largest)} of {len(tasks)} tasks share the template of {largest[0].id}."
        yield Finding(task_id=None, check="one_template", message=message, fix=fixes.ONE_TEMPLATE)


def _template(task: Task) -> tuple[object, ...]:
    """The prompt without its ids and numbers, the reference's tools, and the workspace's files."""
    return (
        re.sub(r"\S*\d\S*", "#", task.goal),
        *(step.tool for step in task.reference),
        *task.workspace.files,
    )


def _splits_apart(pack: Pack, group: list[Task]) -> list[str]:
    """Two of these tasks that share no split, if there are any."""
    # Splits that each have a figure are reported side by side, and neither is held out.
    reported = {figure.split for figure in pack.file.figures.values()} - {None}
    splits = {
        n: one for n, one in pack.file.splits.items() if len(reported) < 2 or n not in reported
    }
    task_by_splits = {
        frozenset(n for n, split in splits.items() if split.holds(task)): task.id for task in group
    }
    task_by_splits.pop(frozenset(), None)
    whole = {name for name in splits if all(name in held for held in task_by_splits)}
    pairs = (
        [task_by_splits[a], task_by_splits[b]]
        for a in task_by_splits
        for b in task_by_splits
        if a - whole and b - whole and a & b <= whole
    )
    return next(pairs, [])
