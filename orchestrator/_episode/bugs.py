"""Keeps a bug of ours, met beneath an agent's call, from counting against the agent."""

import contextlib
import sys
import traceback
from collections.abc import Callable, Iterator

from .stops import EpisodeOver, Fault, Stop


def internal_fault(bug: BaseException) -> Fault:
    fault = Fault(Stop.INTERNAL_FAULT, f"{type(bug).__name__}: {bug}")
    fault.__cause__ = bug
    return fault


class BugGuard:
    """Turns an exception in our own code into a fault, which the agent cannot catch away.

    Whatever comes from the agent must be made plain first, or it could raise here on purpose.
    """

    def __init__(self, on_fault: Callable[[Fault], None]) -> None:
        self.fault: Fault | None = None
        self._on_fault = on_fault

    @contextlib.contextmanager
    def our_code(self) -> Iterator[None]:
        try:
            yield
        except (EpisodeOver, Fault):
            raise
        except (Exception, SystemExit) as bug:
            if isinstance(bug, RecursionError) and _caller_used_up_the_stack():
                raise
            self.fault = self.fault or internal_fault(bug)
            self._on_fault(self.fault)
            raise self.fault from self.fault.__cause__


def _caller_used_up_the_stack() -> bool:
    """An agent that recurses without end meets the limit in our frames, which are the deepest."""
    return sum(1 for _ in traceback.walk_stack(sys._getframe())) > sys.getrecursionlimit() // 2
