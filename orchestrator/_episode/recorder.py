"""Builds an episode's trace and conversation, and checks the frozen state against them."""

import json
from collections.abc import Callable
from typing import Any, Literal

from orchestrate_scorers.evidence import Actor, Message, Reasoning, TraceLine, WorldState
from orchestrator._packs.states import HashedState, differing_records
from orchestrator._world import patch
from orchestrator._world.frames import FrameError

from .bugs import BugGuard
from .given_prompt import system_prompt
from .plain_values import plain_text, plain_texts
from .stops import Fault, Stop

_MOST_OF_PROMPTS = 500_000
_MOST_REMOVALS = 100


class Recorder:
    """Keeps, in order, every call made and every message sent in one episode."""

    def __init__(
        self,
        task_id: str,
        first: HashedState,
        on_line: Callable[[TraceLine], None],
        guard: BugGuard,
    ) -> None:
        self.first = first
        self.trace: list[TraceLine] = []
        self.conversation: list[Message] = []
        self.reasoning: list[Reasoning] = []
        self.subagent_calling: dict[str, str] = {}
        """By the tool's name, while a program's subagent calls one of the pack's."""
        self.next_is_batched = False
        self.as_given: Callable[[TraceLine], TraceLine] = lambda line: line
        """Adds a variant's text to a reply, before the line is kept and the agent answered."""
        self.removals: dict[str, None] = {}
        self._given_prompts: dict[str, None] = {}
        self._task_id = task_id
        self._on_line = on_line
        self._guard = guard
        self._children: list[TraceLine] | None = None

    @property
    def state_hash(self) -> str:
        return self.trace[-1].state_after_hash if self.trace else self.first.hash

    def expect_children(self) -> None:
        """Hold requests from the container until the command that made them has its step."""
        self._children = self._children or []

    def called(self, **outcome: Any) -> None:
        """Trace a call that the host made or refused."""
        with self._guard.our_code():
            self._add(self._line(plain_texts(outcome)))

    def reported(self, call: Any) -> None:
        """Trace a call as the world tells of it. Raises `FrameError` if that makes no sense."""
        if not isinstance(call, dict):
            raise FrameError("a call is not an object")
        try:
            line = self._line(call)
            line.model_dump_json()  # One that cannot be stored would pass for a bug of ours.
        except ValueError as invalid:
            raise FrameError(f"a call makes no sense: {invalid}") from None
        if not all(isinstance(change.get("path"), str) for change in line.diff):
            raise FrameError("a change to the state has no path")
        with self._guard.our_code():
            self._add(line)

    def said(self, role: Literal["system", "user", "agent"], text: str, **more: Any) -> None:
        with self._guard.our_code():
            if text.strip() or more:
                self.conversation.append(
                    Message(role=role, text=plain_text(text), after_step=len(self.trace), **more)
                )

    def reasoned(self, role: Actor, text: str, subagent: str | None = None) -> None:
        if text.strip():
            place = {"after_step": len(self.trace), "after_message": len(self.conversation)}
            thought = Reasoning(role=role, text=plain_text(text), subagent=subagent, **place)
            self.reasoning.append(thought)

    def removed(self, what: str) -> None:
        """Note something that the relay took out of a program's request."""
        if len(self.removals) < _MOST_REMOVALS:
            self.removals[plain_text(what[:200])] = None

    def prompted(self, text: str) -> None:
        """Note a system prompt that the agent gave its model, which may be empty."""
        if sum(map(len, self._given_prompts)) < _MOST_OF_PROMPTS:
            self._given_prompts[plain_text(text[:_MOST_OF_PROMPTS])] = None

    @property
    def given_prompt(self) -> str | None:
        """Each distinct one in turn. None where we know of none but the one that was offered."""
        given = "\n\n".join(filter(None, self._given_prompts))
        if not self._given_prompts or given == system_prompt(self.conversation):
            return None
        return given

    def last_state(self, frozen: bytes | None) -> WorldState:
        """The first state plus the trace's diffs, which must be what the world ended with."""
        first = self.first.collections
        try:
            last: WorldState = patch.applied(first, [op for line in self.trace for op in line.diff])
            agrees = self.first.with_records(differing_records(first, last)).hash == self.state_hash
            # Equal bytes spare parsing a large state. Unequal ones may differ only in key order.
            if agrees and frozen is not None and frozen != self.first.as_json(last):
                agrees = json.loads(frozen) == last
        except (LookupError, TypeError, ValueError, AttributeError, RecursionError):
            agrees = False
        if not agrees:
            raise Fault(
                Stop.STATE_MISMATCH,
                "the frozen state is not the first state plus the trace's diffs. A tool may have "
                "changed a record from inside a find() test, or kept one between calls.",
            )
        return last

    def _line(self, outcome: dict[str, Any]) -> TraceLine:
        """A line that has no place in the trace yet."""
        unplaced = {"task_id": self._task_id, "step": 0, "state_before_hash": ""}
        return TraceLine.model_validate({"state_after_hash": "", **outcome, **unplaced})

    def _add(self, line: TraceLine) -> None:
        if self._children is not None and line.via:
            self._children.append(line)
            return
        children, self._children = self._children or [], None
        parent_step = len(self.trace) + len(children) + 1
        for child in children:
            self._append(child, parent_step)
        self._append(self.as_given(line), None)

    def _append(self, line: TraceLine, parent_step: int | None) -> None:
        place = {
            "step": len(self.trace) + 1,
            "parent_step": parent_step,
            "subagent": self.subagent_calling.pop(line.tool, line.subagent),
            "batched": self.next_is_batched and not line.via,
            "state_before_hash": self.state_hash,
            "state_after_hash": line.state_after_hash or self.state_hash,
        }
        self.trace.append(line.model_copy(update=place))
        self.next_is_batched &= bool(line.via)
        self._on_line(self.trace[-1])
