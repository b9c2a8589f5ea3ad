"""Packs a function that was handed to `evaluate()` for a cluster's nodes."""

import contextlib
import sys
from collections.abc import Callable
from typing import Any

from orchestrator._agents.agent_file import described, is_users_file
from orchestrator._errors import InputError


def pickled(function: Callable[..., Any]) -> bytes:
    """With the user's modules that it comes from, which a node may know by no such name."""
    from ray import cloudpickle

    owners = {getattr(one, "__module__", "") for one in (function, getattr(function, "func", None))}
    modules = [
        module
        for module in filter(None, map(sys.modules.get, owners))
        if is_users_file(getattr(module, "__file__", None) or "")
    ]
    with contextlib.ExitStack() as stack:
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            return bytes(cloudpickle.dumps(function))
        except Exception as error:
            raise InputError(
                f"agent: the function cannot be sent to the cluster ({described(error)}). "
                "Name it by its file, as agent='file.py@name'."
            ) from None
