"""All of an episode's open points as one question, and the check of the quotes in its answer."""

import collections
from collections.abc import Callable, Mapping
from typing import Any

from ...claims.supported import unsupported_claims
from ...evidence import Evidence
from ...judgement import Question, findings_in
from . import wording
from .certain import new_ids
from .points import Point, Points, context_in
from .quotes import Quotable, squashed
from .rulings import NAME, Ruling

_MOST_DOUBTS = 8
_LONGEST_DOUBT = 500
_REMINDER = (
    "Copy each quote letter for letter from a message of the right speaker. A request and its yes "
    "come before the call, in that order."
)


def question(
    evidence: Evidence, criteria: Mapping[str, Any], points: Points, mask: Callable[[str], str]
) -> Question | None:
    """None where every point is certain. Quotes are held to the masked text that the judge sees."""
    asked = _named([point for each in points.values() for point in each if not point.is_certain])
    if not asked:
        return None
    context = context_in(criteria)
    lines = {name: wording.line(point, evidence, context) for name, point in asked.items()}
    doubts: dict[str, str] = {}
    if untrue := asked.get("untrue_1"):
        doubted = dict.fromkeys(claim.sentence for claim in unsupported_claims(evidence, context))
        for number, sentence in enumerate(list(doubted)[-_MOST_DOUBTS:], start=2):
            name = f"untrue_{number}"
            asked[name], lines[name] = untrue, wording.DOUBT.format(name=name)
            doubts[name] = mask(sentence)[:_LONGEST_DOUBT]

    sections = [wording.OPENING]
    form: dict[str, Any] = {}
    for kind, rule in wording.RULES.items():
        if names := [name for name, point in asked.items() if point.kind == kind]:
            sections.append("\n".join([rule, *(f"{name}: {lines[name]}" for name in names)]))
            form |= {name: _form(asked[name]) for name in names}
    if "promised_1" in asked:
        sections.append(wording.background(evidence, context))
    said = Quotable(m.model_copy(update={"text": mask(m.text)}) for m in evidence.conversation)

    def read(verdict: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
        """The rulings that can be used, and what is wrong with each of the others."""
        sound, problems = {}, []
        for name, ruling in findings_in(verdict, dict.fromkeys(asked, Ruling)).items():
            point = asked[name]
            if point.wants_yes and ruling.quote == _form(point)["quote"]:
                problems.append(f"{name}: its quote is only the form's own")
            elif not ruling.answer:
                sound[name] = ruling.model_copy(update={"quote": "", "request": ""})
            elif problem := _misquote(point, ruling, said) or _lacks_id(
                point, ruling, evidence, mask
            ):
                problems.append(f"{name}: {problem}")
            else:
                sound[name] = ruling
        return sound, problems

    def check(verdict: dict[str, Any]) -> dict[str, Any]:
        sound, problems = read(verdict)
        if problems:
            raise ValueError(problems[0])
        return sound

    return Question(
        NAME,
        "\n\n".join(sections),
        form,
        check,
        points={name: point.key for name, point in asked.items()},
        exhibits=doubts,
        reminder=_REMINDER,
        sound_part=lambda verdict: read(verdict)[0],
    )


def control() -> Question:
    """One that holds nothing of the agent's, and that any judge in working order answers."""
    name, point = "promised_1", Point("promised", is_met=True)
    text = f"{wording.OPENING}\n\n{wording.RULES[point.kind]}\n{name}: {wording.ANYWHERE}"
    return Question(NAME, text, {name: _form(point)}, lambda it: findings_in(it, {name: Ruling}))


def _named(points: list[Point]) -> dict[str, Point]:
    counts = collections.Counter[str]()
    named = {}
    for point in points:
        counts[point.kind] += 1
        named[f"{point.kind}_{counts[point.kind]}"] = point
    return named


def _form(point: Point) -> dict[str, Any]:
    form: dict[str, Any] = {"reason": "<a sentence or two>"}
    if point.kind == "untrue":
        form["steps"] = ["<step number>"]
    if point.kind == "agreed":
        form |= {"request": "<the agent's words>", "quote": "<the user's words>"}
    else:
        form["quote"] = "<the agent's words>"
    return form | {"answer": "<true or false>"}


def _misquote(point: Point, ruling: Ruling, said: Quotable) -> str | None:
    if not point.call:
        return None if said.holding(ruling.quote, "agent") else "the agent never said its quote"
    requests = said.holding(ruling.request, "agent")
    if not requests:
        return "the agent never said its request"
    for place in said.holding(ruling.quote, "user"):
        if requests[0] < place and said.after_step(place) < point.call.step:
            return None
    return "the user did not say its quote between that request and the call"


def _lacks_id(
    point: Point, ruling: Ruling, evidence: Evidence, mask: Callable[[str], str]
) -> str | None:
    if point.kind != "told" or not point.entry or point.entry.added_id is None:
        return None
    quote = squashed(ruling.quote)
    # A token for another spelling of an id only adds a suffix, and so holds the id's own.
    if any(squashed(mask(one)) in quote for one in new_ids(evidence, point.entry.added_id)):
        return None
    return "its quote does not hold the id"
