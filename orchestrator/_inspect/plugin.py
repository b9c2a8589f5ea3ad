"""Offers a task to plain `inspect eval`. Every Inspect process loads this, so it imports little."""

from collections.abc import Callable

from inspect_ai import Task, task
from inspect_ai.util import registry_info

__all__ = ["Task", "register_task"]


def register_task(package: str, name: str, function: Callable[..., Task]) -> None:
    # Inspect adds the package's name only where it recognises the install, and a checkout's it may not.
    if registry_info(task(name=name)(function)).name != f"{package}/{name}":
        task(name=f"{package}/{name}")(function)
