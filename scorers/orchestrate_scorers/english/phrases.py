"""Whether a text holds a phrase, however either is typed."""

import re
from collections.abc import Iterator

from .negation import in_full
from .plaintext import plain
from .spelt import in_digits

_RANGE = re.compile(r"\bbetween (\d{1,9}) and (?=\d)|(?<=\d) ?(?:-|~|to|到|至) ?(?=\d)")
_JOINER = re.compile(r"(?<!\d)-|-(?!\d)")
_NON = re.compile(r"\bnon[- ]")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
_NO_CENTS = re.compile(r"(?<=\d)\.00?(?!\.?\d)")
_BREAK = re.compile(r"\s+")
_CODE = re.compile(r"(?=(?:\D*+\d){3})[a-z\d]++(?:-[a-z\d]++)*+")
_CODE_PART = re.compile(r"[a-z]+|\d+")
_SCRIPT_CHANGE = re.compile(r"(?=[\u3040-\u9fff])|(?<=[\u3040-\u9fff])")


def normalized(text: str) -> str:
    return in_lines(text).replace("\n", " ")


def in_lines(text: str) -> str:
    """Normalized, but with a line break wherever a line or a dash parted two clauses."""
    text = _NON.sub("non", in_full(in_digits(plain(text))))
    text = _RANGE.sub(lambda span: f"{span[1] or ''}-", text)
    text = _NO_CENTS.sub("", _THOUSANDS.sub("", text))
    # Chinese has no blanks between words, so each of its characters stands as one.
    text = _SCRIPT_CHANGE.sub(" ", _JOINER.sub(" ", text.replace(" - ", "\n")))
    return _BREAK.sub(lambda blank: "\n" if "\n" in blank[0] else " ", text).strip()


def holds(normalized_text: str, phrase: str) -> bool:
    return any(places(normalized_text, phrase))


def places(normalized_text: str, phrase: str) -> Iterator[tuple[int, int]]:
    """The start and end of each occurrence."""
    parts = _CODE_PART.findall(plain(phrase)) if _CODE.fullmatch(plain(phrase)) else []
    if not (phrase := normalized(phrase)):
        return
    body = re.escape(phrase).replace(r"\ ", r"\s")
    # PT1902 is also written PT 1902 and PT-1902. The range 10-15 is not 1015.
    if len(parts) > 2 or any(map(str.isalpha, parts)):
        body = f"(?:{body}|{'[ -]?'.join(parts)})"
    before = after = ""
    if phrase[0].isalnum():
        before += r"(?<!\w)"
    if phrase[0].isdecimal():
        before += r"(?<!\d\.)"
    if phrase[-1].isalnum():
        after += r"(?!\w)"
    if phrase[-1].isdecimal():
        after += r"(?![.-]\d)"
    for found in re.finditer(before + body + after, normalized_text):
        yield found.span()


def says(text: str, phrase: str) -> bool:
    """As whole words, ignoring case, dashes, Markdown and the spelling of numbers and ranges."""
    return holds(normalized(text), phrase)
