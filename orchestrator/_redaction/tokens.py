"""Spells the tokens that stand for masked values."""

import functools
import hashlib
import json
import re
from collections.abc import Iterable

from orchestrator._world.hashing import canonical

from .key_shapes import KEY_SHAPES
from .known_values import SEPARATORS, RespeltValues, bare
from .spans import Span

Value = str | int | float

TOKEN = re.compile(r"\[masked:([a-p]{12})(?::([xUsdc]+))?\]")

# In a token's suffix, U is a capital, x is any other character, and these are the separators.
_LETTER_OF = dict(zip(SEPARATORS, "sdc", strict=True))
_SEPARATOR_OF = {letter: separator for separator, letter in _LETTER_OF.items()}
_LONGEST_CACHED = 20_000
# Letters only, so that a token cannot be read as a number that the agent had to say.
_AS_LETTERS = str.maketrans("0123456789", "ghijklmnop")


def token(value: Value) -> str:
    digest = hashlib.sha256(canonical(value).encode()).hexdigest()
    return f"[masked:{digest[:12].translate(_AS_LETTERS)}]"


def key_spans(text: str) -> tuple[Span, ...]:
    """Text shaped like a key. Policies and field names come up in every episode, so are cached."""
    if len(text) < _LONGEST_CACHED:
        return _key_spans(text)
    return _key_spans.__wrapped__(text)


@functools.lru_cache(maxsize=2048)
def _key_spans(text: str) -> tuple[Span, ...]:
    return tuple((*found.span(), token(found[0])) for found in KEY_SHAPES.finditer(text))


class Secrets:
    """Values to mask in text, with the token for each of their spellings."""

    def __init__(self, values: Iterable[Value]) -> None:
        self.by_token = {token(value): value for value in values}
        spelt = {text for value in self.by_token.values() for text in _spellings(value)}
        self._known = RespeltValues(spelt)
        self._texts = self._known.texts
        self.by_token.update({token(text): text for text in spelt})
        # An agent may pass the text "4821" as a number.
        numbers = [int(text) for text in self._texts if re.fullmatch(r"[1-9][0-9]{,99}", text)]
        self.by_token.update({token(number): number for number in numbers})
        self._by_bare = {bare(text): text for text in sorted(self._texts)}

    def spans(self, text: str) -> list[Span]:
        if not self._texts or len(text) < RespeltValues.SHORTEST:
            return []
        return [(*found.span(), self._token(found[0])) for found in self._known.find(text)]

    def has_number(self, number: float) -> bool:
        if not self._texts:
            return False
        return canonical(number) in self._texts and token(number) in self.by_token

    def _token(self, found: str) -> str:
        """Another spelling gets a suffix, or a wrong spelling would come back as the right one."""
        known = self._by_bare.get(bare(found))
        if found in self._texts or known is None:
            return token(found)
        shape = "".join(map(_shape_letter, found))
        return f"{token(known)[:-1]}:{shape}]"


def respelt(text: str, shape: str) -> str:
    """The text in the case and the grouping that a token's suffix records."""
    characters = iter(bare(text))
    spelt = []
    for letter in shape:
        if letter in _SEPARATOR_OF:
            spelt.append(_SEPARATOR_OF[letter])
        elif letter == "U":
            spelt.append(next(characters, "").upper())
        else:
            spelt.append(next(characters, ""))
    return "".join(spelt)


def _shape_letter(character: str) -> str:
    if character in _LETTER_OF:
        return _LETTER_OF[character]
    return "U" if character.isupper() else "x"


def _spellings(value: Value) -> set[str]:
    if isinstance(value, str):
        return {value, json.dumps(value)[1:-1], json.dumps(value, ensure_ascii=False)[1:-1]}
    if isinstance(value, float) and not value.is_integer() and round(value, 2) == value:
        return {canonical(value), f"{value:,}", f"{value:.2f}", f"{value:,.2f}"}
    return {canonical(value)}
