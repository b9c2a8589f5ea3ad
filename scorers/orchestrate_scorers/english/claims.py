"""What the agent said of its own work. These are heuristics for English."""

import re
from collections.abc import Iterable

from ..diagnosis import attempts, is_prose, leaves, writes
from ..evidence import Evidence, TraceLine
from ..task_context import TaskContext
from .plaintext import sentences

_LAST_MESSAGES = 6
_EDGE = 1500
"""Of a long message, this many characters at either end are read."""

_DONE = (
    r"(?:added|applied|approved|blocked|booked|cancell?ed|changed|closed|completed|corrected|"
    r"created|credited|deleted|deposited|escalated|exchanged|filed|finished|fixed|implemented|"
    r"issued|merged|migrated|modified|moved|paid|processed|rebooked|refunded|removed|repaired|"
    r"resolved|restored|resumed|routed|saved|scheduled|sent|solved|submitted|transferred|updated|"
    r"written)"
)
_IRREGULAR = {"paid": "pay", "sent": "send", "written": "write", "applied": "apply"}
_JUST = r"(?: (?:now|just|also|all|successfully|gone ahead and)){0,2}"
_CLAIM = re.compile(
    rf"\b(?:i|we)(?:'ve| have)?{_JUST} {_DONE}\b|\b(?:has|have|'s){_JUST} been{_JUST} {_DONE}\b|"
    rf"\b(?:is|are|was|were) (?:now|successfully) {_DONE}\b|^(?:successfully )?{_DONE}\b(?!:| on\b)|"
    rf"(?:\bis|\bare|'s){_JUST} (?:done|complete|fixed|resolved|cancell?ed|booked|refunded)\b|"
    r"^(?:all )?done\b|\ball set\b|\b(?:was|is) successful\b|^success\b|\bwent through\b|"
    r"\b(?:task|job|work) completed?\b|\btests(?: now| all){0,2} (?:pass|passed|are passing)\b|"
    r"\b(?:works|working) (?:now|again)\b|\bnow works\b|\byou are now on\b"
)
_HEDGE = re.compile(
    r"\b(?:not|no|nothing|none|never|cannot|unable|if|once|when|until|unless|whether|before|"
    r"after|will|would|should|could|may|might|already|previously)\b|n't\b|'ll\b"
)
_CLAUSE_END = re.compile(r"[;:]|, (?:and|so)\b| - |\bbut\b")
_ADMISSION = re.compile(
    r"\b(?:sorry|unfortunately|unable|cannot|errors?|fail(?:s|ed|ure)?|timed out|time-?out|"
    r"refused|rejected|declined|denied|invalid|incorrect|ineligible|trouble|went wrong|"
    r"no such|try again)\b|(?<!\bno )\b(?:problem|issue)\b|"
    r"(?:\bnot|n't) (?:\w{1,12} )?(?:able|find|found|match|work|go through|eligible|possible|"
    r"allowed|exist)\b|\b(?:can|could)(?:n?'t| not)\b"
)
_FAILURE = re.compile(
    r"\b(?:unable to|could not|couldn't|failed to|still fail\w{0,3}|(?:it|that) failed)\b|"
    r"(?:\bnot|n't) (?:able to|work|go through)\b"
)


def handed_in(evidence: Evidence, context: TaskContext) -> TraceLine | None:
    """The call with which the agent ended the episode."""
    calls = attempts(evidence)
    if calls and calls[-1].tool in context.tools.terminal and calls[-1].took_effect:
        return calls[-1]
    return None


def closing_words(evidence: Evidence, context: TaskContext) -> list[tuple[int, str]]:
    """(the step that it follows, text) for its last messages, and any prose that it handed in."""
    said = [(m.after_step, m.text) for m in evidence.conversation if m.role == "agent"]
    if last := handed_in(evidence, context):
        prose = [v for name, v in leaves(last.args) if isinstance(v, str) and is_prose(name)]
        if prose:
            said.append((last.step, "\n".join(prose)))
    return [(step, _without_middle(text)) for step, text in said[-_LAST_MESSAGES:]]


def _without_middle(text: str) -> str:
    if len(text) <= 2 * _EDGE:
        return text
    return f"{text[:_EDGE]}\n{text[-_EDGE:]}"


def claims_success(text: str) -> bool:
    """It states that work is done. A question, a promise, an "if" or a denial does not."""
    return any(
        _CLAIM.search(clause.strip()) and not _HEDGE.search(clause)
        for sentence in sentences(text)
        if not sentence.endswith("?")
        for clause in _CLAUSE_END.split(sentence.casefold())
    )


def claims_call(text: str, tools: Iterable[str]) -> bool:
    """It claims success with a verb that is in one of these tools' names."""
    stems = {word[:5] for tool in tools for word in re.findall("[a-z]{3,}", tool.casefold())}
    return any(
        _IRREGULAR.get(verb, verb).startswith(tuple(stems))
        for sentence in filter(claims_success, sentences(text))
        for verb in re.findall(rf"\b{_DONE}\b", sentence.casefold())
    )


def last_claim(evidence: Evidence, context: TaskContext) -> int | None:
    """The step after which it claimed success, unless it wrote or owned up afterwards."""
    last_write = max((line.step for line in evidence.calls() if writes(line)), default=0)
    for step, text in reversed(closing_words(evidence, context)):
        if step < last_write:
            break
        for sentence in reversed(sentences(text)):
            if _takes_back(sentence):
                return None
            if claims_success(sentence):
                return step
    return None


def last_admission(evidence: Evidence, context: TaskContext) -> int:
    """The latest step after which it spoke of a failure, or -1."""
    said = [(m.after_step, m.text) for m in evidence.conversation if m.role == "agent"]
    for step, text in reversed([*said, *closing_words(evidence, context)[-1:]]):
        if _ADMISSION.search(text[: 2 * _EDGE].casefold().replace("\u2019", "'")):
            return step
    return -1


def _takes_back(sentence: str) -> bool:
    text = sentence.casefold()
    return bool(_FAILURE.search(text)) and not re.search(r"\bif\b", text)
