"""The difference between two prompts, short enough to read."""

import difflib
import itertools
import re
import textwrap
from collections.abc import Iterator

_LONG_LINE = 160
_CONTEXT = 1
_MOST_IN_A_ROW = 12
_MOST_LINES = 50
_MOST_ALIGNED = 2_000
"""Aligning takes quadratic time or worse. More lines than this count as replaced together."""

_AFTER_SENTENCE = re.compile(r"(?<=[.!?] )|(?<=[。！？])")
_WRAPPER = textwrap.TextWrapper(
    _LONG_LINE, expand_tabs=False, replace_whitespace=False, drop_whitespace=False
)


def text_diff(old: str, new: str) -> list[str]:
    """Each line starts with `-`, `+` or a space, or with `…` where some are left out."""
    lines = list(_diff_lines(_pieces(old), _pieces(new)))
    if left_out := sum(line.startswith(("-", "+", "… and")) for line in lines[_MOST_LINES:]):
        return [*lines[:_MOST_LINES], f"… and at least {left_out:,} more changed lines"]
    return lines[:_MOST_LINES]


def _pieces(text: str) -> list[str]:
    """A paragraph on one line is cut into its sentences, so that a changed word stands out."""
    pieces = []
    for line in text.split("\n") if text else ():
        if len(line) <= _LONG_LINE:
            pieces.append(line)
        else:
            for sentence in _AFTER_SENTENCE.split(line):
                pieces += _WRAPPER.wrap(sentence)
    return pieces


def _diff_lines(old: list[str], new: list[str]) -> Iterator[str]:
    shown = 0
    changes = list(_changes(old, new))
    for index, (removed, added) in enumerate(changes):
        start = max(removed.start - _CONTEXT, shown)
        if start > shown and index:
            yield "…"
        yield from _marked(" ", old[start : removed.start])
        yield from _marked("-", old[removed])
        yield from _marked("+", new[added])
        shown = removed.stop + _CONTEXT
        yield from _marked(" ", old[removed.stop : shown])


def _changes(old: list[str], new: list[str]) -> Iterator[tuple[slice, slice]]:
    """Each stretch of the old lines, with that of the new ones which takes its place."""
    start = _alike_at_start(old, new)
    end = _alike_at_start(old[start:][::-1], new[start:][::-1])
    removed, added = slice(start, len(old) - end), slice(start, len(new) - end)
    if max(len(old[removed]), len(new[added])) > _MOST_ALIGNED:
        yield removed, added
        return
    for kind, a, b, c, d in difflib.SequenceMatcher(None, old[removed], new[added]).get_opcodes():
        if kind != "equal":
            yield slice(start + a, start + b), slice(start + c, start + d)


def _alike_at_start(old: list[str], new: list[str]) -> int:
    return sum(itertools.takewhile(bool, map(str.__eq__, old, new)))


def _marked(mark: str, lines: list[str]) -> Iterator[str]:
    """A long removal must leave room for what was added."""
    yield from (f"{mark} {line}" for line in lines[:_MOST_IN_A_ROW])
    if len(lines) > _MOST_IN_A_ROW:
        verb = "removed" if mark == "-" else "added"
        yield f"… and {len(lines) - _MOST_IN_A_ROW:,} more {verb}"
