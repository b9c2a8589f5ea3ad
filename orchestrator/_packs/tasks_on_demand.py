"""One seed's tasks, for a caller that plays few of them. Each is checked when it is asked for."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from .format.pack_file import Task


class Unchecked(NamedTuple):
    """A task as its source gave it."""

    value: Any
    """With the pack's defaults."""
    load: Callable[[], Task]


class TasksOnDemand(Mapping[str, Task]):
    """Raises ValueError for tasks whose ids or criteria it cannot make out."""

    def __init__(self, entries: Iterable[Unchecked]) -> None:
        self.criteria_named: set[str] = set()
        """The sections and the deciding scores of all of them."""
        self._entries: dict[str, Unchecked] = {}
        self._loaded: dict[str, Task] = {}
        for entry in entries:
            match entry.value:
                case {"id": str(name), "criteria": {"reward_basis": list(basis), **sections}} if (
                    name not in self._entries and all(isinstance(score, str) for score in basis)
                ):
                    self._entries[name] = entry
                    self.criteria_named.update(map(str, sections), basis)
                case _:
                    raise ValueError("a task's id or criteria are wrong")

    def __getitem__(self, task_id: str) -> Task:
        if task_id not in self._loaded:
            self._loaded[task_id] = self._entries[task_id].load()
        return self._loaded[task_id]

    def __contains__(self, task_id: object) -> bool:
        return task_id in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)
