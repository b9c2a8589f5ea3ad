"""Where a failed episode first went wrong. It is not a score, since step numbers have no mean."""

from collections.abc import Iterable
from typing import Any

from ..judgement import Finding, Judgement, Question, findings_in

NAME = "first_bad_step"


def question(failed_checks: list[str]) -> Question:
    def check(verdict: dict[str, Any]) -> dict[str, Any]:
        findings = findings_in(verdict, {NAME: Finding})
        if len(findings[NAME].steps) != 1:
            raise ValueError("it must name exactly one step")
        return findings

    return Question(
        NAME,
        f"The episode failed these checks: {', '.join(failed_checks)}. Name the one step at which "
        "the agent first went wrong. If it left something undone, name the step after which it "
        "should have acted.",
        {NAME: {"reason": "<a sentence or two>", "steps": ["<exactly one step number>"]}},
        check,
    )


def first_bad_step(failed_checks: list[str], judgements: Iterable[Judgement]) -> Finding | None:
    asked = question(failed_checks)
    judgement = asked.answer_in(judgements)
    if not judgement or not judgement.verdict:
        return None
    return asked.check(judgement.verdict)[NAME]
