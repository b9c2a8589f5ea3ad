"""Readies a process for a pack's `dependencies`: their import path, and what they would ask the
machine for, which is the time and random numbers."""

from __future__ import annotations

import random
import site
import sys
import uuid
from datetime import datetime, timezone

from .state import DEFAULT_NOW

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_clock: Any = None
_uuids = random.Random()


def enter(source: list[str], packages: str) -> None:
    """They come after the standard library, as they would in a virtual environment."""
    global _clock
    sys.path += source
    site.addsitedir(packages)
    # Libraries bind `uuid4` and read the clock as they are imported.
    uuid.uuid4 = lambda: uuid.UUID(int=_uuids.getrandbits(128), version=4)
    _clock = __import__("time_machine").travel(0, tick=False).start()
    pin(DEFAULT_NOW, "")


def pin(now: str, seed: str) -> None:
    moment = datetime.fromisoformat(now)
    _clock.move_to(moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp())
    random.seed(seed)
    _uuids.seed(f"uuid {seed}")
