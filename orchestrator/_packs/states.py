"""Starting states: a file that many tasks share, with each task's own records laid over it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from orchestrate_scorers.evidence import WorldState
from orchestrator._world import hashing

Records = Mapping[str, Mapping[str, dict[str, Any] | None]]

MAX_STATE_BYTES = 64 * 2**20

_compact = json.JSONEncoder(separators=(",", ":")).encode


def json_size(value: Any) -> int:
    return len(_compact(value))


@dataclass(frozen=True)
class HashedState:
    """Read-only: states made from this one share its records."""

    collections: WorldState
    sum: int
    base: "HashedState | None" = field(default=None, compare=False, repr=False)

    @classmethod
    def of(cls, collections: WorldState) -> "HashedState":
        return cls(collections, hashing.sum_of_terms(collections))

    @cached_property
    def hash(self) -> str:
        return hashing.hash_of_sum(self.sum)

    @cached_property
    def size(self) -> int:
        return json_size(self.collections)

    def with_records(self, records: Records) -> "HashedState":
        total = self.sum
        for name, changes in records.items():
            if name not in self.collections:
                total += hashing.term(name)
            old = self.collections.get(name, {})
            total += sum(
                hashing.change_of_sum(name, key, old.get(key), new) for key, new in changes.items()
            )
        return HashedState(overlaid(self.collections, records), total, self.base or self)

    def as_json(self, state: WorldState) -> bytes:
        """Compact JSON of a state made from this one. A shared record is encoded once a process."""
        base = self.base or self
        parts = []
        for name, records in state.items():
            shared, texts = base.collections.get(name, {}), base._texts.get(name, {})
            members = []
            for key, record in records.items():
                if shared.get(key) is record:
                    members.append(texts[key])
                else:
                    members.append(_member(key, record))
            parts.append(f"{_compact(name)}:{{{','.join(members)}}}")
        return f"{{{','.join(parts)}}}".encode()

    @cached_property
    def _texts(self) -> dict[str, dict[str, str]]:
        return {
            name: {key: _member(key, record) for key, record in records.items()}
            for name, records in self.collections.items()
        }


def _member(key: str, record: dict[str, Any]) -> str:
    return f"{_compact(key)}:{_compact(record)}"


def overlaid(state: WorldState, records: Records) -> WorldState:
    result = dict(state)
    for name, changes in records.items():
        merged = {**state.get(name, {}), **changes}
        result[name] = {key: record for key, record in merged.items() if record is not None}
    return result


def differing_records(old: WorldState, new: WorldState) -> Records:
    """What `overlaid` needs to make `new` of `old`."""
    records = {}
    for name, after in new.items():
        if (before := old.get(name, {})) is after:
            continue
        changes: dict[str, Any] = {key: None for key in before if key not in after}
        for key, record in after.items():
            was = before.get(key)
            if was is record:
                continue
            if was is None or hashing.canonical(was) != hashing.canonical(record):
                changes[key] = record
        if changes or name not in old:
            records[name] = changes
    return records
