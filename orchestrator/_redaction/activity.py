"""Masks the texts in a record of what ran, or puts them back."""

import functools
from collections.abc import Callable, Iterable

from orchestrate_scorers.activity import Activity

_TEXTS = ("path", "cwd", "address", "host", "sent")


def with_texts(activity: Iterable[Activity], change: Callable[[str], str]) -> list[Activity]:
    """The same events, with `change` applied to each text."""
    changed = functools.cache(change)  # A build repeats the same few paths thousands of times.

    def rewritten(event: Activity) -> Activity:
        fields: dict[str, object] = {"argv": tuple(map(changed, event.argv))}
        fields |= {name: changed(text) for name in _TEXTS if (text := getattr(event, name))}
        if all(getattr(event, name) == value for name, value in fields.items()):
            return event
        return event.model_copy(update=fields)

    return list(map(rewritten, activity))
