"""How a pack marks its own scorers, and how we find them. They stay plain functions."""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar, cast

from . import score

F = TypeVar("F", bound=score.ScoreFunction)


def scorer(
    *, version: str, reads: str | None = None, gives: Sequence[str] = ()
) -> Callable[[F], F]:
    """Make a scorer of a function `(evidence)` or, with `reads`, `(evidence, expected)`.

    Args:
        version: Change it whenever the same evidence could get another score.
        reads: The section of a task's criteria to pass as `expected`. It is checked against
            that parameter's type when the pack loads. Without the section, the score is null.
        gives: The names of its scores, where it returns several. Default: the function's name.
    """

    def mark(function: F) -> F:
        parameters = inspect.signature(function).parameters.values()
        if any(p.name == "brief" and p.kind is p.KEYWORD_ONLY for p in parameters):
            raise TypeError(f"the scorer {function.__name__} must not take the keyword brief")
        made = score.scorer(version=version, reads=reads, gives=gives, built_in=False)(function)

        # A function of its own, as one function may be made into several scorers.
        @functools.wraps(function)
        def marked(*args: Any, **keywords: Any) -> Any:
            return function(*args, **keywords)

        vars(marked)["_scorer"] = made
        return cast(F, marked)

    return mark


def marked_among(values: Iterable[Any]) -> list[score.Scorer]:
    """Each calls the function as it was found, with any decorator that was put around the mark."""
    scorers = []
    for value in values:
        if not callable(value):
            continue
        made = getattr(value, "__dict__", {}).get("_scorer")
        if isinstance(made, score.Scorer):
            scorers.append(dataclasses.replace(made, function=value))
    return scorers
