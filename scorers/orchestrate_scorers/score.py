"""A scorer is a versioned function of evidence and a task's expectations."""

import copy
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, get_type_hints

from pydantic import BaseModel, ConfigDict, StrictBool, StrictFloat, StrictInt, TypeAdapter

from .evidence import Evidence
from .task_context import TASK_CONTEXT, TaskContext


# A subclass's docstring goes into the JSON Schema of a pack's files, so ours have comments.
class Expectation(BaseModel):
    """A base for a scorer's section of a task's criteria. A misspelt key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Score(BaseModel):
    """What one check found in an episode, and why."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    value: StrictBool | StrictInt | StrictFloat | None
    """None where the score does not apply."""
    why: str = ""
    met: bool | None = None
    """Whether a number is good enough to pass. A boolean speaks for itself."""
    steps: list[int] = []
    """The trace's steps that are to blame."""
    unjudged: bool = False
    """Null because it needs a judge model, and there was none."""

    @property
    def passes(self) -> bool | None:
        if self.met is None and isinstance(self.value, bool):
            return self.value
        return self.met


Words = Literal["matched", "judged"]


class ScoringError(Exception):
    """No honest verdict can be given. That is never the agent's failure, nor its success."""


class Verdict(BaseModel):
    """Whether an episode passed, with every score and the checks that failed it."""

    passed: bool
    scores: dict[str, Score]
    failed_checks: list[str]
    unjudged: list[str]
    """Deciding checks that could not run. With any, a pass is only an upper bound."""
    words: Words | None = None
    """None where no score of words decides, or none leaves anything for a judge to read."""
    rests_on_matching: list[str] = []
    """The deciding scores by which the words judge could still turn this verdict."""


ScoreFunction = Callable[..., Score | Mapping[str, Score]]


@dataclass(frozen=True)
class Scorer:
    """A scoring function, with its version, the criteria that it reads and the scores it gives."""

    function: ScoreFunction
    version: str
    reads: str | None
    gives: tuple[str, ...]
    takes_context: bool = False
    """It takes the task's TaskContext, as the keyword `context`."""
    built_in: bool = False

    @property
    def name(self) -> str:
        return self.function.__name__

    @cached_property
    def expectation(self) -> TypeAdapter[Any]:
        """Checks this scorer's section of the criteria, by its second parameter's type."""
        parameter = list(inspect.signature(self.function).parameters)[1]
        return TypeAdapter(get_type_hints(self.function, include_extras=True).get(parameter, Any))

    def __call__(self, evidence: Evidence, criteria: Mapping[str, Any]) -> dict[str, Score]:
        more = {}
        if self.takes_context:
            more["context"] = criteria.get(TASK_CONTEXT) or TaskContext()
        if self.reads is None:
            given = self.function(evidence, **more)
        elif criteria.get(self.reads) is None:
            absent = Score(value=None, why=f"The task's criteria have no '{self.reads}'.")
            return dict.fromkeys(self.gives, absent)
        else:
            # A copy, or a scorer that pops from a list would change the task's later trials.
            expected = self.expectation.validate_python(copy.deepcopy(criteria[self.reads]))
            given = self.function(evidence, expected, **more)
        scores = {self.gives[0]: given} if isinstance(given, Score) else given
        if not isinstance(scores, Mapping) or not all(
            isinstance(score, Score) for score in scores.values()
        ):
            raise TypeError(f"{self.name} must return a Score, or a dict of them")
        if missing := [name for name in self.gives if name not in scores]:
            raise TypeError(f"{self.name} did not give {', '.join(missing)}")
        return dict(scores)


def scorer(
    *, version: str, reads: str | None = None, gives: Sequence[str] = (), built_in: bool = True
) -> Callable[[ScoreFunction], Scorer]:
    """For built-in scorers, which may also take `context`. A pack has `pack_scorers.scorer`."""

    def make(function: ScoreFunction) -> Scorer:
        parameters = inspect.signature(function).parameters.values()
        takes_context = built_in and any(
            p.name == "context" and p.kind is p.KEYWORD_ONLY for p in parameters
        )
        wanted = ["evidence"] if reads is None else ["evidence", "expected"]
        if len(parameters) - int(takes_context) != len(wanted):
            raise TypeError(f"the scorer {function.__name__} must take ({', '.join(wanted)})")
        if inspect.iscoroutinefunction(function):
            raise TypeError(f"the scorer {function.__name__} must not be async")
        names = (gives,) if isinstance(gives, str) else tuple(gives)
        names = names or (function.__name__,)
        return Scorer(function, str(version), reads, names, takes_context, built_in)

    return make
