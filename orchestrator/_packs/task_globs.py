"""How `--tasks` and `--must-pass` name tasks."""

from fnmatch import fnmatchcase


def names_task(glob: str, task_id: str) -> bool:
    """An id names its own task, even if it holds a glob's characters."""
    return glob == task_id or fnmatchcase(task_id, glob)
