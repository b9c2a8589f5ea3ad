"""Makes the dates, enums and dataclasses that a tool's signature asks for, from checked JSON.

A schema's `title` names the class. The class is found by the names in the annotations, which are
never evaluated: Python 3.9 can hold `Item | None` as text, but cannot evaluate it.
"""

from __future__ import annotations

import sys

from . import dates
from .arguments import BadArguments, is_plain, option_for
from .limits import is_enum

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable


def taking_json(function: Callable[..., Any], schema: dict[str, Any]) -> Callable[..., Any]:
    """The tool, as a function of the state and of arguments that fit its schema."""
    typed = {name: one for name, one in schema["properties"].items() if not is_plain(one)}
    if not typed:
        return function
    written: Any = function
    while hasattr(written, "__wrapped__"):
        written = written.__wrapped__

    def call(state: Any, /, **values: Any) -> Any:
        for name in [name for name in typed if name in values]:
            classes = _Classes()
            classes.search(written.__annotations__[name], written.__globals__)
            values[name] = _built(values[name], typed[name], classes.by_name, name)
        return function(state, **values)

    return call


def _built(value: Any, schema: dict[str, Any], classes: dict[str, Any], place: str) -> Any:
    if is_plain(schema):
        return value
    if "anyOf" in schema:
        return _built(value, option_for(value, schema), classes, place)
    if "format" in schema:
        return dates.parsed(value, schema["format"])
    if "enum" in schema:
        return classes[schema["title"]](value)
    if isinstance(value, list):
        each = schema["items"]
        return [_built(item, each, classes, f"{place}[{n}]") for n, item in enumerate(value)]
    named, other = schema.get("properties", {}), schema["additionalProperties"]
    fields = {
        key: _built(item, named.get(key, other), classes, f"{place}.{key}")
        for key, item in value.items()
    }
    if "title" not in schema:
        return fields
    try:
        return classes[schema["title"]](**fields)
    except ValueError as refusal:  # The class's own check, in __post_init__.
        raise BadArguments(f"{place} is not valid: {str(refusal)[:500]}") from None


class _Classes:
    """The enums and dataclasses that an annotation leads to, at any depth."""

    def __init__(self) -> None:
        self.by_name: dict[str, Any] = {}
        self._searched: set[tuple[int, int]] = set()

    def search(self, hint: Any, names: dict[str, Any]) -> None:
        if (id(hint), id(names)) in self._searched:
            return
        self._searched.add((id(hint), id(names)))
        if is_enum(type(hint)):
            self.search(type(hint), names)
        elif isinstance(hint, str):
            import re

            for dotted in re.findall(r"\w[\w.]*", hint):
                self.search(_looked_up(dotted, names), names)
        elif hasattr(hint, "__forward_arg__"):
            module = sys.modules.get(getattr(hint, "__forward_module__", None) or "")
            self.search(hint.__forward_arg__, vars(module) if module else names)
        elif hasattr(hint, "__args__") and isinstance(hint.__args__, tuple):
            for part in hint.__args__:
                self.search(part, names)
        elif isinstance(hint, type):
            self._search_class(hint)

    def _search_class(self, kind: type) -> None:
        if is_enum(kind) or hasattr(kind, "__dataclass_fields__"):
            self.by_name.setdefault(kind.__qualname__, kind)
        for base in kind.__mro__:
            module = sys.modules.get(base.__module__)
            for hint in getattr(base, "__annotations__", {}).values():
                self.search(hint, vars(module) if module else {})
            for inner in vars(base).values():
                if isinstance(inner, type):
                    self.search(inner, vars(module) if module else {})


def _looked_up(dotted: str, names: dict[str, Any]) -> Any:
    first, *rest = dotted.split(".")
    found = names.get(first)
    for name in rest:
        found = getattr(found, name, None)
    return found
