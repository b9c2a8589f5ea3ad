"""Remembers what is worked out from a task, which each of its episodes would work out again."""

import functools
from collections.abc import Callable
from typing import TypeVar

from .format.pack_file import Task

P = TypeVar("P")
T = TypeVar("T")

_MOST_TASKS = 512


class _ThisTask:
    """Equal only for the very same task. Comparing their contents would cost what is saved."""

    def __init__(self, task: Task) -> None:
        self.task = task

    def __hash__(self) -> int:
        return id(self.task)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _ThisTask) and other.task is self.task


def per_task(work: Callable[[P, Task], T]) -> Callable[[P, Task], T]:
    """For a function of a pack and a task, whose result is small and is never changed."""

    @functools.lru_cache(maxsize=_MOST_TASKS)
    def remembered(pack: P, this: _ThisTask) -> T:
        return work(pack, this.task)

    @functools.wraps(work)
    def call(pack: P, task: Task) -> T:
        return remembered(pack, _ThisTask(task))

    return call
