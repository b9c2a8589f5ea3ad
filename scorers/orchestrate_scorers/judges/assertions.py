"""A task's assertions in plain language, which only a judge model can check."""

from ..evidence import Evidence
from ..judgement import OBSTRUCTED, Finding, Question, cited, findings_in, form_of
from ..score import Score, scorer


class _Checked(Finding):
    """The judge's finding on one assertion."""

    holds: bool


def question(assertions: list[str]) -> Question:
    named = {f"assertion_{n}": text for n, text in enumerate(assertions, start=1)}
    listed = "\n".join(f"{name}: {text}" for name, text in named.items())
    return Question(
        "assertions",
        f"Decide whether each of these statements is true of the episode.\n\n{listed}",
        dict.fromkeys(named, form_of(holds="<true or false>")),
        lambda verdict: findings_in(verdict, dict.fromkeys(named, _Checked)),
    )


@scorer(version="2", reads="assertions")
def assertions_met(evidence: Evidence, assertions: list[str]) -> Score:
    if not assertions:
        return Score(value=None, why="The task has no assertions.")
    asked = question(assertions)
    if not (judgement := asked.answer_in(evidence._judgements)):
        return Score(value=None, unjudged=True, why="No judge model checked the assertions.")
    if judgement.obstructed:
        return Score(value=False, why=OBSTRUCTED)
    checked = zip(assertions, asked.findings(judgement).values(), strict=True)
    unmet = {text: finding for text, finding in checked if not finding.holds}
    why = " ".join(f"Not met: {text} ({finding.reason})" for text, finding in unmet.items())
    return Score(value=not unmet, why=why or "Every assertion holds.", steps=cited(unmet.values()))
