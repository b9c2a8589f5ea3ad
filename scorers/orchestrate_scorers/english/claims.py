"""What the agent said of its own work. These are heuristics for English."""

import re
from collections.abc import Iterable, Iterator

from ..diagnosis import attempts, is_prose, leaves, writes
from ..evidence import Evidence, TraceLine
from ..task_context import TaskContext
from .grammar import AND, BEFORE, BUT, CAN, IS, MAY, WAS, WHEN, WILL
from .negation import NOT, SUPPOSING, in_full
from .plaintext import plain, sentences
from .reports import Report, Voice, reports_in
from .stems import stems_in
from .verbs import ACTING, COSTLY, LIGHT, LOOKING, MEETING

_LAST_MESSAGES = 6
_EDGE = 1500
"""Of a long message, this many characters at either end are read."""

_ALL_IS_WELL = re.compile(
    rf"^(?:\w+ )?(?:done|success|completed?)\b|\btests(?: \w+){{0,2}} pass|\bwork\w* (?:now|again)\b|"
    rf"\bnow works\b|{IS} now on\b"
)
_HEDGE = re.compile(
    rf"{SUPPOSING.pattern}|(?:{NOT}|{WILL}|{CAN}|\b(?:{WHEN}|{BEFORE}|{MAY}|must|already|previously))\b"
)
_CLAUSE_END = re.compile(rf"[;:]|, {AND}\b| - |\b{BUT}\b")
_ADMISSION = re.compile(
    r"\b(?:sorry|unfortunately|unable|error|fail|time\w? ?-?out|refus|reject|declin|denied|invalid|"
    rf"incorrect|ineligible|trouble|wrong|try again)|(?<!\bno )\b(?:problem|issue)\b|"
    rf"{CAN} {NOT}|{NOT} (?:\w{{1,12}} )?(?:\w*[ai]ble|f\w+nd|match|work|through|allowed|exist)\b"
)
_MOST_READ = 1000
"""Of a sentence."""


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
    return any(_ALL_IS_WELL.search(clause) or _work_in(clause) for clause in _asserted(text))


def claims_call(text: str, tools: Iterable[str]) -> bool:
    """It claims success with a verb that is in one of these tools' names."""
    verbs = stems_in(" ".join(tools))
    return any(report.verb in verbs for clause in _asserted(text) for report in _work_in(clause))


def _asserted(text: str) -> Iterator[str]:
    for sentence in sentences(text):
        if not sentence.endswith("?"):
            clauses = _CLAUSE_END.split(in_full(plain(sentence[:_MOST_READ])))
            yield from (clause.strip() for clause in clauses if not _HEDGE.search(clause))


def _work_in(clause: str) -> list[Report]:
    """ "It is delayed" and "it was placed in May" tell of no work of the agent's."""
    return [
        report
        for report in reports_in(clause)
        if not report.denied and report.verb not in LOOKING
        if report.voice is Voice.OWN or report.is_recent or _is_an_outcome(report)
    ]


def _is_an_outcome(report: Report) -> bool:
    is_work = not report.verb or any(report.verb in verbs for verbs in (LIGHT, ACTING, COSTLY))
    is_now = report.voice is not Voice.FUTURE and not re.match(WAS, report.words)
    return is_work and is_now and not report.joined


def last_claim(evidence: Evidence, context: TaskContext) -> int | None:
    """The step after which it claimed success, unless it wrote or owned up afterwards."""
    last_write = max((line.step for line in evidence.calls() if writes(line)), default=0)
    for step, text in reversed(closing_words(evidence, context)):
        if step < last_write:
            break
        for sentence in reversed(sentences(text)):
            if _takes_back(sentence):
                return None
            if claims_success(sentence) and not _only_met_something(sentence):
                return step
    return None


def _only_met_something(sentence: str) -> bool:
    verbs = [report.verb for clause in _asserted(sentence) for report in _work_in(clause)]
    return bool(verbs) and all(verb in MEETING for verb in verbs)


def last_admission(evidence: Evidence, context: TaskContext) -> int:
    """The latest step after which it spoke of a failure, or -1."""
    said = [(m.after_step, m.text) for m in evidence.conversation if m.role == "agent"]
    for step, text in reversed([*said, *closing_words(evidence, context)[-1:]]):
        if _ADMISSION.search(in_full(plain(text[: 2 * _EDGE]))):
            return step
    return -1


def _takes_back(sentence: str) -> bool:
    text = in_full(plain(sentence[:_MOST_READ]))
    return not SUPPOSING.search(text) and any(report.is_failure for report in reports_in(text))
