"""Makes a command's flags from the declarations of a run's settings."""

import dataclasses
import functools
import inspect
import json
from collections.abc import Callable, Collection
from enum import StrEnum
from types import GenericAlias
from typing import Annotated, Any

from typer import BadParameter, Option

from orchestrator._settings import Declaration, Settings, SweepSettings, declarations

Command = Callable[..., None]


def flag(keyword: str) -> Any:
    """For a command that takes one of `eval`'s flags by itself."""
    return _option(declarations(Settings)[keyword])


def with_flags(*, sweeps: bool = False, **groups: type) -> Callable[[Command], Command]:
    """Gives a command the flags of each group, and passes it the group under that name.

    Where a group has a field of its own, as Settings has `pack`, the command's parameter of that
    name fills it. A sweep's own flags are only for a command that `sweeps`.
    """

    def decorate(command: Command) -> Command:
        declared = [one for group in groups.values() for one in declarations(group).values()]
        declared = [one for one in declared if sweeps or one.group is not SweepSettings]

        @functools.wraps(command)
        def run(**given: Any) -> None:
            from orchestrator._settings.checking import group_of

            values = {one.keyword: _value(one, given.pop(one.keyword)) for one in declared}
            made: dict[str, Any] = {}
            for name, group in groups.items():
                its_own = {keyword: values.get(keyword) for keyword in declarations(group)}
                made[name] = group_of(group, its_own, as_flags=True, **given)
            command(**given, **made)

        return _with_parameters(run, [*map(_parameter, declared)], in_place_of=groups)

    return decorate


def with_given_flags(*, hidden: Collection[str]) -> Callable[[Command], Command]:
    """Gives a command `eval`'s flags, and passes it as `given` those that were typed, by keyword.

    The `hidden` ones are taken only so that the command can say why it refuses them.
    """
    declared = [one for one in declarations(Settings).values() if one.group is not SweepSettings]

    def unset(one: Declaration) -> inspect.Parameter:
        default = False if one.kind is bool else None
        return _parameter(dataclasses.replace(one, default=default), hidden=one.keyword in hidden)

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**own: Any) -> None:
            values = {one.keyword: _value(one, own.pop(one.keyword)) for one in declared}
            given = {key: value for key, value in values.items() if value is not False}
            command(**own, given=given)

        return _with_parameters(run, [*map(unset, declared)], in_place_of=["given"])

    return decorate


def _with_parameters(
    run: Command, flags: list[inspect.Parameter], in_place_of: Collection[str]
) -> Command:
    own = [p for p in inspect.signature(run).parameters.values() if p.name not in in_place_of]
    arguments = [p for p in own if p.kind is not p.KEYWORD_ONLY]
    parameters = [*arguments, *flags, *own[len(arguments) :]]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _option(declared: Declaration, *, hidden: bool = False) -> Any:
    return Option(
        *declared.flags,
        help=declared.help,
        metavar=declared.metavar,
        min=declared.least,
        max=declared.most,
        hidden=hidden,
    )


def _parameter(declared: Declaration, *, hidden: bool = False) -> inspect.Parameter:
    kind = declared.kind
    if declared.is_mapping:
        kind = list[str]
    elif declared.is_list and declared.choices:
        # Typer takes a Literal by itself, but in a list it needs an Enum.
        kind = GenericAlias(list, StrEnum("Choices", {word: word for word in declared.choices}))
    default = declared.public_default
    return inspect.Parameter(
        declared.keyword,
        inspect.Parameter.KEYWORD_ONLY,
        default=default,
        annotation=Annotated[
            kind if default is not None else kind | None, _option(declared, hidden=hidden)
        ],
    )


def _value(declared: Declaration, typed: Any) -> Any:
    if declared.is_mapping and typed:
        return dict(_key_and_value(declared.flags[0], pair) for pair in typed)
    if declared.is_list and typed:
        return list(map(str, typed))
    return typed


def _key_and_value(name: str, pair: str) -> tuple[str, Any]:
    key, equals, value = pair.partition("=")
    if not equals:
        raise BadParameter(f"write {name} {key}=VALUE")
    try:
        return key, json.loads(value)
    except ValueError:
        return key, value
