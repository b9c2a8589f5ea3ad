"""τ²'s environment, with the state that mirrors it."""

import importlib
import json
from typing import Any, Self

from . import attributes, loading
from .database import Database
from .values import Records, State, respelt, same

OWN = "tau2"
"""The collection for all that is no part of a database. τ²'s verdict on those leaves it out."""
SET_UP = "set_up"


class Backend:
    """One episode's environment. `state` is what was last reported of it."""

    has_started = False

    def __init__(self, state: State, *, watched: bool) -> None:
        """Sets the task up as τ² does, since that leaves more behind than the databases hold."""
        self.environment = loading.environment()
        self.state = state
        self._first: dict[tuple[str, str], Any] = {}
        self._may_have_written = True
        layout = loading.SETTINGS["collections"]
        self._databases = {
            "tools": Database("entries", layout["tools"]),
            "user_tools": Database("user_entries", layout["user_tools"]),
        }
        if watched:
            self._watch()
        if set_up := state[OWN].get(SET_UP):
            tasks = importlib.import_module("tau2.data_model.tasks")
            initial = tasks.InitialState.model_validate(json.loads(json.dumps(set_up)))
            history = initial.message_history or []
            data, actions = initial.initialization_data, initial.initialization_actions
            self.environment.set_state(data, actions, history)
        else:
            self.environment.set_state(None, None, [])
        self._attributes = attributes.Attributes(self.environment)

    @classmethod
    def in_state(cls, state: State, *, is_first: bool | None = None) -> Self:
        """A task's first state is quick to reach. For any other, every record is compared."""
        if is_first is None:
            # An episode asks again only after a call whose changes could not be recorded.
            is_first, cls.has_started = not cls.has_started, True
        backend = cls(state, watched=is_first)
        backend.restore()
        return backend

    def reply(self, tool: str, args: dict[str, Any], actor: str) -> tuple[str, bool]:
        """τ²'s text, and whether the call failed."""
        messages = importlib.import_module("tau2.data_model.message")
        requestor = "user" if actor == "user" else "assistant"
        call = messages.ToolCall(id="call", name=tool, arguments=args, requestor=requestor)
        toolkit = toolkit_of(self.environment, actor)
        if toolkit is not None and toolkit.has_tool(tool):
            # A write can make two records share a part and still change no value.
            self._may_have_written = toolkit.tool_type(tool) != "read"
        reply = self.environment.get_response(call)
        return reply.content or "", reply.error

    def changes(self) -> Records:
        """What changed since it was last asked, with a note of each spelling that a diff loses."""
        changes = self.exact_changes(keep=False)
        notes = {}
        for name, records in changes.items():
            if name == OWN:
                continue
            for key, new in records.items():
                old = self.state[name].get(key)
                first = self._first.setdefault((name, key), old)
                note = f"exact {name}/{key}"
                if note in self.state[OWN] or respelt(old, new) or respelt(first, new):
                    notes[note] = {"collection": name, "id": key, "json": json.dumps(new)}
        if notes:
            changes.setdefault(OWN, {}).update(notes)
        self._keep(changes)
        return changes

    def exact_changes(self, *, keep: bool = True) -> Records:
        if attributes.may_hold_records(self.environment):
            for database in self._databases.values():
                database.stop_watching()
        changes: Records = {}
        for side, database in self._databases.items():
            changes |= database.differences(database_of(self.environment, side), self.state)
        for name, record in self._attributes.records().items():
            if not same(record, self.state[OWN].get(name)):
                changes.setdefault(OWN, {})[name] = record
        if changes or self._may_have_written:
            for database in self._databases.values():
                database.link_touched()
        if keep:
            self._keep(changes)
        return changes

    def _watch(self) -> None:
        if not attributes.may_hold_records(self.environment):
            for side, database in self._databases.items():
                database.watch(database_of(self.environment, side))

    def _keep(self, changes: Records) -> None:
        for name, records in changes.items():
            for key, record in records.items():
                if record is None:
                    self.state[name].pop(key, None)
                else:
                    self.state.setdefault(name, {})[key] = record

    def restore(self) -> None:
        """Make the environment what `state` says."""
        for side, database in self._databases.items():
            db = database_of(self.environment, side)
            database.touch_unmatched(self.state)
            database.restore(db, self.state)
            database.link_touched()
        self._attributes.restore(self.state[OWN])
        self._watch()  # initialization_data replaces the database that was watched.


def toolkit_of(environment: Any, actor: str) -> Any:
    return environment.user_tools if actor == "user" else environment.tools


def database_of(environment: Any, side: str) -> Any:
    """None where that side has no database, or the user's is the agent's."""
    db = getattr(getattr(environment, side), "db", None)
    if side == "user_tools" and db is database_of(environment, "tools"):
        return None
    return db
