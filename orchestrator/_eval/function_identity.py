"""What tells one function that is handed to `evaluate()` from another."""

import ast
import contextlib
import dis
import functools
import inspect
import sys
from collections.abc import Callable, Iterator
from enum import Enum
from pathlib import Path, PurePath
from types import CodeType, FunctionType
from typing import Any

from orchestrator._agents.agent_file import is_users_file
from orchestrator._agents.functions.calling import innermost
from orchestrator._world import hashing


def name_and_file(function: Callable[..., Any]) -> tuple[str, Path | None]:
    """A function from a notebook has no file."""
    own = innermost(function)
    name = own.__name__ if inspect.isroutine(own) else type(own).__name__
    file = getattr(sys.modules.get(own.__module__), "__file__", None)
    if file and file.endswith(".py") and Path(file).is_file() and is_users_file(file):
        return f"{file}@{name}", Path(file)
    return f"{own.__module__}@{name}", None


def calling_script() -> list[Path]:
    """It says how to run the agent, as a command line does, and is no part of it."""
    file = getattr(sys.modules["__main__"], "__file__", None)
    return [Path(file)] if file else []


def function_digest(function: Callable[..., Any], file: Path | None) -> str:
    """Of its code and of the fixed values that it holds, such as a prompt or a temperature.

    Lists, dicts and what it assigns to are left out, since a log or a counter differs in every run.
    """
    source = _without_evaluate_calls(file) if file else ""
    return hashing.digest(source, *_parts(function, []))


def _without_evaluate_calls(file: Path) -> str:
    """A script that is edited to add `resume=True` holds the same agent."""
    try:
        tree = ast.parse(file.read_bytes())
    except SyntaxError:  # It has been edited since it was imported.
        return ""
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and ast.unparse(node.func).split(".")[-1] == "evaluate":
            node.args, node.keywords = [], []
    return ast.unparse(tree)


def _parts(value: Any, seen: list[Any]) -> Iterator[str]:
    kind = type(value)
    if kind in (str, bytes, int, float, bool) or issubclass(kind, Enum | PurePath):
        yield ascii(value)
        return
    if any(value is known for known in seen):
        return
    seen.append(value)
    held: list[Any] = []
    if kind is tuple:
        held = list(value)
    elif kind is functools.partial:
        held = [value.func, *value.args, *value.keywords.values()]
    elif inspect.ismethod(value):
        held = [value.__func__, value.__self__]
    elif kind is FunctionType:
        held = [getattr(value, "__wrapped__", None)]
        if is_users_file(value.__code__.co_filename):
            with contextlib.suppress(OSError, SyntaxError):
                yield ascii(inspect.getsource(value))
            held += _held_by(value)
    elif _is_users_class(kind):
        held = _attributes_of(value)
    for one in held:
        yield from _parts(one, seen)


def _held_by(function: FunctionType) -> list[Any]:
    code = function.__code__
    named = {name: function.__globals__.get(name) for name in _names(code, "LOAD_GLOBAL")}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # It has no value yet.
            named[name] = cell.cell_contents
    changing = {*_names(code, "STORE_GLOBAL"), *_names(code, "STORE_DEREF")}
    defaults = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    return [*defaults, *(value for name, value in named.items() if name not in changing)]


def _attributes_of(instance: Any) -> list[Any]:
    methods = {n: one for n, one in vars(type(instance)).items() if type(one) is FunctionType}
    later = [one for name, one in methods.items() if name not in ("__init__", "__post_init__")]
    changing = {name for one in later for name in _names(one.__code__, "STORE_ATTR")}
    own = getattr(instance, "__dict__", {})
    return [*methods.values(), *(value for name, value in own.items() if name not in changing)]


def _names(code: CodeType, operation: str) -> Iterator[str]:
    """Those that the code, or any nested in it, uses in this way."""
    yield from (step.argval for step in dis.get_instructions(code) if step.opname == operation)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant, operation)


def _is_users_class(kind: type) -> bool:
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    return is_users_file(file) if file else kind.__module__ == "__main__"
