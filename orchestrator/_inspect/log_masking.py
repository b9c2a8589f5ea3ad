"""Masks a sample in memory, before Inspect writes it to its log."""

import contextlib
import copy
import dataclasses
import functools
import json
from typing import Any, Literal, get_args, get_origin

from inspect_ai.log import transcript
from inspect_ai.solver import TaskState
from pydantic import BaseModel

from orchestrator._redaction.masking import Masker

from . import compat

_NOT_CONTENT = {"tools", "config", "id", "uuid", "span_id", "parent_id", "tool_call_id"}


def mask_sample(state: TaskState, masker: Masker) -> None:
    mask = _LogMasker(masker.for_remarks())
    state.messages = mask.copy(list(state.messages))
    state.output = mask.copy(state.output)
    compat.rewrite_transcript(transcript(), mask.in_place, mask.text)
    stored = dict(state.store.items())
    for key in stored:
        state.store.delete(key)
    for key, value in mask.copy(stored).items():
        state.store.set(key, value)
    state.metadata = mask.copy(state.metadata)


class _LogMasker:
    """Masks every text in Inspect's messages and events.

    It works on copies, since a solver may share a message with episodes that are still running.
    """

    def __init__(self, masker: Masker) -> None:
        self._masker = masker
        # Each event repeats the messages before it. Holding an original keeps its id its own.
        self._copies: dict[int, tuple[Any, Any]] = {}
        self.text = functools.cache(self._text)

    def copy(self, value: Any) -> Any:
        if known := self._copies.get(id(value)):
            return known[1]
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, list | tuple):
            return [self.copy(item) for item in value]
        if isinstance(value, dict):
            return {self.copy(key): self._entry(key, item) for key, item in value.items()}
        if not _content_fields(value.__class__):
            return value
        masked = copy.copy(value)
        self._copies[id(value)] = value, masked
        self.in_place(masked)
        return masked

    def in_place(self, value: Any) -> None:
        for name, keywords in _content_fields(value.__class__).items():
            old = getattr(value, name)
            if old and old not in keywords:
                compat.overwrite_field(value, name, self.copy(old))

    def _entry(self, key: Any, item: Any) -> Any:
        if self._masker.marks(key) or isinstance(item, int | float):
            item = self._masker.value(item, self._masker.marks(key))
        return self.copy(item)

    def _text(self, text: str) -> str:
        if text.startswith(("{", "[")):
            # A tool's reply or a call's arguments, in which fields can be told by name.
            with contextlib.suppress(ValueError, RecursionError):
                value = json.loads(text)
                if (masked := self._masker.value(value)) != value:
                    return json.dumps(masked)
        return self._masker.text(text)


@functools.cache
def _content_fields(kind: type) -> dict[str, list[Any]]:
    """Each field, with the keywords that it may hold: masking one would spoil the log."""
    types: dict[str, Any] = {}
    if issubclass(kind, BaseModel):
        types = {name: field.annotation for name, field in kind.model_fields.items()}
    elif dataclasses.is_dataclass(kind):
        types = {field.name: field.type for field in dataclasses.fields(kind)}
    return {name: _keywords(hint) for name, hint in types.items() if name not in _NOT_CONTENT}


def _keywords(hint: Any) -> list[Any]:
    if get_origin(hint) is Literal:
        return list(get_args(hint))
    return [word for part in get_args(hint) for word in _keywords(part)]
