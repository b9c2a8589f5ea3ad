"""Finds the function that `--agent` names, and the libraries that it is made of."""

import inspect
import pickle
import sys
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from orchestrator._errors import InputError, suggest

from ..agent_file import described, file_and_name, import_as_python_would, is_users_file
from .calling import Function, require_playable


def load(spec: str) -> Function:
    """From `file.py@name`, or from the file in which a function was sent to a cluster's node."""
    if file_and_name(spec):
        return load_named(spec)[0]
    sys.path += [str(folder) for folder in Path(spec).parent.iterdir() if folder.is_dir()]
    try:
        function: Function = pickle.loads(Path(spec).read_bytes())
    except Exception as error:
        raise InputError(f"The agent cannot be loaded on this node: {described(error)}") from None
    return function


def load_named(spec: str) -> tuple[Function, dict[str, Any]]:
    """With the names of its file."""
    named = file_and_name(spec)
    assert named
    file, name = named
    module = import_as_python_would(file, spec)
    return _function_in(module, name, spec), vars(module)


def _function_in(module: ModuleType, name: str, spec: str) -> Function:
    own = [
        key
        for key, value in vars(module).items()
        if inspect.isfunction(value) and value.__module__ == module.__name__
    ]
    if name not in vars(module):
        file = spec.removesuffix(f"@{name}")
        raise InputError(
            f"--agent {spec}: name a function, @solver or @agent of that file, as {file}@NAME. "
            + suggest(name, own)
        )
    function: Function = vars(module)[name]
    require_playable(function, f"--agent {spec}: {name}")
    return function


def libraries_of(namespace: Mapping[str, Any]) -> list[str]:
    """The installed modules that these names come from, and those of the user's other modules."""
    libraries: dict[str, None] = {}
    namespaces = [namespace]
    for names in namespaces:
        for value in list(names.values()):
            module = _module_of(value)
            file = getattr(module, "__file__", None)
            if not module or not file:
                continue
            if not is_users_file(file):
                libraries[module.__name__] = None
            elif not any(vars(module) is known for known in namespaces):
                namespaces.append(vars(module))
    return list(libraries)


def _module_of(value: Any) -> ModuleType | None:
    """By its type alone, since asking a proxy anything can run code."""
    kind = type(value)
    if issubclass(kind, ModuleType):
        return value if kind is ModuleType else None
    maker = value if issubclass(kind, type) or kind is type(_module_of) else kind
    return sys.modules.get(maker.__module__)
