"""Limits on a tool's arguments, for use in `Annotated[...]`."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Constraint:
    """Adds JSON Schema keywords to an argument of a type that it fits."""

    _fits: tuple[str, ...]

    def _keywords(self, schema: dict[str, Any]) -> dict[str, Any]:
        raise NotImplementedError

    # Pydantic calls this on the host; the world never imports pydantic.
    def __get_pydantic_json_schema__(self, core_schema: Any, handler: Any) -> dict[str, Any]:
        return self._add_to(handler(core_schema))

    def _add_to(self, schema: dict[str, Any]) -> dict[str, Any]:
        options = [one for one in schema.get("anyOf", [schema]) if one.get("type") in self._fits]
        if not options:
            raise ValueError(f"{type(self).__name__} fits only {' or '.join(self._fits)} values")
        for option in options:
            option.update(self._keywords(option))
        return schema


class _Bound(Constraint):
    """An upper or lower limit on a number."""

    _fits = ("integer", "number")
    _keyword: str

    def __init__(self, bound: float) -> None:
        if type(bound) not in (int, float):
            raise TypeError(f"a bound is a number, not {bound!r}")
        self._bound = bound

    def _keywords(self, schema: dict[str, Any]) -> dict[str, Any]:
        return {self._keyword: self._bound}


class Above(_Bound):
    """A number greater than the bound."""

    _keyword = "exclusiveMinimum"


class AtLeast(_Bound):
    """A number no less than the bound."""

    _keyword = "minimum"


class Below(_Bound):
    """A number less than the bound."""

    _keyword = "exclusiveMaximum"


class AtMost(_Bound):
    """A number no greater than the bound."""

    _keyword = "maximum"


class Length(Constraint):
    """The length of a string or a list, both ends included."""

    _fits = ("string", "array")

    def __init__(self, min: int | None = None, max: int | None = None) -> None:
        self._ends = {"min": min, "max": max}

    def _keywords(self, schema: dict[str, Any]) -> dict[str, Any]:
        unit = "Items" if schema.get("type") == "array" else "Length"
        return {end + unit: size for end, size in self._ends.items() if size is not None}


class Matches(Constraint):
    """A string in which the regular expression is found."""

    _fits = ("string",)

    def __init__(self, pattern: str) -> None:
        self._pattern = pattern

    def _keywords(self, schema: dict[str, Any]) -> dict[str, Any]:
        return {"pattern": self._pattern}
