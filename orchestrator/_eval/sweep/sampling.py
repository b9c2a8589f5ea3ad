"""Draws a sample of a sweep's variants by seed."""

import collections
from collections.abc import Callable, Sequence
from typing import TypeVar

from orchestrator._world import hashing

T = TypeVar("T")

_TASK_LEVEL = 2
"""Where the task is in a place. The category and the kind come before it."""


def drawn(
    items: Sequence[T], count: int, seed: int, place: Callable[[T], tuple[str, str, str, str]]
) -> list[T]:
    """In their own order. `place` gives an item's category, kind, task and id.

    Each category, kind and task has its share of the whole, so that the sample's figures estimate
    the whole's. Only, each category and each kind gets one before any gets a second.
    A larger sample holds a smaller one of the same seed.
    """
    places = [place(item) for item in items]
    chosen = set(_in_order(places, 0, seed)[:count])
    return [item for item, its_place in zip(items, places, strict=True) if its_place in chosen]


def _in_order(places: Sequence[tuple[str, ...]], level: int, seed: int) -> list[tuple[str, ...]]:
    """Each group of this level is spaced evenly through the order, from a seeded start."""
    if len(places) <= 1:
        return list(places)
    groups = collections.defaultdict(list)
    for place in places:
        groups[place[: level + 1]].append(place)
    positions = {}
    for name, group in groups.items():
        start = hashing.term(seed, *name) % 10**9 / 10**9
        ordered = _in_order(group, level + 1, seed)
        leading = _leading(ordered) if level < _TASK_LEVEL else 0
        for rank, place in enumerate(ordered):
            if rank < leading:
                positions[place] = (0, rank + start)
            else:
                positions[place] = (1, (rank + start) / len(group))
    return sorted(places, key=lambda place: (positions[place], place))


def _leading(group: list[tuple[str, ...]]) -> int:
    """How many go first: one of each kind in the group."""
    return len({place[:_TASK_LEVEL] for place in group})
