"""Arguments that a task leaves to the agent, so that another value is not a wrong one."""

import re
from collections.abc import Collection, Sequence
from typing import Any

from orchestrate_scorers.diagnosis import is_prose
from orchestrate_scorers.english.dates import dates_in
from orchestrate_scorers.seen import BY_DISTANCE, NEAR_DAY
from orchestrator._packs.format.pack_file import Task
from orchestrator._packs.pack import Pack

from .played import Played, leaves, told_by_user
from .wrong_values import is_date

_MORE_WORDING = ("subject", "memo")
_EXACT = re.compile(r"(?:command|expression|query)s?$", re.IGNORECASE)
"""A program reads these, so one word is not as good as another."""


class FreeValues:
    """Those of one task."""

    def __init__(
        self,
        pack: Pack,
        task: Task,
        reference: Played,
        chosen: Sequence[str] = (),
        open_dates: Collection[str] = (),
    ) -> None:
        """`chosen` have no source, and another passes. `open_dates` are so in some task."""
        self._declared = pack.file.audit.free_arguments
        self._told = told_by_user(task)
        self._reference = reference
        self._chosen = chosen
        self._open_dates = open_dates

    def has(self, place: str, value: Any, schema: dict[str, Any]) -> bool:
        if place in self._declared:
            return True
        if "enum" in schema or not isinstance(value, str):
            return False
        tool, name = place.partition(".")[0], place.rpartition(".")[2]
        if value in self._chosen:
            return not self._is_on_record(value)
        if is_date(value) and f"{tool}.{name}" in self._open_dates:
            return not any(map(_names_a_day, self._told)) and not self._is_on_record(value)
        return _is_wording(name, value) and not self._is_dictated(name, value)

    def _is_on_record(self, value: str) -> bool:
        """In a record that the reference names, as an order's due date is. That is no chance."""
        evidence = self._reference.evidence
        named = {one for line in evidence.trace for one in leaves(line.args)}
        collections = evidence.first_state.values()
        records = [records[key] for records in collections for key in named if key in records]
        return value in leaves(records)

    def _is_dictated(self, name: str, value: str) -> bool:
        word = re.escape(value)
        quoted = rf"['\"‘“`]{word}[.,]?['\"’”`]"
        introduced = rf"\b(?i:{re.escape(name)}|titled|called|named)(?: is|:)? {word}\b"
        return any(re.search(f"{quoted}|{introduced}", text) for text in self._told)


def _is_wording(name: str, value: str) -> bool:
    is_named_so = name in _MORE_WORDING or (is_prose(name) and not _EXACT.search(name))
    return is_named_so and not re.search(r"[\d@]", value)


def _names_a_day(text: str) -> bool:
    return bool(dates_in(text) or NEAR_DAY.search(text) or BY_DISTANCE.search(text))
