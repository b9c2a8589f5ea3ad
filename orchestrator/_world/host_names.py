"""Which names an allowed name or wildcard stands for. The host and the world both go by this."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


def best_match(name: str, patterns: Iterable[str]) -> str | None:
    """The name itself, or else the narrowest wildcard above it. `name` may be a wildcard too."""
    found = [
        pattern
        for pattern in patterns
        if pattern == name or (pattern.startswith("*.") and name.endswith(pattern[1:]))
    ]
    return max(found, key=lambda pattern: (pattern == name, len(pattern)), default=None)
