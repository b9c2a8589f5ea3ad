"""How a setting is declared, and how the flags, the suite's keys and the keywords find it."""

import dataclasses
import functools
import typing
from collections.abc import Callable
from types import NoneType, UnionType
from typing import Any


@dataclasses.dataclass(frozen=True, kw_only=True)
class Declaration:
    """One setting. The last three fields are filled in from where it stands."""

    default: Any
    help: str
    metavar: str | None = None
    least: float | None = None
    most: float | None = None
    python_may_exceed: bool = False
    """`most` is only against slips of typing, and released programs were not held to it."""
    check: Callable[[Any], Any] | None = None
    """Gives the value back, or raises ValueError with the fix."""
    keyword: str = ""
    """Its name in `evaluate()` and in a suite. Default: the field's."""
    flags: tuple[str, ...] = ()
    """Default: the keyword, with dashes."""
    group: type = object
    field: str = ""
    hint: Any = None

    @property
    def kind(self) -> Any:
        """Its type, less None."""
        if typing.get_origin(self.hint) in (UnionType, typing.Union):
            [kind] = [one for one in typing.get_args(self.hint) if one is not NoneType]
            return kind
        return self.hint

    @property
    def public_default(self) -> Any:
        """As a signature or a help page shows it, where an empty value reads as None."""
        return None if self.default in ("", [], {}) else self.default

    @property
    def choices(self) -> tuple[str, ...]:
        """Of it or of its items, where only some words will do."""
        kind = typing.get_args(self.kind)[0] if self.is_list else self.kind
        return typing.get_args(kind) if typing.get_origin(kind) is typing.Literal else ()

    @property
    def is_list(self) -> bool:
        return typing.get_origin(self.kind) is list

    @property
    def is_mapping(self) -> bool:
        return typing.get_origin(self.kind) is dict


def setting(default: Any, help: str, metavar: str | None = None, **more: Any) -> Any:
    """A dataclass field that users can set. `more` holds other fields of Declaration."""
    metadata = {"setting": Declaration(default=default, help=help, metavar=metavar, **more)}
    if isinstance(default, list | dict):
        return dataclasses.field(default_factory=type(default), metadata=metadata)
    return dataclasses.field(default=default, metadata=metadata)


def declarations(group: type) -> dict[str, Declaration]:
    """Those of a group and of the groups inside it, by keyword."""
    return _declarations(group)


@functools.cache
def _declarations(group: type) -> dict[str, Declaration]:
    found = {}
    for field in dataclasses.fields(group):
        if declared := field.metadata.get("setting"):
            keyword = declared.keyword or field.name
            found[keyword] = dataclasses.replace(
                declared,
                keyword=keyword,
                flags=declared.flags or ("--" + keyword.replace("_", "-"),),
                group=group,
                field=field.name,
                hint=field.type,
            )
        elif isinstance(field.type, type) and dataclasses.is_dataclass(field.type):
            found.update(declarations(field.type))
    return found
