"""The agent's or the user's database, seen as collections of records.

A mapping of records is a collection. So is a list of them, whose order is kept in `entries`.
Any other field is one record of `entries`.
"""

import sys
from typing import Any

from pydantic import BaseModel

from .rebuilding import ABSENT, item_type, rebuilt
from .values import Records, State, plain, same
from .watched_dict import WatchedDict

LARGE = 100
"""From this many records, a mapping is watched, where a smaller one is compared whole."""


class Database:
    """One side's database. τ² may replace the object, so each method is given the present one."""

    def __init__(self, entries: str, collections: dict[str, str]) -> None:
        """`collections` gives the collection's name for each field that has one."""
        self._entries = entries
        self._collections = collections
        self._watched: dict[str, WatchedDict] = {}
        self._touched: dict[str, set[Any]] = {}
        self._linked: dict[str, set[Any]] = {}

    def watch(self, db: Any) -> None:
        if not isinstance(db, BaseModel) or _dumps_in_its_own_way(db):
            return
        fields = vars(db)
        for field in self._collections.keys() & fields.keys() - self._watched.keys():
            # Whoever else held the dict would go on using the one that was replaced.
            is_unshared = sys.getrefcount(fields[field]) == _references_of_unshared()
            if is_unshared and _is_large(fields[field]):
                fields[field] = self._watched[field] = WatchedDict(fields[field])
                self._linked[field] = set()

    def stop_watching(self) -> None:
        self._watched.clear()

    def link_touched(self) -> None:
        """A call that wrote may have made its records share a part, so they stay in view."""
        for field, keys in self._touched.items():
            self._linked[field] |= keys

    def touch_unmatched(self, known: State) -> None:
        """Bring into view each record that only one of the two has."""
        for field, watched in self._watched.items():
            self._linked[field] |= watched.keys() ^ known[self._collections[field]].keys()

    def differences(self, db: Any, known: State) -> Records:
        """The records that are not as `known` has them."""
        fields = self._dump(db)
        found: Records = {self._entries: {}, **{name: {} for name in self._collections.values()}}
        for field, value in fields.items():
            if field not in self._collections or not holds_records(value):
                found[self._entries][field] = {"value": value}
            elif isinstance(value, list):
                found[self._collections[field]] = records = _by_id(value)
                found[self._entries][field] = {"order": list(records)}
            else:
                found[self._collections[field]] = {_text(key): one for key, one in value.items()}
        in_view = {
            self._collections[field]: keys | self._linked[field]
            for field, keys in self._touched.items()
        }
        differences = {}
        for name, records in found.items():
            old = known.get(name, {})
            changed = {
                key: plain(one) for key, one in records.items() if not same(one, old.get(key))
            }
            gone = [key for key in in_view.get(name, old) if key in old and key not in records]
            if changed or gone:
                differences[name] = {**changed, **dict.fromkeys(gone)}
        return differences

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
            elif field in self._watched:
                _restore_records(fields[field], state[name], differences[name], item_type(kind))
            elif name:
                fields[field] = rebuilt(fields[field], state[name], kind)

    def _dump(self, db: Any) -> dict[str, Any]:
        """As τ² dumps it for its hash, but with only the records in view of a watched field."""
        self._touched = {}
        if not isinstance(db, BaseModel):
            return {}
        in_view = {}
        for field, watched in list(self._watched.items()):
            touched = watched.take_touched()
            keys = sorted(filter(watched.__contains__, touched | self._linked[field]), key=str)
            records = {key: dict.__getitem__(watched, key) for key in keys}
            is_regular = all(
                isinstance(key, str) and isinstance(record, BaseModel | dict)
                for key, record in records.items()
            )
            if vars(db).get(field) is watched and is_regular:
                in_view[field], self._touched[field] = records, touched
            else:
                del self._watched[field]
        return (db.model_copy(update=in_view) if in_view else db).model_dump()


def holds_records(value: Any) -> bool:
    if isinstance(value, dict):
        value = list(value.values())
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _is_large(value: Any) -> bool:
    return type(value) is dict and len(value) >= LARGE and set(map(type, value)) == {str}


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
