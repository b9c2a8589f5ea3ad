"""Shortens a worker's start-up, most of which is imports."""

import contextlib
import gc
from collections.abc import Iterator

from orchestrator._collector import collect_rarely
from orchestrator._inspect.compat import defer_interactive_parts


@contextlib.contextmanager
def quick_start() -> Iterator[None]:
    """Import Inspect inside this."""
    gc.disable()
    defer_interactive_parts()
    try:
        yield
    finally:
        gc.freeze()
        collect_rarely()
        gc.enable()
