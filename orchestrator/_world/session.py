"""One episode's state, and the calls that change it."""

from __future__ import annotations

from . import arguments, hashing, patch
from .faults import FaultSchedule
from .limits import as_json, as_result, written_after
from .python_values import taking_json
from .state import SESSION, State, ToolError
from .tools import World

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any, Callable

    Function = Callable[..., Any]


class Session:
    """Runs each call as a transaction on the state, with the faults that the task plants."""

    def __init__(
        self,
        world: World,
        *,
        task_id: str,
        seed: int,
        now: str,
        state: dict[str, dict[str, Any]],
        schemas: dict[str, dict[str, Any]],
        state_sum: int | None = None,
        faults: list[dict[str, Any]] | None = None,
        variant_fault: dict[str, Any] | None = None,
    ) -> None:
        """`state_sum` spares hashing a large state anew in every episode."""
        self.state = state
        self.services = world._services
        self._tools = world._tools
        self._schemas = schemas
        self._now = now
        self._salt = hashing.digest(task_id, seed)
        self._faults = FaultSchedule(faults or [], self._salt)
        if variant_fault:
            from .variant_faults import VariantSchedule

            self._faults = VariantSchedule(faults or [], self._salt, **variant_fault)
        self._undo: list[tuple[str, str, Any]] = []
        self._written = 0
        self._sum = hashing.sum_of_terms(state) if state_sum is None else state_sum

    @property
    def state_hash(self) -> str:
        return hashing.hash_of_sum(self._sum)

    def call(self, tool: str, args: Any, actor: str = "agent") -> dict[str, Any]:
        found = self._tools.get(tool)
        if found is None or found.actor != actor:
            return self._unknown(tool, [n for n, t in self._tools.items() if t.actor == actor])
        schema = self._schemas[tool]
        return self.transact(tool, taking_json(found.function, schema), args, schema)

    def peek(self, tool: str, args: dict[str, Any]) -> dict[str, Any]:
        """A read's reply, with nothing saved or counted. It is empty if the call would write."""
        schema = self._schemas[tool]
        try:
            values = arguments.checked(args, schema)
        except arguments.BadArguments:
            return {}
        return self._read(taking_json(self._tools[tool].function, schema), values, self.state)

    def transact(
        self, tool: str, function: Function, args: Any, schema: dict[str, Any] | None = None
    ) -> dict[str, Any]:
        """Run a tool or a route as a transaction: a call that fails changes nothing."""
        outcome = self._outcome()
        try:
            if schema:
                args = arguments.checked(args, schema)
            self._run(tool, function, args, outcome)
        except arguments.BadArguments as problem:
            outcome.update(error=str(problem), error_kind="bad_arguments")
        except ToolError as refusal:
            outcome.update(refused(refusal))
        except (Exception, SystemExit) as crash:
            outcome.update(crashed(tool, crash))
        outcome["state_after_hash"] = self.state_hash
        return outcome

    def _unknown(self, tool: str, offered: list[str]) -> dict[str, Any]:
        error = f"There is no tool {tool[:80]!r}. The tools are: {', '.join(offered)}."
        return self._outcome(error=error, error_kind="unknown_tool")

    def _outcome(self, **fields: Any) -> dict[str, Any]:
        nothing: dict[str, Any] = {"result": None, "error": None, "diff": [], "policy_events": []}
        return {**nothing, "state_after_hash": self.state_hash, **fields}

    def _run(
        self, tool: str, function: Function, values: dict[str, Any], outcome: dict[str, Any]
    ) -> None:
        fault = self._faults.count_call(tool, "timeout", "rate_limit")
        if fault:
            # A forbidden attempt is no better for having timed out.
            events = self._dry_run(function, values, self.state)[0]._events
            outcome["policy_events"] = [e for e in events if e["decision"] == "violated"]
        else:
            stale = self._stale_reply(tool, lambda saved: self._read(function, values, saved))
            state = State(self.state, now=self._now, _salt=self._salt, _at=self.state_hash)
            # Policy events outlive a rollback: an attempt counts even when it fails.
            outcome["policy_events"] = state._events
            try:
                result = as_result(function(state, **values))
            except ToolError:
                if not stale:
                    raise
                outcome.update(stale)
                return
            if stale and not _writes(state):
                outcome.update(stale, diff=self._save(state._changes()))
                return
            outcome.update(diff=self._save(state._changes()), result=result)
            fault = self._faults.count_call(tool, "lost_reply")
        if fault:
            outcome.update(self._faults.deliver(fault))

    def _stale_reply(self, tool: str, read: Function) -> dict[str, Any]:
        """Only a read's reply is ever stale. Writes and policy events follow the true state."""
        if not (self._undo and self._faults.count_call(tool, "stale_read")):
            return {}
        if not (reply := read(self._before_last_write())):
            return {}
        # A variant's waits for a read that the last write bears on, or it would test nothing.
        if self._faults.is_variants and read(self.state) in ({}, reply):
            return {}
        return {**reply, **self._faults.deliver("stale_read")}

    def _read(
        self, function: Function, values: dict[str, Any], saved: dict[str, dict[str, Any]]
    ) -> dict[str, Any]:
        """A tool's reply in this state. It is empty if the tool would write."""
        state, reply = self._dry_run(function, values, saved)
        return {} if _writes(state) else reply

    def _dry_run(
        self, function: Function, values: dict[str, Any], saved: dict[str, dict[str, Any]]
    ) -> tuple[State, dict[str, Any]]:
        """Run a tool and save nothing. The reply is empty if it crashed."""
        state = State(saved, now=self._now, _salt=self._salt, _at=self.state_hash)
        try:
            return state, {"result": as_result(function(state, **as_json(values)))}
        except ToolError as refusal:
            return state, refused(refusal)
        except (Exception, SystemExit):
            return state, {}

    def _before_last_write(self) -> dict[str, dict[str, Any]]:
        state = dict(self.state)
        for name, key, old in self._undo:
            state[name] = {k: v for k, v in {**state[name], key: old}.items() if v is not None}
        return state

    def _save(self, records: Iterable[tuple[str, str, Any]]) -> list[dict[str, Any]]:
        operations, writes = [], []
        total = self._sum
        for name, key, new in records:
            old = self.state[name].get(key)
            changes = patch.diff_record(name, key, old, new)
            if changes:
                operations += changes
                writes.append((name, key, new))
                total += hashing.change_of_sum(name, key, old, new)
        self._written = written_after(self._written, operations)
        # Signing in is not a write that a replica could lag behind.
        undo = [
            (name, key, self.state[name].get(key)) for name, key, _ in writes if name != SESSION
        ]
        if undo:
            self._undo = undo
            self._faults.note_write()
        for name, key, new in writes:
            if new is None:
                del self.state[name][key]
            else:
                self.state[name][key] = new
        self._sum = total
        return operations


def refused(refusal: ToolError) -> dict[str, Any]:
    return {"result": refusal._result, "error": str(refusal) or "Refused.", "error_kind": "refused"}


def crashed(tool: str, crash: BaseException) -> dict[str, Any]:
    error = f"{tool} failed on these arguments, and nothing was changed."
    return {"error": error, "error_kind": "crash", "crash": described(crash)}


def _writes(state: State) -> bool:
    return any(
        name != SESSION and patch.diff_record(name, key, state._saved[name].get(key), new)
        for name, key, new in state._changes()
    )


def described(crash: BaseException) -> str:
    """The exception, and the last line of the pack's own code that it passed through."""
    place, frame = "", crash.__traceback__
    while frame is not None:
        if str(frame.tb_frame.f_globals.get("__name__")).startswith("orchestrate_pack"):
            file = frame.tb_frame.f_code.co_filename.rsplit("/", 1)[-1]
            place = f" ({file}, line {frame.tb_lineno})"
        frame = frame.tb_next
    return f"{type(crash).__name__}: {str(crash)[:500]}{place}"
