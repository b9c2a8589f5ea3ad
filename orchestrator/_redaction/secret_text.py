"""Finds secrets in text, and spells the tokens that stand for them."""

import functools
import hashlib
import json
import re
from collections.abc import Iterable

from orchestrator._redaction.key_shapes import KEY_SHAPES
from orchestrator._world.hashing import canonical

Value = str | int | float
Span = tuple[int, int, str]
"""Start, end, and the token to put there."""

TOKEN = re.compile(r"\[masked:([a-p]{12})(?::([xUsdc]+))?\]")

_SHORTEST_IN_TEXT = 4
_SHORTEST_INSIDE_A_WORD = 8
_SEPARATORS = {" ": "s", "-": "d", ",": "c"}
_WITHOUT_SEPARATORS = str.maketrans("", "", "".join(_SEPARATORS))
# Letters only, so that a token cannot be read as a number that the agent had to say.
_AS_LETTERS = str.maketrans("0123456789", "ghijklmnop")


def token(value: Value) -> str:
    digest = hashlib.sha256(canonical(value).encode()).hexdigest()
    return f"[masked:{digest[:12].translate(_AS_LETTERS)}]"


def key_spans(text: str) -> tuple[Span, ...]:
    """Text shaped like a key. Policies and field names come up in every episode, so are cached."""
    return (_key_spans if len(text) < 20_000 else _key_spans.__wrapped__)(text)


@functools.lru_cache(maxsize=2048)
def _key_spans(text: str) -> tuple[Span, ...]:
    return tuple((*found.span(), token(found[0])) for found in KEY_SHAPES.finditer(text))


class Secrets:
    """Values to find in text, whatever their case, and however their digits are grouped."""

    def __init__(self, values: Iterable[Value]) -> None:
        self.by_token = {token(value): value for value in values}
        spelt = {text for value in self.by_token.values() for text in _spellings(value)}
        self._texts = {text for text in spelt if len(_bare(text)) >= _SHORTEST_IN_TEXT}
        self.by_token.update({token(text): text for text in spelt})
        # An agent may pass the text "4821" as a number.
        numbers = [int(text) for text in self._texts if re.fullmatch(r"[1-9][0-9]{,99}", text)]
        self.by_token.update({token(number): number for number in numbers})
        self._by_bare = {_bare(text): text for text in sorted(self._texts)}
        longest_first = sorted(self._texts, key=lambda text: (-len(_bare(text)), text))
        self._pattern = re.compile("|".join(dict.fromkeys(map(_pattern, longest_first))), re.I)

    def spans(self, text: str) -> list[Span]:
        if not self._texts or len(text) < _SHORTEST_IN_TEXT:
            return []
        return [(*found.span(), self._token(found[0])) for found in self._pattern.finditer(text)]

    def has_number(self, number: float) -> bool:
        return canonical(number) in self._texts and token(number) in self.by_token

    def _token(self, found: str) -> str:
        """Another spelling gets a suffix, or a wrong spelling would come back as the right one."""
        known = self._by_bare.get(_bare(found))
        if found in self._texts or known is None:
            return token(found)
        shape = "".join(_SEPARATORS.get(c, "U" if c.isupper() else "x") for c in found)
        return f"{token(known)[:-1]}:{shape}]"


def respelt(text: str, shape: str) -> str:
    separators = {letter: separator for separator, letter in _SEPARATORS.items()}
    rest = iter(_bare(text))
    return "".join(
        separators.get(letter) or (next(rest, "").upper() if letter == "U" else next(rest, ""))
        for letter in shape
    )


def replaced(text: str, spans: Iterable[Span]) -> str:
    """Where spans overlap, the longest wins: a card's last four digits must not spare the rest."""
    parts, reached = [], 0
    for start, end, masked in sorted(spans, key=lambda span: (span[0], -span[1])):
        if start >= reached:
            parts += [text[reached:start], masked]
            reached = end
    return "".join([*parts, text[reached:]])


def _spellings(value: Value) -> set[str]:
    if isinstance(value, str):
        return {value, json.dumps(value)[1:-1], json.dumps(value, ensure_ascii=False)[1:-1]}
    if isinstance(value, float) and not value.is_integer() and round(value, 2) == value:
        return {canonical(value), f"{value:,}", f"{value:.2f}", f"{value:,.2f}"}
    return {canonical(value)}


def _pattern(text: str) -> str:
    bare = _bare(text)
    first, *rest = list(bare) if bare.isdecimal() else map(re.escape, text)
    tail = "".join(f"[ ,-]?{digit}" for digit in rest) if bare.isdecimal() else "".join(rest)
    if len(bare) >= _SHORTEST_INSIDE_A_WORD:
        return first + tail
    # The first character leads, so that most options fail at once.
    return rf"{first}(?:(?<![a-z0-9].)|(?<=\\[nrt].)){tail}(?![a-z0-9])"


def _bare(text: str) -> str:
    return text.translate(_WITHOUT_SEPARATORS).lower()
