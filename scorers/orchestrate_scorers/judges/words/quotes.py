"""Whether a judge's quote is really in a message."""

import re
from collections.abc import Iterable

from ...english.plaintext import BULLET, plain
from ...evidence import Message

LONGEST_QUOTE = 2000
_RUN = 5
_LEAST_FOUND = 0.75
"""Of a loose quote's runs of letters. That allows about a word changed in eight."""
_GAP = re.compile(r"\.{3}|…|\n|\\n|(?<=[.!?]) ")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_LINK_TARGET = re.compile(r"\]\([^()\s]{1,500}+\)")
# A mark between digits is part of a number: 2.11 is not 211.
_NOT_SPELLING = re.compile(r"(?!(?<=\d)[.,]\d)[\W_]")


def squashed(text: str) -> str:
    """Its letters and digits alone, so that Markdown, dashes, blanks and case do not matter."""
    return _NOT_SPELLING.sub("", plain(text))


class Quotable:
    """The messages of an episode, as the judge was shown them."""

    def __init__(self, conversation: Iterable[Message]) -> None:
        self._messages = [
            (said, _forms(said.text)) for said in conversation if said.role != "system"
        ]

    def holding(self, quote: str, role: str) -> list[int]:
        """The places of this role's messages with a piece of it. None, unless each piece is found.

        A quote may leave words out, or join two messages, with "..." between its pieces.
        """
        pieces = [piece for piece in map(_piece, _GAP.split(quote[:LONGEST_QUOTE])) if piece]
        places: set[int] = set()
        # One of signs alone, such as a thumb, is looked for as it is.
        for piece in pieces or [quote.strip()]:
            found = {
                place
                for place, (message, forms) in enumerate(self._messages)
                if piece and message.role == role and any(_is_in(piece, form) for form in forms)
            }
            if not found:
                return []
            places |= found
        return sorted(places)

    def after_step(self, place: int) -> int:
        return self._messages[place][0].after_step


def _is_in(piece: str, text: str) -> bool:
    """An honest judge may drop a word or mend a slip. It may not change a number."""
    if piece in text:
        return True
    runs = {piece[start : start + _RUN] for start in range(len(piece) - _RUN + 1)}
    if not runs or not all(number in text for number in _NUMBER.findall(piece)):
        return False
    return sum(run in text for run in runs) >= len(runs) * _LEAST_FOUND


def _piece(text: str) -> str:
    return squashed(BULLET.sub("", text))


def _forms(text: str) -> set[str]:
    return {text, squashed(text), _piece(_LINK_TARGET.sub("]", text))}
