"""What the scorers of an agent's path share."""

import functools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from .evidence import Evidence, TraceLine
from .program_calls import comparable
from .score import Score, Scorer, scorer
from .task_context import TaskContext

Diagnose = Callable[..., Score | Mapping[str, Score]]

_PROSE = re.compile(
    r"(?:^|_)(?:body|command|comment|content|description|explanation|expression|message|note|"
    r"query|summary|text|thought|title)s?$"
)
_MOST_NAMED = 5
_STEM = 5


def diagnostic(
    *, version: str, gives: Sequence[str] = (), whole_trace: bool = False
) -> Callable[[Diagnose], Scorer]:
    """A scorer that runs unasked. Should it raise, the episode must still pass or fail.

    It gets a program's own calls as `comparable` gives them, unless it asks for the whole trace.
    """

    def make(function: Diagnose) -> Scorer:
        @functools.wraps(function)
        def guarded(evidence: Evidence, *, context: TaskContext) -> Score | Mapping[str, Score]:
            try:
                if not whole_trace:
                    evidence = comparable(evidence, context)
                return function(evidence, context=context)
            except Exception as crash:
                why = f"Could not be worked out: {type(crash).__name__}."
                return dict.fromkeys(made.gives, Score(value=None, met=False, why=why))

        made = scorer(version=version, gives=gives)(guarded)
        return made

    return make


def attempts(evidence: Evidence) -> list[TraceLine]:
    """The agent's own calls, failed ones too, without the requests that its commands made."""
    return [line for line in evidence.trace if line.actor == "agent" and line.via is None]


def writes(line: TraceLine) -> bool:
    """It changed the world. Signing in does not."""
    return any(not f"{change.get('path')}/".startswith("/session/") for change in line.diff)


def is_prose(name: str) -> bool:
    """By its name, the argument holds the agent's own words."""
    return bool(_PROSE.search(name.lower()))


def stems(text: str) -> set[str]:
    """The beginnings of its longer words. Short ones, such as "your", say nothing of a subject."""
    return {word[:_STEM] for word in re.findall(rf"[^\W\d_]{{{_STEM},}}", text.casefold())}


def leaves(value: Any) -> Iterator[tuple[str, Any]]:
    """Each plain value at any depth, with the nearest key above it."""
    waiting = [("", value)]
    while waiting:
        name, value = waiting.pop()
        if isinstance(value, dict):
            waiting.extend(reversed(value.items()))
        elif isinstance(value, list):
            waiting.extend((name, item) for item in reversed(value))
        else:
            yield name, value


def inapplicable(why: str, evidence: Evidence, context: TaskContext) -> Score:
    """Null. Where it decides, it still fails an agent that made no call, unless none is needed."""
    if (context.calls or not context.has_reference) and not attempts(evidence):
        return Score(value=None, why=why, met=False)
    return Score(value=None, why=why)


def named(problems: Sequence[tuple[int, str]]) -> str:
    listed = "; ".join(f"step {step} {problem}" for step, problem in problems[:_MOST_NAMED])
    more = len(problems) - _MOST_NAMED
    return f"{listed}; and {more} more" if more > 0 else listed


def share(total: int, problems: Sequence[tuple[int, str]], otherwise: str) -> Score:
    """The share of `total` things that have no (step, problem)."""
    return Score(
        value=1 - len(problems) / total,
        met=not problems,
        why=named(problems) or otherwise,
        steps=sorted({step for step, _ in problems}),
    )
