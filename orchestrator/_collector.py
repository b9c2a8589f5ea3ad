"""How often Python's garbage collector runs in our processes."""

import gc


def collect_rarely() -> None:
    """Imports make many objects and little garbage, and with Inspect loaded each search is slow."""
    gc.set_threshold(50_000, 20, 20)
