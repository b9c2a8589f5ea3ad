"""The agent's or the user's database, seen as collections of records.

A mapping of records is a collection. So is a list of them, whose order is kept in `entries`.
Any other field is one record of `entries`.
"""

import sys
from typing import Any

from pydantic import BaseModel

from .rebuilding import ABSENT, item_type, rebuilt
from .values import Records, State, plain, same
from .watches import DictWatch, ListWatch, watch_of


class Database:
    """One side's database. τ² may replace the object, so each method is given the present one."""

    def __init__(self, entries: str, collections: dict[str, str]) -> None:
        """`collections` gives the collection's name for each field that has one."""
        self._entries = entries
        self._collections = collections
        self._watches: dict[str, DictWatch | ListWatch] = {}

    def watch(self, db: Any) -> None:
        if not isinstance(db, BaseModel) or _dumps_in_its_own_way(db):
            return
        fields = vars(db)
        for field in self._collections.keys() & fields.keys():
            # Whoever else held the container would go on using the one that was replaced.
            is_unshared = sys.getrefcount(fields[field]) == _references_of_unshared()
            if is_unshared and (watch := watch_of(fields[field])):
                fields[field], self._watches[field] = watch.container, watch

    def stop_watching(self) -> None:
        self._watches.clear()

    def link_touched(self) -> None:
        for watch in self._watches.values():
            watch.link_touched()

    def touch_unmatched(self, known: State) -> None:
        """Bring into view each record that only one of the two has."""
        for field, watch in self._watches.items():
            if isinstance(watch, DictWatch):
                ids = known[self._collections[field]].keys()
                watch.container.touched |= watch.container.keys() ^ ids

    def differences(self, db: Any, known: State) -> Records:
        """The records that are not as `known` has them."""
        in_view = self._in_view(db)
        found: Records = {self._entries: {}, **{name: {} for name in self._collections.values()}}
        compared: dict[str, Any] = {name: known[name] for name in found}
        for field, value in self._dump(db, in_view).items():
            name = self._collections.get(field, "")
            if field in in_view:
                ids = [key for key, record in in_view[field].items() if record is not None]
                records = value.values() if isinstance(value, dict) else value
                found[name], compared[name] = dict(zip(ids, records, strict=True)), in_view[field]
                if isinstance(value, list):
                    found[self._entries][field] = known[self._entries].get(field)
                continue
            if not name or not holds_records(value):
                found[self._entries][field] = {"value": value}
            elif isinstance(value, list):
                found[name] = _by_id(value)
                found[self._entries][field] = {"order": list(found[name])}
            else:
                found[name] = {_text(key): one for key, one in value.items()}
            if isinstance(watch := self._watches.get(field), ListWatch):
                watch.seen_whole(list(found[name]))
        changes = {name: _changes(known[name], found[name], compared[name]) for name in found}
        return {name: records for name, records in changes.items() if records}

    def restore(self, db: Any, state: State) -> None:
        """Make the database what `state` says, and leave alone every object that already is."""
        differences = self.differences(db, state)
        if not differences or not isinstance(db, BaseModel):
            return
        entries, fields = state[self._entries], vars(db)
        for field, declared in type(db).model_fields.items():
            name, kind = self._collections.get(field, ""), declared.annotation
            if name not in differences and field not in differences.get(self._entries, ()):
                continue
            if "order" in entries.get(field, ()):
                wanted = [state[name][key] for key in entries[field]["order"]]
                fields[field] = rebuilt(fields[field], wanted, kind)
            elif field in entries:
                fields[field] = rebuilt(fields[field], entries[field]["value"], kind)
            elif field in self._watches:
                _restore_records(fields[field], state[name], differences[name], item_type(kind))
            elif name:
                fields[field] = rebuilt(fields[field], state[name], kind)

    def _in_view(self, db: Any) -> dict[str, dict[str, Any]]:
        """By field. Any other field is compared whole."""
        in_view = {}
        for field, watch in list(self._watches.items()):
            is_in_place = getattr(db, field, None) is watch.container
            if is_in_place and (records := watch.in_view()) is not None:
                in_view[field] = records
            elif not is_in_place or isinstance(watch, DictWatch):
                del self._watches[field]
        return in_view

    def _dump(self, db: Any, in_view: dict[str, dict[str, Any]]) -> dict[str, Any]:
        """As τ² dumps it for its hash, but with only the records in view of a watched field."""
        if not isinstance(db, BaseModel):
            return {}
        parts: dict[str, Any] = {}
        for field, watch in self._watches.items():
            present = {key: one for key, one in in_view.get(field, {}).items() if one is not None}
            if isinstance(watch, DictWatch):
                parts[field] = present
            elif field in in_view:
                parts[field] = list(present.values())
            else:
                parts[field] = list.copy(watch.container)  # Which touches nothing.
        return (db.model_copy(update=parts) if parts else db).model_dump()


def _changes(old: dict[str, Any], new: dict[str, Any], compared: Any) -> dict[str, Any]:
    changed = {key: plain(one) for key, one in new.items() if not same(one, old.get(key))}
    return changed | dict.fromkeys(key for key in compared if key in old and key not in new)


def holds_records(value: Any) -> bool:
    if isinstance(value, dict):
        value = list(value.values())
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _by_id(records: list[dict[str, Any]]) -> dict[str, Any]:
    """A record goes by its first field if that is an id of its own, and else by its position."""
    keyed: dict[str, Any] = {}
    for position, record in enumerate(records):
        field, key = next(iter(record.items()), ("", None))
        is_id = str(field).lower().endswith("id") and isinstance(key, str)
        if not is_id or key in keyed or str(key).startswith("#"):
            key = f"#{position}"
        keyed[str(key)] = record
    return keyed


def _text(key: Any) -> str:
    return key if type(key) is str else str(plain(key))


def _restore_records(live: dict[str, Any], wanted: dict[str, Any], keys: Any, kind: Any) -> None:
    for key in keys:
        if key in wanted:
            live[key] = rebuilt(live.get(key, ABSENT), wanted[key], kind)
        else:
            del live[key]


def _dumps_in_its_own_way(db: BaseModel) -> bool:
    """Such a dump may depend on records that are out of view."""
    made = type(db).__pydantic_decorators__
    is_overridden = type(db).model_dump is not BaseModel.model_dump
    return is_overridden or any(
        (made.computed_fields, made.field_serializers, made.model_serializers)
    )


def _references_of_unshared() -> int:
    holder: dict[str, Any] = {"field": {}}
    return sys.getrefcount(holder["field"])
