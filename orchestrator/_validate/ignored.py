"""Warns of criteria about the agent's words that are scored, and decide nothing."""

from collections.abc import Iterator

from orchestrate_scorers.checks.communicated import communicated, withheld
from orchestrate_scorers.checks.interaction import interaction
from orchestrator._packs.format.pack_file import Task
from orchestrator._packs.pack import Pack

from . import fixes
from .findings import Finding

_SCORES = (
    ("communicate", communicated, "communicated"),
    ("withhold", withheld, "withheld"),
    ("must_name", interaction, "confirmed_before_irreversible"),
)


def ignored_criteria(pack: Pack, tasks: list[Task]) -> Iterator[Finding]:
    for key, scorer, score in _SCORES:
        # A pack's own scorer may read the section in the place of ours.
        if scorer not in pack.available_scorers.values():
            continue
        ids = [t.id for t in tasks if _sets(pack, t, key) and score not in t.criteria.reward_basis]
        if ids:
            where = ids[0] if len(ids) == 1 else f"{len(ids)} tasks, such as {ids[0]}"
            message = (
                f"`{key}` is set in {where}, but reward_basis lacks {score}, "
                "so an agent that breaks it can pass."
            )
            fix = fixes.IGNORED.format(score)
            yield Finding(task_id=None, check="ignored", message=message, fix=fix)


def _sets(pack: Pack, task: Task, key: str) -> bool:
    sections = task.criteria.model_extra or {}
    if key != "must_name":
        return bool(sections.get(key))
    # A pack may have consent reported on every task, by way of its defaults, and require it on none.
    shared = (pack.file.defaults.get("criteria") or {}).get("interaction") or {}
    rule = (sections.get("interaction") or {}).get(key)
    return bool(rule and rule != shared.get(key))
