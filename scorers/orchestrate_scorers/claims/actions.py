"""What the agent did, in the words that the pack's own tools have for it."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..diagnosis import is_prose, leaves
from ..english.stems import stems_in
from ..english.verbs import EDITING
from ..evidence import TraceLine
from .records import amounts_in, is_money, is_number, key_of, words_in
from .statements import cents_of
from .tools import Tool, Toolbox


def is_action(line: TraceLine, tool: Tool) -> bool:
    """The agent's call took effect, and was more than a look or a sign-in."""
    if line.actor != "agent" or not line.took_effect:
        return False
    in_session = [path[:1] == ["session"] for path in _paths(line)]
    if tool.only_looks:
        return bool(in_session) and not any(in_session)
    return not in_session or not all(in_session)


@dataclass(frozen=True, eq=False)
class Action:
    """One piece of work."""

    line: TraceLine
    tool: Tool
    toolbox: Toolbox

    @cached_property
    def args(self) -> dict[str, Any]:
        return self.line.args if isinstance(self.line.args, dict) else {}

    @cached_property
    def receipt(self) -> dict[str, Any]:
        return self.line.result if isinstance(self.line.result, dict) else {}

    @cached_property
    def texts(self) -> list[str]:
        return [value for _, value in leaves(self.args) if isinstance(value, str)]

    @cached_property
    def made(self) -> set[str]:
        """The words for what it brought about: a refund, a block, travel credit."""
        texts = list(self.texts)
        for path, change in zip(_paths(self.line), self.line.diff, strict=True):
            values = [value for _, value in leaves(change.get("value")) if isinstance(value, str)]
            if values:
                texts += [*values, *(path if len(path) == 2 else path[2:])]
            if any(is_number(value) and value < 0 for _, value in leaves(change.get("value"))):
                texts.append("refund")
        words = stems_in(" ".join(texts)) | self.tool.described - self.tool.named
        return words - self.toolbox.records | self.tool.acts

    @cached_property
    def words(self) -> set[str]:
        """Those, and the words for all that it touched."""
        names = [*self.tool.arguments, *(part for path in _paths(self.line) for part in path)]
        words = self.made | self.tool.named | self.tool.described
        return words | stems_in(" ".join(names)) | words_in(self.line.result)

    @cached_property
    def new_ids(self) -> set[str]:
        return {
            path[1].casefold()
            for path, change in zip(_paths(self.line), self.line.diff, strict=True)
            if change.get("op") == "add" and len(path) == 2
        }

    @cached_property
    def collections(self) -> set[str]:
        return {path[0] for path in _paths(self.line) if path}

    @cached_property
    def changed(self) -> list[tuple[str, str, Any]]:
        """(record's id, field, new value)"""
        return [
            (path[1], path[2], change.get("value"))
            for path, change in zip(_paths(self.line), self.line.diff, strict=True)
            if change.get("op") == "replace" and len(path) == 3
        ]

    @cached_property
    def keys(self) -> set[Hashable]:
        """The ids, amounts and dates that it was given, or gave."""
        values = leaves([self.args, self.line.result])
        return {key for _, value in values if (key := key_of(value))} | set(self.new_ids)

    @cached_property
    def sums(self) -> list[int]:
        """The money that it moved, where its arguments or its receipt say."""
        values = [*self.args.values(), *self.receipt.values()]
        return list(
            dict.fromkeys(cents_of(v) for v in values if is_number(v) and (is_money(v) or not v))
        )

    @cached_property
    def written(self) -> list[int]:
        return amounts_in([change.get("value") for change in self.line.diff])

    @cached_property
    def has_a_choice(self) -> bool:
        """It put a plan or a cabin, by name, in the place of another."""
        has_few = any("enum" in schema for schema in self.tool.arguments.values())
        is_named = any(new in self.texts and new.isalpha() for _, _, new in self.changed)
        return is_named or (has_few and bool(self.tool.verbs & EDITING.stems))

    @cached_property
    def can_tell_somebody(self) -> bool:
        """A ticket, a message or a hand-off: it carries the agent's words, or leaves no mark."""
        return not self.line.diff or any(is_prose(name) for name, _ in leaves(self.args))


def _paths(line: TraceLine) -> list[list[str]]:
    return [str(change.get("path")).split("/")[1:] for change in line.diff]
