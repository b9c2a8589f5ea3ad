"""Finds a value that is known to be secret wherever else it turns up in text.

How loosely a value is matched depends on what a match too many would cost.
"""

import re
from collections.abc import Callable, Iterable
from urllib.parse import quote, unquote

SEPARATORS = " -,"

_SHORTEST_INSIDE_A_WORD = 8
_WITHOUT_SEPARATORS = str.maketrans("", "", SEPARATORS)
_PHONE_SEPARATOR = r"[ ().+-]"
_FEWEST_PHONE_DIGITS = 7
_NOTHING = r"\A(?!)"


class ExactValues:
    """For recorded traffic: a value as it is, or URL-encoded.

    Programs repeat a value exactly, and all else in a recording must be replayed as it was.
    """

    def __init__(self, stand_in: str) -> None:
        self._stand_in = stand_in
        self._texts: set[str] = set()

    def add(self, value: str) -> None:
        if len(value) >= _SHORTEST_INSIDE_A_WORD and value not in self._stand_in:
            self._texts |= {value, unquote(value), quote(value, safe="")}

    def replaced(self, text: str) -> str:
        present = [value for value in self._texts if value in text]
        for value in _longest_first(present):
            text = text.replace(value, self._stand_in)
        return text


class RespeltValues:
    """For masking: a value in any case, with its digits grouped by `SEPARATORS`.

    These are the spellings that a token can record, so that the value can be put back as it was.
    """

    SHORTEST = 4

    def __init__(self, values: Iterable[str]) -> None:
        self.texts = {text for text in values if len(bare(text)) >= self.SHORTEST}
        longest_first = sorted(self.texts, key=lambda text: (-len(bare(text)), text))
        options = dict.fromkeys(map(self._option, longest_first))
        self._pattern = _any_of(options)

    def find(self, text: str) -> Iterable[re.Match[str]]:
        return self._pattern.finditer(text)

    @staticmethod
    def _option(text: str) -> str:
        plain = bare(text)
        if plain.isdecimal():
            first = plain[0]
            rest = "".join(f"[ ,-]?{digit}" for digit in plain[1:])
        else:
            first = re.escape(text[0])
            rest = re.escape(text[1:])
        if len(plain) >= _SHORTEST_INSIDE_A_WORD:
            return first + rest
        # The first character leads, so that most options fail at once.
        return rf"{first}(?:(?<![a-z0-9].)|(?<=\\[nrt].)){rest}(?![a-z0-9])"


class PersonalValues:
    """For transcripts: a value in any case, and a long number however a phone's may be written.

    These are real people's and are never put back, so even one as short as a card's CVV counts.
    """

    SHORTEST = 3

    def __init__(self, values: Iterable[str]) -> None:
        self._pattern = _any_of(map(self._option, _longest_first(values)))

    def replaced(self, text: str, stand_in: Callable[[str], str]) -> str:
        return self._pattern.sub(lambda found: stand_in(found[0]), text)

    @staticmethod
    def normalized(value: str) -> str:
        """The same for each way of writing a value."""
        return _long_number(value) or value.lower()

    @staticmethod
    def _option(value: str) -> str:
        if digits := _long_number(value):
            return r"(?<!\d)[+(]?" + f"{_PHONE_SEPARATOR}{{0,2}}".join(digits) + r"(?!\d)"
        if len(value) >= _SHORTEST_INSIDE_A_WORD:
            return re.escape(value)
        return rf"(?<![a-z0-9]){re.escape(value)}(?![a-z0-9])"


def bare(text: str) -> str:
    """In lower case, and without `SEPARATORS`."""
    return text.translate(_WITHOUT_SEPARATORS).lower()


def _any_of(options: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(options) or _NOTHING, re.I)


def _long_number(text: str) -> str | None:
    """Its digits, however they are grouped."""
    digits = re.sub(_PHONE_SEPARATOR, "", text)
    if digits.isdecimal() and len(digits) >= _FEWEST_PHONE_DIGITS:
        return digits
    return None


def _longest_first(values: Iterable[str]) -> list[str]:
    """Or a name would spare the rest of an address that starts with it."""
    return sorted(values, key=lambda value: (-len(value), value))
