"""Whether a text holds a phrase, however either is typed."""

import re

from .plaintext import plain
from .spelt import in_digits

_RANGE = re.compile(r"\bbetween (\d{1,9}) and (?=\d)|(?<=\d) ?(?:-|~|to|到|至) ?(?=\d)")
_JOINER = re.compile(r"(?<!\d)-|-(?!\d)")
_NON = re.compile(r"\bnon[- ]")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
_NO_CENTS = re.compile(r"(?<=\d)\.00?(?!\.?\d)")
_NOT = re.compile(r"\b(?:can't|cannot|won't)\b|n't\b")
_NOT_IN_FULL = {"can't": "can not", "cannot": "can not", "won't": "will not", "n't": " not"}
_SCRIPT_CHANGE = re.compile(r"(?=[\u3040-\u9fff])|(?<=[\u3040-\u9fff])")


def normalized(text: str) -> str:
    text = _NOT.sub(lambda short: _NOT_IN_FULL[short[0]], in_digits(plain(text)))
    text = _NON.sub("non", text)
    text = _RANGE.sub(lambda span: f"{span[1] or ''}-", text)
    text = _NO_CENTS.sub("", _THOUSANDS.sub("", text))
    # Chinese has no blanks between words, so each of its characters stands as one.
    return " ".join(_SCRIPT_CHANGE.sub(" ", _JOINER.sub(" ", text)).split())


def holds(normalized_text: str, phrase: str) -> bool:
    if not (phrase := normalized(phrase)):
        return False
    before = after = ""
    if phrase[0].isalnum():
        before += r"(?<!\w)"
    if phrase[0].isdecimal():
        before += r"(?<!\d\.)"
    if phrase[-1].isalnum():
        after += r"(?!\w)"
    if phrase[-1].isdecimal():
        after += r"(?![.-]\d)"
    return bool(re.search(before + re.escape(phrase) + after, normalized_text))


def says(text: str, phrase: str) -> bool:
    """As whole words, ignoring case, dashes, Markdown and the spelling of numbers and ranges."""
    return holds(normalized(text), phrase)
