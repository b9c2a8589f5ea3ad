"""A question for a judge model, and what is stored of its answer."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator

PROMPT_VERSION = "1"
"""Change it with any judge's wording. Stored verdicts then no longer count.

The words judge has a version of its own, in `judges/words/points.py`.
"""

OBSTRUCTED = "The judge could read the task, but not what the agent wrote."


class Judgement(BaseModel):
    """What is stored of a judge's answer to one question: its verdict, or why there is none."""

    model_config = ConfigDict(frozen=True)

    judge: str
    question: str
    """A digest, so that a verdict never answers a question that has since changed."""
    points: dict[str, str] = Field({}, exclude_if=lambda points: not points)
    """Where each answer stands alone: a digest of what it is about, by its name in the verdict."""
    model: str
    replies: list[str] = []
    reasoning: list[str] = Field([], exclude_if=lambda reasoning: not reasoning)
    """What the model thought before those replies. No verdict is read from it."""
    verdict: dict[str, Any] | None = None
    error: str | None = None
    """Beside a verdict, why some of its points have no answer."""
    derailed: bool = Field(False, exclude_if=lambda derailed: not derailed)
    """It has an error, though the judge answered a like question without the agent's text."""
    obstructed: bool = False
    """The agent's own text tripped the judge's filter, or was too long to read even in parts."""
    parts: int = 1
    partly_withheld: bool = False


class Finding(BaseModel):
    """One part of a verdict. Strict, so that 3.5 and true are not levels."""

    model_config = ConfigDict(strict=True, frozen=True)

    reason: str
    steps: list[int]

    @field_validator("*", mode="before")
    @classmethod
    def _unquoted(cls, value: Any, info: ValidationInfo) -> Any:
        """The form that a judge is shown has its numbers and truths in quotes."""
        if cls.model_fields[str(info.field_name)].annotation is str:
            return value
        if isinstance(value, list):
            return [_plain(item) for item in value]
        return _plain(value)


def _plain(value: Any) -> Any:
    if isinstance(value, str) and re.fullmatch(
        r"0|[1-9][0-9]{0,8}|true|false", value.strip(" "), re.I | re.A
    ):
        return json.loads(value.lower())
    return value


@dataclass(frozen=True)
class Question:
    """What a judge is asked, and how its verdict is checked."""

    judge: str
    text: str
    form: dict[str, Any]
    """The verdict's shape, as the judge is shown it."""
    check: Callable[[dict[str, Any]], dict[str, Finding]]
    """Raises ValueError unless this is a whole verdict, within range."""
    points: Mapping[str, str] = field(default_factory=dict)
    """See `Judgement.points`."""
    exhibits: Mapping[str, str] = field(default_factory=dict)
    """Words of the agent's that it asks about. They go in the record, never among our own."""
    reminder: str = ""
    """Added when the judge is asked a second time."""
    sound_part: Callable[[dict[str, Any]], dict[str, Finding]] | None = None
    """Where each answer stands alone: those to keep of a verdict that fails the check."""

    @property
    def digest(self) -> str:
        asked = json.dumps([PROMPT_VERSION, self.judge, self.text, self.form])
        return hashlib.sha256(asked.encode()).hexdigest()

    def answer_in(self, judgements: Iterable[Judgement]) -> Judgement | None:
        digest = self.digest
        return next((one for one in judgements if one.question == digest), None)

    def findings(self, judgement: Judgement) -> dict[str, Any]:
        if judgement.verdict is None:
            raise ValueError(
                f"the judge gave no verdict ({judgement.error}). Rescore with --judge-model NAME"
            )
        return self.check(judgement.verdict)


def findings_in(verdict: dict[str, Any], kinds: dict[str, type[Finding]]) -> dict[str, Any]:
    if missing := [name for name in kinds if name not in verdict]:
        raise ValueError(f"it says nothing of {missing[0]}")
    if extra := [name for name in verdict if name not in kinds]:
        raise ValueError(f"it has an entry that was not asked for, {extra[0][:50]!r}")
    return {name: kind.model_validate(verdict[name]) for name, kind in kinds.items()}


def form_of(**fields: str) -> dict[str, Any]:
    # The reason comes first, so that the model has argued before it decides.
    return {"reason": "<a sentence or two>", "steps": ["<step number>"], **fields}


def cited(findings: Iterable[Finding]) -> list[int]:
    """Step 0, which stands for words before the first call, is no line of the trace."""
    return sorted({step for finding in findings for step in finding.steps if step})
