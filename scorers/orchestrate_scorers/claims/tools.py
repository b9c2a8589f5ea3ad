"""The words that a pack's own tools have for their work."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..english.stems import stem, stems_in
from ..english.verbs import EDITING, LOOKING
from ..task_context import Tools

_FIRST_WORD = re.compile(r"[A-Za-z][a-z]*")
_ADJECTIVE = re.compile(r"_[a-z]+(?:ed|ing)(?=_)")
_RECORD_NOUN = re.compile(r"([a-z]+)(?:_ids?|Ids?)\b")


@dataclass(frozen=True, eq=False)
class Tool:
    """The words for one tool's work, as stems."""

    name: str
    description: str
    arguments: Mapping[str, Any]

    @cached_property
    def only_looks(self) -> bool:
        return _first_stem(self.name) in LOOKING

    @cached_property
    def named(self) -> set[str]:
        return stems_in(self.name)

    @cached_property
    def acts(self) -> set[str]:
        """Its name without what it works on: "process" and "refund", but "block" without "card"."""
        words = stems_in(_ADJECTIVE.sub("", self.name)) - stems_in(" ".join(self.arguments))
        return words | {_first_stem(self.name)}

    @cached_property
    def verbs(self) -> set[str]:
        """Those, and the verb with which its description starts."""
        verbs = (self.acts | {_first_stem(self.description)}) - {""}
        return verbs | EDITING.stems if verbs & EDITING.stems else verbs

    @cached_property
    def described(self) -> set[str]:
        """Later sentences of a description often say what the tool does not do."""
        return stems_in(self.description.split(". ")[0])


class Toolbox:
    """The agent's tools."""

    def __init__(self, tools: Tools) -> None:
        self._tools = {
            name: Tool(name, tools.descriptions.get(name, ""), schema.get("properties", {}))
            for name, schema in tools.schemas.items()
        }
        self.all = list(self._tools.values())
        self.readers = [tool for tool in self.all if tool.only_looks]
        self.writers = [tool for tool in self.all if not tool.only_looks]

    def get(self, name: str) -> Tool:
        return self._tools.get(name) or Tool(name, "", {})

    def doing(self, stems: set[str]) -> list[Tool]:
        """Those for whose work one of these words stands."""
        return [tool for tool in self.writers if stems & tool.verbs]

    def is_act(self, verb: str) -> bool:
        return any(verb in tool.acts for tool in self.writers)

    @cached_property
    def records(self) -> set[str]:
        """The kinds of record that calls name by their ids."""
        names = " ".join(name for tool in self.all for name in tool.arguments)
        return stems_in(" ".join(_RECORD_NOUN.findall(names)))


def _first_stem(text: str) -> str:
    first = _FIRST_WORD.search(text)
    return stem(first[0].lower()) if first else ""
