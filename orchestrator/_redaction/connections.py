"""Masks the texts in a record of connections, or puts them back."""

from collections.abc import Callable, Iterable

from orchestrate_scorers.connection import Connection

_TEXTS = ("host", "why", "sent")


def with_changed_texts(
    connections: Iterable[Connection], change: Callable[[str], str]
) -> list[Connection]:
    return [
        one.model_copy(update={name: change(getattr(one, name)) for name in _TEXTS})
        for one in connections
    ]
