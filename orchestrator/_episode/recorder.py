"""Builds an episode's trace and conversation, and checks the frozen state against them."""

import json
from collections.abc import Callable
from typing import Any, Literal

from orchestrate_scorers.evidence import Actor, Message, Reasoning, TraceLine, WorldState
from orchestrator._packs.states import HashedState, differing_records
from orchestrator._world import patch

from .plain_values import plain_text
from .stops import Fault, Stop


class Recorder:
    """Keeps, in order, every call made and every message sent in one episode."""

    def __init__(
        self, task_id: str, first: HashedState, on_line: Callable[[TraceLine], None]
    ) -> None:
        self.first = first
        self.trace: list[TraceLine] = []
        self.conversation: list[Message] = []
        self.reasoning: list[Reasoning] = []
        self._task_id = task_id
        self._on_line = on_line
        self._children: list[dict[str, Any]] | None = None

    @property
    def state_hash(self) -> str:
        return self.trace[-1].state_after_hash if self.trace else self.first.hash

    def expect_children(self) -> None:
        """Hold requests from the container until the command that made them has its step."""
        self._children = self._children or []

    def called(self, **outcome: Any) -> None:
        if self._children is not None:
            if outcome.get("via"):
                self._children.append(outcome)
                return
            children, self._children = self._children, None
            parent_step = len(self.trace) + len(children) + 1
            for child in children:
                self.called(**child, parent_step=parent_step)
        outcome.setdefault("state_after_hash", self.state_hash)
        line = TraceLine(
            task_id=self._task_id,
            step=len(self.trace) + 1,
            state_before_hash=self.state_hash,
            **outcome,
        )
        self.trace.append(line)
        self._on_line(line)

    def said(self, role: Literal["system", "user", "agent"], text: str, **more: Any) -> None:
        if text.strip() or more:
            message = Message(role=role, text=plain_text(text), after_step=len(self.trace), **more)
            self.conversation.append(message)

    def reasoned(self, role: Actor, text: str) -> None:
        if text.strip():
            place = {"after_step": len(self.trace), "after_message": len(self.conversation)}
            self.reasoning.append(Reasoning(role=role, text=plain_text(text), **place))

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
