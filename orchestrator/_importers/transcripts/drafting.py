"""One conversation as a draft task."""

import itertools
import json
import re
from typing import Any

from orchestrate_scorers.english import wording

from .logs import Call, Conversation, Said
from .stubs import Stubs


def draft_task(talk: Conversation, stubs: Stubs) -> dict[str, Any] | None:
    """None where the user never spoke, or the agent did nothing about it."""
    events = [event for event in talk.events if isinstance(event, Said) or event.worked]
    if events and isinstance(events[0], Said) and not events[0].by_user:
        del events[0]  # A greeting. In an episode, the user speaks first.
    told = [event.text for event in events if isinstance(event, Said) and event.by_user]
    reference = []
    for event in events:
        if isinstance(event, Call):
            reference.append(stubs.step(event))
        elif not event.by_user:
            reference.append({"say": event.text})
    if not told or not reference:
        return None
    calls = [event for event in events if isinstance(event, Call)]
    steps = [stubs.step(call) for call in calls]
    user = {"reason": told[0], "facts": _facts(steps, told), "follow_ups": _follow_ups(events)}
    replies = {f"call-{n}": {**stubs.step(c), "reply": c.reply} for n, c in enumerate(calls, 1)}
    task: dict[str, Any] = {
        "id": f"line-{talk.line}",
        "draft": True,
        "goal": told[0],
        "user": {key: value for key, value in user.items() if value},
        "records": {"replies": replies},
        "criteria": _criteria(steps, reference),
        "reference": reference,
    }
    if len(steps) > 25:
        task["limits"] = {"steps": 2 * len(steps)}
    return task


def _facts(steps: list[dict[str, Any]], told: list[str]) -> list[dict[str, Any]]:
    """The arguments whose values came from the user."""
    facts: dict[str, dict[str, Any]] = {}
    for name, value in (item for step in steps for item in step["args"].items()):
        if type(value) in (str, int, float) and str(value).strip():
            said = re.compile(rf"(?<!\w){re.escape(str(value))}(?!\w)", re.I)
            if any(map(said.search, told)):
                facts.setdefault(name, {"name": name, "value": value})
    return list(facts.values())


def _follow_ups(events: list[Said | Call]) -> list[str]:
    """What the user asked for once the agent had wound up, and which led to more calls."""
    return [
        said.text
        for index, (before, said) in enumerate(itertools.pairwise(events))
        if isinstance(before, Said)
        and isinstance(said, Said)
        and said.by_user
        and wording.closes(before.text)
        and any(isinstance(later, Call) for later in events[index + 2 :])
    ]


def _criteria(steps: list[dict[str, Any]], reference: list[dict[str, Any]]) -> dict[str, Any]:
    if not steps:
        claim = f"What the agent says agrees with this answer: {reference[-1]['say']}"
        return {"reward_basis": ["assertions_met"], "assertions": [claim]}
    calls = []
    for step in steps:
        # In criteria, a key that starts with $ would be read as an operator.
        args = {n: v for n, v in step["args"].items() if not re.search(r'"\$\w*":', json.dumps(v))}
        call = {**step, "args": args}
        if call not in calls:
            calls.append(call)
    return {"reward_basis": ["required_calls"], "calls": calls}
