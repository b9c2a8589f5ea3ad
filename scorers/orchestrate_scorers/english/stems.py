"""Words without their endings, so that "cancelled" and "cancellation" are one."""

import functools
import re

from .grammar import AND, PRONOUN, THE, TO

_WORD = re.compile(r"[A-Z]?[a-z]{3,24}")
_EMPTY = re.compile(rf"(?:{THE}|{PRONOUN}|{TO}|{AND})$")
IRREGULAR = {"paid": "pay", "sent": "send", "made": "make", "put": "", "set": ""}
"""Participles that do not end in -ed, each with its verb where that differs."""


@functools.lru_cache(maxsize=8192)
def stem(word: str) -> str:
    """Of a word in lower case."""
    # It loads every language, which a command that scores nothing should not wait for.
    import snowballstemmer

    verb = IRREGULAR.get(word.removeprefix("re")) or word
    # A stemmer keeps the word that it is working on, so threads cannot share one.
    short: str = snowballstemmer.stemmer("english").stemWord(verb)
    # It leaves "payment" apart from "pay", and "application" from "apply".
    return re.sub(r"(?<=...)ment$|(?<=pli)c$|(?<=if)i$", "", short)


def stems_in(text: str) -> set[str]:
    """Of the words that carry meaning, in prose or in a name such as `cancelOrder`."""
    words = {word.lower() for word in _WORD.findall(text)}
    return {stem(word) for word in words if not _EMPTY.match(word)}
