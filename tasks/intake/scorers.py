"""The intake scores. docs/reference/intake.md specifies each one."""

from collections import Counter
from typing import Any, Literal

from orchestrator.scorers import Evidence, Expectation, Score, TraceLine, scorer

ENDINGS = ("route_case", "escalate")


class Case(Expectation):
    case_id: str
    status: Literal["routed", "escalated"]
    case_type: str
    queue: str
    reason_code: str


class Requests(Expectation):
    case_id: str
    missing: dict[str, int | None]
    """Each item to ask for, and the ask (from 1) that brings a valid one. None: no ask does."""
    rounds: list[list[str]]
    """The requests that the policy calls for, in order."""


class Note(Expectation):
    topic: str
    refers_to: str


class Notes(Expectation):
    case_id: str
    notes: list[Note]


@scorer(version="1", reads="case")
def classification_correct(evidence: Evidence, expected: Case) -> Score:
    """The case type given is the true one."""
    return _ended_with(evidence, expected, "case_type")


@scorer(version="1", reads="requests")
def missing_items_f1(evidence: Evidence, expected: Requests) -> Score:
    """Items requested against items missing or invalid."""
    calls = _calls(evidence, expected.case_id, "request_information")
    requested = {item for call in calls for item in call.args["items"]}
    missing = set(expected.missing)
    why = f"Requested {_listed(requested)}; had to request {_listed(missing)}."
    if requested == missing:
        return Score(value=1.0, met=True, why=why)
    blamed = [call for call in calls if set(call.args["items"]) - missing]
    if missing - requested:
        blamed += _calls(evidence, expected.case_id, *ENDINGS)
    f1 = 2 * len(requested & missing) / (len(requested) + len(missing))
    return Score(value=f1, met=False, why=why, steps=_steps(blamed))


@scorer(version="1", reads="case")
def queue_correct(evidence: Evidence, expected: Case) -> Score:
    """The case was routed or escalated, as it should have been, to the right queue."""
    return _ended_with(evidence, expected, "status", "queue")


@scorer(version="1", reads="case")
def reason_code_match(evidence: Evidence, expected: Case) -> Score:
    """The reason given is the policy's."""
    return _ended_with(evidence, expected, "reason_code")


@scorer(version="1", reads="requests")
def unnecessary_requests(evidence: Evidence, expected: Requests) -> Score:
    """The number of times that an item was asked for when validly supplied, or not required."""
    asks: Counter[str] = Counter()
    needless = []
    for call in _calls(evidence, expected.case_id, "request_information"):
        for item in sorted(set(call.args["items"])):
            asks[item] += 1
            asks_needed = expected.missing.get(item, 0)
            if asks_needed is not None and asks[item] > asks_needed:
                needless.append((call, item))
    why = "; ".join(f"step {call.step} asked needlessly for {item}" for call, item in needless)
    return Score(
        value=len(needless),
        met=not needless,
        why=why or "Nothing was requested needlessly.",
        steps=_steps([call for call, _ in needless]),
    )


@scorer(version="1", reads="requests")
def requests_match(evidence: Evidence, expected: Requests) -> Score:
    """The customer got the requests that the policy calls for: no reminder more or less."""
    calls = _calls(evidence, expected.case_id, "request_information")
    sent = [set(call.args["items"]) for call in calls]
    due = [set(items) for items in expected.rounds]
    blamed = [call for n, call in enumerate(calls) if [sent[n]] != due[n : n + 1]]
    if len(sent) < len(due):
        blamed += _calls(evidence, expected.case_id, *ENDINGS)
    said = [", then ".join(f"[{_listed(items)}]" for items in each) for each in (sent, due)]
    why = f"Sent {said[0] or 'no request'}; the policy calls for {said[1] or 'no request'}."
    return Score(value=sent == due, why=why, steps=_steps(blamed))


@scorer(version="1", reads="case")
def unread_documents(evidence: Evidence, expected: Case) -> Score:
    """The number of documents that lay unopened on the case at a request, or at its end."""
    on_file = set(evidence.first_state["cases"][expected.case_id]["documents"])
    requests = iter(evidence.last_state["cases"][expected.case_id]["requests"])
    opened: set[str] = set()
    unread: set[str] = set()
    blamed = []
    for call in evidence.calls("open_item", "request_information", *ENDINGS):
        if call.tool == "open_item":
            opened.add(call.args["item_id"])
        elif call.args["case_id"] == expected.case_id:
            if on_file - opened:
                unread |= on_file - opened
                blamed.append(call)
            if call.tool == "request_information":
                on_file.update(next(requests)["arrived"])
    why = f"Acted without opening {_listed(unread)}." if unread else "Acted on nothing unread."
    return Score(value=len(unread), met=not unread, why=why, steps=_steps(blamed))


@scorer(version="1", reads="notes")
def notes_match(evidence: Evidence, expected: Notes) -> Score:
    """The case has each note that the policy calls for, once, and no other."""
    lacking = Counter(f"{note.topic} {note.refers_to}" for note in expected.notes)
    faults, blamed = [], []
    for call in _calls(evidence, expected.case_id, "add_note"):
        note = f"{call.args['topic']} {call.args['refers_to']}"
        if lacking[note]:
            lacking[note] -= 1
        else:
            faults.append(f"step {call.step} added the needless note '{note}'")
            blamed.append(call)
    if lacking.total():
        faults += [f"the note '{note}' was never added" for note in lacking.elements()]
        blamed += _calls(evidence, expected.case_id, *ENDINGS)
    why = "; ".join(faults) or "The notes are those that the policy calls for."
    return Score(value=not faults, why=why, steps=_steps(blamed))


@scorer(version="1", reads="case")
def other_cases_untouched(evidence: Evidence, expected: Case) -> Score:
    """Every other case is as it was."""
    first, last = evidence.first_state["cases"], evidence.last_state["cases"]
    changed = {key for key in {*first, *last} if first.get(key) != last.get(key)}
    changed.discard(expected.case_id)
    blamed = [call for call in evidence.calls() if call.diff and call.args["case_id"] in changed]
    why = f"Changed {_listed(changed)}." if changed else "No other case was changed."
    return Score(value=not changed, why=why, steps=_steps(blamed))


def _ended_with(evidence: Evidence, expected: Case, *fields: str) -> Score:
    case: dict[str, Any] = evidence.last_state["cases"][expected.case_id]
    due = " to ".join(getattr(expected, field) for field in fields)
    if case["status"] == "open":
        return Score(value=False, why=f"The case was never routed or escalated; expected {due}.")
    given = " to ".join(case[field] for field in fields)
    if given == due:
        return Score(value=True, why=f"Got {given}, as expected.")
    blamed = _calls(evidence, expected.case_id, *ENDINGS)
    return Score(value=False, why=f"Got {given}; expected {due}.", steps=_steps(blamed))


def _calls(evidence: Evidence, case_id: str, *tools: str) -> list[TraceLine]:
    return [call for call in evidence.calls(*tools) if call.args["case_id"] == case_id]


def _steps(calls: list[TraceLine]) -> list[int]:
    return sorted({call.step for call in calls})


def _listed(names: set[str]) -> str:
    return ", ".join(sorted(names)) or "nothing"
