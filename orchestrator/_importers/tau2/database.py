"""A τ² database as collections of records."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from orchestrate_scorers.evidence import WorldState
from orchestrator._errors import InputError, suggest
from orchestrator._files import read_document

_LOOSE = "entries"
"""The collection that holds each top-level entry that is not itself a mapping of records."""


@dataclass(frozen=True)
class Database:
    """The agent's or the user's database, with the prefix that its collections get."""

    entries: dict[str, Any]
    prefix: str

    @classmethod
    def read(cls, folder: Path, prefix: str) -> "Database | None":
        candidates = [folder / f"{prefix}db.{suffix}" for suffix in ("json", "toml", "yaml")]
        found = [path for path in candidates if path.exists()]
        if not found:
            return None
        if len(found) > 1:
            raise InputError(f"{folder}: has both {found[0].name} and {found[1].name}. Keep one.")
        path = found[0]
        entries = read_document(path, path.suffix).value
        if not isinstance(entries, dict):
            raise InputError(f"{path}: must be a mapping, such as of 'users' and 'orders'.")
        if _LOOSE in entries and _is_collection(entries[_LOOSE]):
            loose = [name for name, value in entries.items() if not _is_collection(value)]
            if loose:
                raise InputError(f"{path}: '{_LOOSE}' is needed to hold '{loose[0]}'. Rename it.")
        return cls(entries, prefix)

    def collections(self, patch: dict[str, Any]) -> WorldState:
        """Raises ValueError for a patch that would change the database's layout."""
        state: WorldState = {}
        for name, value in _merged(self.entries, patch).items():
            if name not in self.entries:
                fix = suggest(name, self.entries)
                raise ValueError(f"{self.prefix}db has no entry '{name}' to patch. {fix}")
            if not _is_collection(self.entries[name]):
                state.setdefault(self.prefix + _LOOSE, {})[name] = {"value": value}
            elif _is_collection(value):
                state[self.prefix + name] = value
            else:
                raise ValueError(f"'{name}' holds records, so patch it with a mapping for each id.")
        return state


def _is_collection(value: Any) -> bool:
    return isinstance(value, dict) and all(isinstance(record, dict) for record in value.values())


def _merged(old: Any, patch: Any) -> Any:
    """Mappings merge at every depth; anything else, a list included, is replaced."""
    if not isinstance(old, dict) or not isinstance(patch, dict):
        return patch
    return {**old, **{key: _merged(old.get(key), value) for key, value in patch.items()}}
