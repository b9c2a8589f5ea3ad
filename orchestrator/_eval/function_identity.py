"""What tells one function that is handed to `evaluate()` from another."""

import ast
import contextlib
import functools
import inspect
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

from orchestrator._agents.agent_file import is_users_file
from orchestrator._world import hashing


def name_and_file(function: Callable[..., Any]) -> tuple[str, Path | None]:
    """A function from a notebook has no file."""
    own = _innermost(function)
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
    """Of its code and of the texts that it holds, such as a prompt or a model's name.

    Other values are left out, since a counter or a cache differs in every run.
    """
    source = _without_evaluate_calls(file) if file else ""
    return hashing.digest(source, *_parts(function, []))


def _innermost(function: Any) -> Any:
    while isinstance(function := inspect.unwrap(function), functools.partial):
        function = function.func
    return function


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
    if kind is str:
        yield ascii(value)
        return
    if any(value is known for known in seen):
        return
    seen.append(value)
    held: list[Any] = []
    if kind is functools.partial:
        fixed = [*value.args, *value.keywords.values()]
        yield ascii([one for one in fixed if type(one) in (int, float, bool)])
        held = [value.func, *fixed]
    elif inspect.ismethod(value):
        held = [value.__func__, value.__self__]
    elif kind is FunctionType:
        held = [getattr(value, "__wrapped__", None)]
        if is_users_file(value.__code__.co_filename):
            with contextlib.suppress(OSError, SyntaxError):
                yield ascii(inspect.getsource(value))
            held += _held_by(value)
    elif _is_users_class(kind):
        held = [*vars(kind).values(), *getattr(value, "__dict__", {}).values()]
    for one in held:
        yield from _parts(one, seen)


def _held_by(function: FunctionType) -> list[Any]:
    closure = []
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # It has no value yet.
            closure.append(cell.cell_contents)
    names = [name for name in _names_in(function.__code__) if not name.startswith("__")]
    defaults = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    return [*closure, *defaults, *map(function.__globals__.get, names)]


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _is_users_class(kind: type) -> bool:
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    return is_users_file(file) if file else kind.__module__ == "__main__"
