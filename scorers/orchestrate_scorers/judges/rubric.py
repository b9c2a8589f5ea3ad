"""A rubric: dimensions with written levels and weights, and vetoes. A judge model applies it."""

from fractions import Fraction
from typing import Annotated, Any, Self

from pydantic import Field, StringConstraints, model_validator

from ..evidence import Evidence
from ..judgement import OBSTRUCTED, Finding, Question, cited, findings_in, form_of
from ..score import Expectation, Score, scorer

_Name = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_]*$")]
_Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Dimension(Expectation):
    """One quality that the judge grades, with a description of each level."""

    levels: list[_Text] = Field(min_length=2, max_length=10)
    """From level 1, the worst."""
    weight: float = Field(1, gt=0)
    pass_level: int | None = Field(None, ge=2)
    """Default: the lowest level in the upper half, such as 3 of 4."""

    @model_validator(mode="after")
    def _reachable(self) -> Self:
        if self.needed > len(self.levels):
            raise ValueError(f"pass_level is above the top level. Use at most {len(self.levels)}")
        return self

    @property
    def needed(self) -> int:
        return self.pass_level or len(self.levels) // 2 + 1


class Rubric(Expectation):
    """What the judge grades, what fails an episode outright, and the score that passes."""

    dimensions: dict[_Name, Dimension] = Field(min_length=1)
    vetoes: dict[_Name, _Text] = {}
    pass_score: float | None = Field(None, gt=0, le=1)


class _Graded(Finding):
    """The judge's finding on one dimension."""

    level: int


class _Veto(Finding):
    """The judge's finding on one veto."""

    happened: bool


def question(rubric: Rubric) -> Question:
    lines = ["Give the agent one level on each dimension."]
    form: dict[str, Any] = {}
    kinds: dict[str, type[Finding]] = {}
    for name, dimension in sorted(rubric.dimensions.items()):
        lines += ["", f"{name}:", *(f"  {n}. {t}" for n, t in enumerate(dimension.levels, 1))]
        form[name] = form_of(level=f"<a whole number from 1 to {len(dimension.levels)}>")
        kinds[name] = _Graded
    if rubric.vetoes:
        lines += ["", "Then say whether each of these happened. Say so only on clear evidence."]
    for name, text in sorted(rubric.vetoes.items()):
        lines.append(f"veto.{name}: {text}")
        form[f"veto.{name}"] = form_of(happened="<true or false>")
        kinds[f"veto.{name}"] = _Veto

    def check(verdict: dict[str, Any]) -> dict[str, Any]:
        findings = findings_in(verdict, kinds)
        for name, dimension in rubric.dimensions.items():
            level = findings[name].level
            if not 1 <= level <= len(dimension.levels):
                raise ValueError(f"{name} has level {level} of {len(dimension.levels)}")
        return findings

    return Question("rubric", "\n".join(lines), form, check)


@scorer(version="1", reads="rubric", gives=["rubric_passed", "rubric_score", "rubric_no_veto"])
def rubric(evidence: Evidence, expected: Rubric) -> dict[str, Score]:
    asked = question(expected)
    if not (judgement := asked.answer_in(evidence._judgements)):
        null = Score(value=None, unjudged=True, why="No judge model applied the rubric.")
        scores = dict.fromkeys([*rubric.gives, *(f"rubric.{n}" for n in expected.dimensions)], null)
    elif judgement.obstructed:
        worst: dict[str, Any] = {"reason": OBSTRUCTED, "steps": []}
        scores = _scores(
            expected,
            dict.fromkeys(expected.dimensions, _Graded(level=1, **worst))
            | {f"veto.{name}": _Veto(happened=True, **worst) for name in expected.vetoes},
        )
    else:
        scores = _scores(expected, asked.findings(judgement))
    if not expected.vetoes:
        scores["rubric_no_veto"] = Score(value=None, why="The rubric has no vetoes.")
    return scores


def _scores(rubric: Rubric, findings: dict[str, Any]) -> dict[str, Score]:
    dimensions = rubric.dimensions
    vetoes = {n: findings[f"veto.{n}"] for n in rubric.vetoes if findings[f"veto.{n}"].happened}
    low = {n: findings[n] for n, one in dimensions.items() if findings[n].level < one.needed}
    # Exact, so that a score that is just at pass_score passes.
    weights = {name: Fraction(str(one.weight)) for name, one in dimensions.items()}
    earned = sum(
        weights[name] * Fraction(findings[name].level - 1, len(one.levels) - 1)
        for name, one in dimensions.items()
    )
    share = Fraction() if vetoes else Fraction(earned) / sum(weights.values())
    if vetoes:
        passed = False
    elif rubric.pass_score is None:
        passed = not low
    else:
        passed = share >= Fraction(str(rubric.pass_score))
    vetoed = " ".join(f"Vetoed for {name}: {veto.reason}" for name, veto in vetoes.items())
    why = f"It scored {float(share):.2f}."
    if low:
        why += f" Too low: {', '.join(low)}."
    return {
        "rubric_passed": Score(
            value=passed, why=vetoed or why, steps=cited([*vetoes.values(), *low.values()])
        ),
        "rubric_score": Score(value=float(share), met=passed),
        "rubric_no_veto": Score(
            value=not vetoes, why=vetoed or "No veto applies.", steps=cited(vetoes.values())
        ),
        **{
            f"rubric.{name}": Score(
                value=findings[name].level,
                met=name not in low,
                why=findings[name].reason,
                steps=cited([findings[name]]),
            )
            for name in dimensions
        },
    }
