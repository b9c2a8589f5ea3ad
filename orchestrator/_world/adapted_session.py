"""One episode of a world that is an `Adapter`."""

from __future__ import annotations

import json
import marshal

from .limits import as_json, as_result, plain
from .session import Session, crashed, described, refused
from .state import ToolError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from .adapter import Adapter
    from .tools import World


class AdaptedSession(Session):
    """Passes each call to the adapter, and records what it changed, whether or not it failed."""

    def __init__(self, world: World, *, actors: dict[str, str], **settings: Any) -> None:
        super().__init__(world, **settings)
        if world._adapter is None:
            raise TypeError("a pack with `tools` needs `world = World(YourAdapter)`")
        self._actors = actors
        self._kind: type[Adapter] = world._adapter
        self._adapter: Adapter | None = None
        self._require_same_state()

    def call(self, tool: str, args: Any, actor: str = "agent") -> dict[str, Any]:
        if self._actors.get(tool) != actor:
            return self._not_offered(tool, actor)
        if not isinstance(args, dict):
            error = "The arguments must be an object."
            return self._outcome(error=error, error_kind="bad_arguments")
        if fault := self._faults.count_call(tool, "timeout", "rate_limit"):
            return self._outcome(**self._faults.deliver(fault))
        reply = self._reply(tool, args, actor)
        try:
            diff = self._save(self._changes())
        except BaseException as crash:
            self._adapter = None  # What cannot be recorded must not stay in effect.
            return self._outcome(**crashed(tool, crash))
        if "error" not in reply and (fault := self._faults.count_call(tool, "lost_reply")):
            reply = self._faults.deliver(fault)
        elif not diff:
            stale = self._stale_reply(tool, lambda saved: self._ask_copy(saved, tool, args, actor))
            reply = stale or reply
        return self._outcome(diff=diff, **reply)

    def peek(self, tool: str, args: dict[str, Any]) -> dict[str, Any]:
        return self._ask_copy(self.state, tool, args, "agent")

    def _ask_copy(
        self, saved: dict[str, dict[str, Any]], tool: str, args: dict[str, Any], actor: str
    ) -> dict[str, Any]:
        """A back end's reply in this state. It is empty if the tool would write, or crashes."""
        from .apart import run_apart

        def read() -> dict[str, Any]:
            self.state, self._adapter = saved, None
            reply = self._reply(tool, args, actor)
            return {} if "crash" in reply or self._save(self._changes()) else reply

        return run_apart(read)

    def _live(self) -> Adapter:
        """Made again within a call, since a back end may refuse to load what the agent wrote."""
        if self._adapter is None:
            self._adapter = self._kind(marshal.loads(marshal.dumps(self.state)))
        return self._adapter

    def _not_offered(self, tool: str, actor: str) -> dict[str, Any]:
        try:
            error = self._live().unknown_tool(tool, actor)
        except BaseException:
            error = None  # The agent chose the name, so this must not make its episode an error.
        if error:
            return self._outcome(error=str(error), error_kind="unknown_tool")
        return self._unknown(tool, [name for name, by in self._actors.items() if by == actor])

    def _require_same_state(self) -> None:
        """Otherwise the first call, even a read, would be charged with the difference."""
        if differences := self._save(self._changes()):
            raise ValueError(
                f"{self._kind.__name__} gives back another state than it was given, at "
                f"{differences[0]['path']}. Write the starting state as the back end holds it."
            )

    def _reply(self, tool: str, args: dict[str, Any], actor: str) -> dict[str, Any]:
        try:
            result = self._live().call(tool, as_json(args), actor)
            return {"result": as_result(_finite(result))}
        except ToolError as refusal:
            return refused(refusal)
        except BaseException as crash:
            error = f"{tool} failed on these arguments."
            return {"error": error, "error_kind": "crash", "crash": described(crash)}

    def _changes(self) -> Iterator[tuple[str, str, Any]]:
        told = self._live().changes()
        if told is None:
            whole = self._live().state()
            if absent := self.state.keys() - whole.keys():
                raise ValueError(f"state() leaves out the collection {min(absent)!r}")
            told = {
                name: {**dict.fromkeys(self.state.get(name, ())), **_by_id(records)}
                for name, records in whole.items()
            }
        for name, records in told.items():
            if name not in self.state:
                raise LookupError(f"the starting state has no collection {name!r}; add it as {{}}")
            for key, record in _by_id(records).items():
                saved = self.state[name].get(key)
                if record is not None and _same(record, saved):
                    continue
                copy = as_json(_finite(record))
                if not isinstance(copy, (dict, type(None))):
                    raise TypeError(f"{name}/{key} is not a record. Give a dict")
                yield name, key, copy


def _by_id(records: Any) -> dict[str, Any]:
    return {str(plain(key)): record for key, record in records.items()}


def _same(record: Any, saved: Any) -> bool:
    """Quickly, for the many records that a call leaves alone. To `==`, True is 1."""
    try:
        return bool(record == saved) and marshal.dumps(record, 0) == marshal.dumps(saved, 0)
    except ValueError:
        return False


def _finite(value: Any) -> Any:
    """With NaN and the infinities as text: an agent can bring them about, and JSON has none."""
    return json.loads(json.dumps(plain(value), default=_as_text), parse_constant=str)


def _as_text(value: Any) -> str:
    if type(value).__module__ in ("decimal", "uuid"):
        return str(value)
    raise TypeError(f"a {type(value).__name__} is not JSON data")
