"""Tells a provider that hangs on every call from one that is slow over some."""

import math
import time

_ENOUGH_SECONDS = 600
_ENOUGH_TIMEOUTS = 3


class Silence:
    """The calls that a server has lost since it last sent anything at all."""

    def __init__(self) -> None:
        self.is_hung = False
        self._heard_at = -math.inf
        self._lost_since: float | None = None

    def heard(self) -> None:
        self._heard_at = time.monotonic()
        self._lost_since, self.is_hung = None, False

    def lost(self, sent_at: float, timeout: float) -> None:
        if sent_at < self._heard_at:
            return
        if self._lost_since is None:
            self._lost_since = sent_at
        elif time.monotonic() - self._lost_since >= min(
            _ENOUGH_SECONDS, _ENOUGH_TIMEOUTS * timeout
        ):
            self.is_hung = True
