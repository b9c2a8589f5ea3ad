"""What a task's criteria ask of a judge."""

from collections.abc import Iterable, Mapping
from typing import Any

from ..judgement import Question
from ..score import Scorer
from . import assertions, rubric

JUDGED = (rubric.rubric, assertions.assertions_met)


def questions(criteria: Mapping[str, Any], scorers: Iterable[Scorer]) -> list[Question]:
    used = list(scorers)
    asked = []
    if rubric.rubric in used and criteria.get("rubric"):
        asked.append(rubric.question(rubric.Rubric.model_validate(criteria["rubric"])))
    if assertions.assertions_met in used and criteria.get("assertions"):
        asked.append(assertions.question(criteria["assertions"]))
    return asked
