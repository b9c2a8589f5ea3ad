"""Finds what is a customer's own in a conversation: keys, addresses, cards, phones, passwords."""

import re
from collections.abc import Iterator
from typing import Any

from .fields import is_value
from .key_shapes import KEY_SHAPES
from .known_values import PersonalValues
from .names import Kind, PersonalFields

_SHAPES: dict[Kind, re.Pattern[str]] = {
    "key": KEY_SHAPES,
    "email": re.compile(r"\w[\w.%+'-]{0,63}@(?:[\w-]{1,63}\.){1,8}[^\W\d_]{2,63}"),
    "card": re.compile(r"(?<!\d)\d{4}([ .-])(?:\d{4}\1\d{4}\1\d{4}|\d{6}\1\d{4,5})(?!\d)"),
    "phone": re.compile(
        r"(?<![A-Za-z0-9-])(?:\+\d(?:[ ().-]{0,2}\d){7,14}"
        r"|(?:1[ .-])?(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}"
        r"|\(?0\d{1,4}\)?[ -]\d{3,4}[ -]?\d{3,4}|0\d(?:[ .]\d\d){4})(?!\d)"
    ),
}
_LONG_NUMBER = re.compile(r"(?<!\d)(?<!\d\.)[2-6]\d{12,18}(?!\d)")
_PHONE_BY_CUE = re.compile(
    r"\b(?:phone|mobile|cell|tel|(?:call|text|reach) me)\b[a-z :.]{0,20}(\d(?:[ -]?\d){6,14})", re.I
)


class PersonalData:
    """Finds personal values by their shape, by the field they are in, or by the word before."""

    def __init__(self, fields: PersonalFields) -> None:
        self._fields = fields
        names = "|".join(name.replace("_", "[ _-]?") for name in fields.secret_names())
        # People write "my PIN is 1234", which none of the forms of HTTP traffic would match.
        self._labelled = re.compile(
            rf"(?<![a-z])(?:{names})\\?[\"']?(?: ?[:=] ?| is:? (?=[\"']|\S*\d)| (?=\d))"
            r"(?:\\?\"([^\"\\]+)|'([^']+)|(\d+(?:[ -]\d+)+|[^\s,;&}\"\\]*[^\s,;&}\"\\.?]))",
            re.I,
        )

    def find(self, value: Any) -> Iterator[tuple[str, Kind]]:
        """Those in a JSON value that are long enough to be looked for elsewhere."""
        for leaf, field_kind in self._leaves(value, None):
            found = list(self._in_text(leaf))
            if field_kind:
                found.append((leaf, field_kind))
            for secret, kind in found:
                if len(secret.strip()) >= PersonalValues.SHORTEST:
                    yield secret, kind

    def _in_text(self, text: str) -> Iterator[tuple[str, Kind]]:
        for kind, shape in _SHAPES.items():
            yield from ((found[0], kind) for found in shape.finditer(text))
        yield from (
            (number, "card") for number in _LONG_NUMBER.findall(text) if _passes_luhn_check(number)
        )
        yield from ((number, "phone") for number in _PHONE_BY_CUE.findall(text))
        yield from (("".join(groups), "secret") for groups in self._labelled.findall(text))

    def _leaves(self, value: Any, kind: Kind | None) -> Iterator[tuple[str, Kind | None]]:
        if isinstance(value, dict):
            for key, item in value.items():
                yield key, None
                yield from self._leaves(item, kind or self._fields.kind_of(key))
        elif isinstance(value, list):
            for item in value:
                yield from self._leaves(item, kind)
        elif is_value(value):
            yield str(value), kind


def _passes_luhn_check(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number)]
    doubled = [sum(divmod(2 * digit, 10)) for digit in digits[1::2]]
    return (sum(digits[::2]) + sum(doubled)) % 10 == 0
