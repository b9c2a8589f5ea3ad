"""Checks what users give against the declarations, and sorts it into its groups."""

import dataclasses
import functools
import os
import typing
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter, ValidationError

from orchestrator._errors import InputError, suggest
from orchestrator._files.problems import explain

from .declaration import Declaration, declarations
from .groups import Settings

G = TypeVar("G")


def settings_of(pack: str | os.PathLike[str], **given: Any) -> Settings:
    function = given.pop("agent") if callable(given.get("agent")) else None
    return group_of(Settings, given, pack=os.fspath(pack), function=function)


def group_of(
    group: type[G], given: Mapping[str, Any], *, as_flags: bool = False, **undeclared: Any
) -> G:
    """`given` is by keyword, and None leaves a setting unset. Errors name a keyword, or its flag."""
    known, checked = declarations(group), {}
    for keyword, value in given.items():
        if keyword not in known:
            raise TypeError(f"There is no setting '{keyword}'. {suggest(keyword, known)}")
        if value is not None:
            name = known[keyword].flags[0] if as_flags else keyword
            checked[keyword] = _checked(known[keyword], value, name)
    return _built(group, checked, undeclared)


def check(keyword: str, value: Any) -> None:
    """For one value that is given by itself."""
    _checked(declarations(Settings)[keyword], value, keyword)


def checked_type(declared: Declaration, *, in_file: bool = False) -> Any:
    """The setting's type and rules, for pydantic. In a file, no text may be empty."""
    kind = declared.kind
    if declared.is_list:
        [item] = typing.get_args(kind)
        kind = Annotated[list[_scalar(item, in_file)], BeforeValidator(_one_or_many)]  # type: ignore[misc]
    else:
        kind = _scalar(kind, in_file)
    if declared.least is not None:
        kind = Annotated[kind, Field(ge=declared.least)]
    if declared.most is not None and (in_file or not declared.python_may_exceed):
        kind = Annotated[kind, Field(le=declared.most)]
    if declared.check:
        kind = Annotated[kind, AfterValidator(declared.check)]
    return kind


def _scalar(kind: Any, in_file: bool) -> Any:
    if kind is int:
        return Annotated[int, Field(strict=True)]  # True is no count.
    if in_file and kind in (str, Path):
        return Annotated[str, Field(min_length=1)]
    return kind


def _one_or_many(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


@functools.cache
def _adapter(group: type, keyword: str) -> TypeAdapter[Any]:
    return TypeAdapter(checked_type(declarations(group)[keyword]))


def _checked(declared: Declaration, value: Any, name: str) -> Any:
    if type(value) is type(declared.default) and value == declared.default:
        return value  # Most are, and a validator takes a while to build.
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    adapter = _adapter(declared.group, declared.keyword)
    try:
        return adapter.validate_python(value)
    except ValidationError as invalid:
        _, problem = explain(invalid, value, adapter)[0]
        if declared.choices:
            wrong = invalid.errors()[0]["input"]
            problem = f"cannot be {wrong!r}. Choose from: {', '.join(declared.choices)}."
        raise InputError(f"{name}: {problem}") from None


def _built(group: type[G], values: Mapping[str, Any], undeclared: Mapping[str, Any]) -> G:
    arguments = {
        declared.field: values[keyword]
        for keyword, declared in declarations(group).items()
        if declared.group is group and keyword in values
    }
    for field in dataclasses.fields(group):  # type: ignore[arg-type]
        if isinstance(field.type, type) and dataclasses.is_dataclass(field.type):
            arguments[field.name] = _built(field.type, values, undeclared)
        elif field.name in undeclared:
            arguments[field.name] = undeclared[field.name]
    return group(**arguments)
