"""Where the allowed names lead: ports 80 and 443 of one address, tunnelled to the host.

It decides nothing. The host reads each connection's name, and dials only what was allowed.
"""

from __future__ import annotations

import socket

from .host_names import best_match
from .tunnel import Tunnel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .dns import NameServer
    from .loop import Loop
    from .tunnel import Done

PORTS = (80, 443)
_MOST_REFUSED = 256


class Gateway(Tunnel):
    """Also has the name server give its address for the allowed names, and tells of any other."""

    def __init__(self, loop: Loop, names: NameServer, address: str, patterns: list[str]) -> None:
        super().__init__(loop, address, PORTS)
        packed = socket.inet_aton(address)
        names.allowed = lambda name: packed if best_match(name, patterns) else None
        names.on_refusal = self._refused
        self._seen: set[str] = set()
        self._untold: list[str] = []
        self._asker: Done | None = None

    def refused_names(self, done: Done) -> None:
        """Answers once a name has been looked up in vain. Each is told once."""
        self._asker = done
        self._tell()

    def _refused(self, name: str) -> None:
        if name not in self._seen and len(self._seen) < _MOST_REFUSED:
            self._seen.add(name)
            self._untold.append(name[:253])
            self._tell()

    def _tell(self) -> None:
        if self._asker and self._untold:
            done, names = self._asker, self._untold
            self._asker, self._untold = None, []
            done({"names": names}, b"")
