"""Imports the domain's code without the packages that only τ²'s own runner needs."""

import contextlib
import functools
import importlib
import importlib.util
import json
import sys
import types
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel

SETTINGS: dict[str, Any] = json.loads(Path(__file__).with_name("domain.json").read_bytes())

_ahead: list[Any] = []


class _Silence:
    """Stands in for a logger. It takes any call, and as a decorator it changes nothing."""

    def __getattr__(self, name: str) -> Any:
        return self

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if len(args) == 1 and isinstance(args[0], types.FunctionType):
            return args[0]
        return self

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        pass


def environment() -> Any:
    """A new environment, before any task's set-up."""
    if _ahead:
        return _ahead.pop()
    return domain_module().get_environment(**SETTINGS["arguments"])


def load_ahead() -> None:
    if not _ahead:
        _ahead.append(environment())


@functools.cache
def domain_module() -> Any:
    # τ²'s tools assign values that they have not validated, and each dump would warn of it.
    warnings.filterwarnings("ignore", message="Pydantic serializer warnings")
    _stand_in("loguru", logger=_Silence())
    _stand_in("dotenv", load_dotenv=lambda *args, **kwargs: True)
    if not importlib.util.find_spec("deepdiff"):
        _stand_in("deepdiff", DeepDiff=None)
    for name in ("yaml", "toml"):
        _import_on_first_use(name)

    data = Path(importlib.import_module("tau2").__path__[0], "data")
    for name in ("tau2.utils.utils", "tau2.utils"):
        vars(importlib.import_module(name))["DATA_DIR"] = data
    with _models_built_on_first_use():
        importlib.import_module("tau2.data_model.tasks")
        importlib.import_module("tau2.environment.tool")
    return importlib.import_module(SETTINGS["module"])


def _stand_in(name: str, **members: Any) -> types.ModuleType:
    sys.modules[name] = module = types.ModuleType(name)
    vars(module).update(members)
    return module


def _import_on_first_use(name: str) -> None:
    def member(wanted: str) -> Any:
        if sys.modules[name] is waiting:
            del sys.modules[name]
        return getattr(importlib.import_module(name), wanted)

    if name not in sys.modules:
        waiting = _stand_in(name, __getattr__=member)


@contextlib.contextmanager
def _models_built_on_first_use() -> Iterator[None]:
    """An episode uses few of τ²'s models of messages and tasks, which are slow to build."""
    BaseModel.model_config["defer_build"] = True
    try:
        yield
    finally:
        del BaseModel.model_config["defer_build"]
