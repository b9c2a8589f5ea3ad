"""Puts stand-ins where secrets were found."""

from collections.abc import Iterable

Span = tuple[int, int, str]
"""Start, end, and the stand-in to put there."""


def replaced(text: str, spans: Iterable[Span]) -> str:
    """Where spans overlap, the longest wins: a card's last four digits must not spare the rest."""
    parts, reached = [], 0
    for start, end, stand_in in sorted(spans, key=lambda span: (span[0], -span[1])):
        if start >= reached:
            parts += [text[reached:start], stand_in]
            reached = end
    return "".join([*parts, text[reached:]])
