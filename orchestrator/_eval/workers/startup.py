"""Shortens a worker's start-up, most of which is imports."""

import contextlib
import gc
from collections.abc import Iterator

from orchestrator._collector import collect_rarely
from orchestrator._inspect.compat import import_quickly


@contextlib.contextmanager
def quick_start() -> Iterator[None]:
    """Imports Inspect. Import whatever else is slow inside this."""
    gc.disable()
    try:
        import_quickly()
        yield
    finally:
        gc.freeze()
        collect_rarely()
        gc.enable()
