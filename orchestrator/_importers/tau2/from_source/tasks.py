"""Turns a task, as τ²'s code read it and played it, into one of ours."""

import json
from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter

from orchestrate_scorers.evidence import TraceLine, WorldState
from orchestrator._errors import InputError, suggest
from orchestrator._files import Document
from orchestrator._packs.states import overlaid
from orchestrator._world import patch

from ..conversion import Converted, criteria_of
from ..format import Action, SourceTask
from .prompts import Prompts

_TASK = TypeAdapter(SourceTask)
_ACTORS = {"assistant": "agent", "user": "user"}
_EARLIER = "The conversation began earlier, and goes on from here. So far:"


@dataclass(frozen=True)
class Listed:
    """A task as the domain's code gave it."""

    source: SourceTask
    set_up: dict[str, Any]
    scenario: str
    place: str

    @classmethod
    def of(cls, told: dict[str, Any], file: str) -> "Listed":
        fields = told["fields"]
        place = f"{file}, task {fields['id']}"
        source = Document(fields, lambda _: place).read_as(_TASK)
        set_up = {key: part for key, part in (fields.get("initial_state") or {}).items() if part}
        return cls(source, set_up, told["scenario"], place)

    @property
    def actions(self) -> list[Action]:
        return self.source.evaluation_criteria.actions or []

    @property
    def history(self) -> list[dict[str, Any]]:
        return self.source.initial_state.message_history

    def transcript(self, reader: str) -> str:
        """The conversation before the episode, in which each side sees only its own calls."""
        lines = []
        for message in self.history:
            if message["role"] == "tool" and message.get("requestor", "assistant") == reader:
                lines.append(f"Result: {message.get('content')}")
            elif message["role"] in _ACTORS and message.get("content"):
                lines.append(f"{_ACTORS[message['role']].title()}: {message['content']}")
            if message["role"] == reader:
                for call in message.get("tool_calls") or []:
                    lines.append(f"You called {call['name']} with {json.dumps(call['arguments'])}")
        return "\n".join([_EARLIER, *lines])


@dataclass(frozen=True)
class Converter:
    """Converts the tasks of one domain."""

    state: WorldState
    actors: dict[str, str]
    """Whose each tool is."""
    functions: dict[str, list[str]]
    """The names that each actor's toolkit has."""
    prompts: Prompts

    @property
    def user_tools(self) -> list[str]:
        return [name for name, actor in self.actors.items() if actor == "user"]

    def convert(self, listed: Listed, played: dict[str, Any]) -> Converted:
        source = listed.source
        self._check(listed, played)
        reference: list[dict[str, Any]] = [
            {"tool": action.name, "args": action.arguments, "actor": action.actor}
            for action in listed.actions
            if self.actors.get(action.name) == action.actor  # Any other fails, which τ² ignores.
        ]
        if infos := source.evaluation_criteria.communicate_info:
            reference.append({"say": "; ".join(infos) + "."})
        task = {
            "id": source.id,
            "goal": getattr(source.user_scenario.instructions, "reason_for_call", "")
            or listed.scenario,
            "user": self._user(listed),
            "records": played["records"],
            "criteria": _criteria(listed, played["gold"]),
            "reference": reference,
        }
        trace, changed = _trace(listed, overlaid(self.state, played["records"]), played["calls"])
        return Converted(task, trace, changed, played["gold"]["failed"])

    def _check(self, listed: Listed, played: dict[str, Any]) -> None:
        if problem := played.get("problem"):
            raise InputError(f"{listed.place}: τ² cannot set it up: {problem}. Fix the task.")
        if listed.source.required_documents:
            raise InputError(
                f"{listed.place}: has required_documents, and there is no knowledge base to "
                "search. Remove them, or the task."
            )
        for assertion in listed.source.evaluation_criteria.env_assertions or []:
            known = self.functions.get(_ACTORS[assertion.env_type], [])
            if assertion.func_name not in known:
                fix = suggest(assertion.func_name, [n for n in known if n.startswith("assert")])
                raise InputError(
                    f"{listed.place}: asserts {assertion.func_name}, which the "
                    f"{assertion.env_type}'s toolkit lacks. {fix}"
                )
        for name in listed.source.user_tools or []:
            if name not in self.user_tools:
                fix = suggest(name, self.user_tools)
                raise InputError(f"{listed.place}: user_tools: the user has no {name}. {fix}")

    def _user(self, listed: Listed) -> dict[str, Any]:
        offered = listed.source.user_tools
        user = {"instructions": listed.scenario}
        user |= self.prompts.for_user(
            has_tools=bool(self.user_tools if offered is None else offered)
        )
        if listed.history:
            user["instructions"] += f"\n\n{listed.transcript('user')}"
            user.pop("greeting", None)
        return user if offered is None else {**user, "tools": offered}


def _criteria(listed: Listed, gold: dict[str, Any]) -> dict[str, Any]:
    """τ² scores the conversation whole, so what was said or called before the episode is met."""
    source = listed.source.evaluation_criteria
    criteria = criteria_of(source, gold["changed"])
    if gold["hashes"] and "changed" in criteria["database"]:
        criteria["database"]["hashes"] = gold["hashes"]
    said = [one.get("content") or "" for one in listed.history if one["role"] == "assistant"]
    criteria["communicate_info"] = [
        info
        for info in source.communicate_info
        if not any(info.lower() in text.lower().replace(",", "") for text in said)
    ]
    called = [call for message in listed.history for call in message.get("tool_calls") or []]
    criteria["gold_actions"] = [
        action.model_dump(exclude={"requestor"})
        for action in listed.actions
        if not any(_is_made_by(action, call) for call in called)
    ]
    criteria["env_assertions"] = [one.model_dump() for one in source.env_assertions or []]
    return criteria


def _is_made_by(action: Action, call: dict[str, Any]) -> bool:
    names = call["arguments"] if action.compare_args is None else action.compare_args
    given, gold = (
        {n: a[n] for n in names if n in a} for a in (call["arguments"], action.arguments)
    )
    return call["name"] == action.name and given == gold


def _trace(
    listed: Listed, first: WorldState, calls: list[dict[str, Any]]
) -> tuple[list[TraceLine], dict[str, dict[str, Any]]]:
    """The reference as an episode, and the records that it leaves changed."""
    trace: list[TraceLine] = []
    changed: dict[str, dict[str, Any]] = {}
    for action, call in zip(listed.actions, calls, strict=True):
        diff = []
        for name, records in call["changes"].items():
            for key, new in records.items():
                old = changed.setdefault(name, {}).get(key, first[name].get(key))
                diff += patch.diff_record(name, key, old, new)
                changed[name][key] = new
        trace.append(
            TraceLine(
                task_id=listed.source.id,
                step=len(trace) + 1,
                actor=action.actor,
                tool=action.name,
                args=action.arguments,
                error=call["error"],
                diff=diff,
                state_before_hash="",
                state_after_hash="",
            )
        )
    return trace, changed
