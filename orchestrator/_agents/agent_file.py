"""Imports the Python file that holds a user's agent."""

import contextlib
import importlib.util
import os
import sys
import sysconfig
import traceback
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from orchestrator._errors import InputError

_NOT_THE_USERS = (Path(sysconfig.get_path("stdlib")), Path(__file__).parent.parent)


def file_and_name(spec: str) -> tuple[Path, str] | None:
    """For `file.py@name`, or for `file.py`, where the name is empty."""
    if ".py@" in spec:
        file, _, name = spec.rpartition("@")
        return Path(file), name
    return (Path(spec), "") if spec.endswith(".py") else None


def import_file(file: Path, spec: str) -> ModuleType:
    """For a process that we share with it, where no file of the user's may hide a library."""
    path = file.resolve()
    module_spec = importlib.util.spec_from_file_location(f"orchestrate_agent_{path.stem}", path)
    if not path.is_file() or not module_spec or not module_spec.loader:
        raise InputError(f"--agent {spec}: {file} does not exist. Check the path.")
    sys.path += [str(path.parent), os.getcwd()]
    module = sys.modules[module_spec.name] = importlib.util.module_from_spec(module_spec)
    with making(spec):
        module_spec.loader.exec_module(module)
    return module


def import_as_python_would(file: Path, spec: str) -> ModuleType:
    """Under its own name, in its package if it has one, with the user's files first."""
    path = file.resolve()
    root = next(folder for folder in path.parents if not (folder / "__init__.py").exists())
    parts = path.relative_to(root).with_suffix("").parts
    if not path.is_file() or "." in "".join(parts) or _is_another_module(parts[0], root):
        return import_file(file, spec)
    sys.path[:] = [str(root), *sys.path, str(path.parent), os.getcwd()]
    with making(spec):
        return importlib.import_module(".".join(parts))


def _is_another_module(name: str, root: Path) -> bool:
    """As for an agent in `agents.py`, which imports the library of that name."""
    if name in sys.modules:
        return True
    if not (found := importlib.util.find_spec(name)) or not found.origin:
        return False
    return Path(found.origin).resolve() not in (root / f"{name}.py", root / name / "__init__.py")


@contextlib.contextmanager
def making(spec: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        raise InputError(f"--agent {spec}: could not be made: {described(error)}") from None


def described(error: BaseException) -> str:
    """With the last place in the user's own code that it passed."""
    place = ""
    for frame, line in traceback.walk_tb(error.__traceback__):
        if is_users_file(frame.f_code.co_filename):
            place = f" ({Path(frame.f_code.co_filename).name}, line {line})"
    try:
        said = str(error)
    except Exception:  # Its `__str__` is the user's code too.
        said = ""
    return f"{type(error).__name__}: {said[:1500]}{place}"


def is_users_file(file: str) -> bool:
    """False for Python's, an installed library's, and ours."""
    path = Path(file)
    if file.startswith("<frozen") or {"site-packages", "dist-packages"} & set(path.parts):
        return False
    return not any(map(path.is_relative_to, _NOT_THE_USERS))
