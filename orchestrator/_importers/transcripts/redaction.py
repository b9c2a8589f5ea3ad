"""Swaps personal values for numbered stand-ins. Unlike a hash, a number cannot be guessed back."""

import collections
import re
from collections.abc import Iterable, Iterator
from typing import Any

from orchestrator._redaction.key_shapes import KEY_SHAPES

from .logs import Call, Conversation

_FIELDS = {
    "secret": "password passcode pin ssn cvv cvc secret api_key access_token refresh_token",
    "phone": "phone phone_number mobile telephone",
    "card": "card_number",
}
_STAND_INS = {
    "key": "redacted-key-{:04}",
    "email": "person{}@example.com",
    "card": "redacted-card-{:04}",
    "phone": "555-{:04}",
    "secret": "redacted-{:04}",
}
_SHAPES = {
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
_GROUPING = r"[ ().+-]"
_SHORTEST_IN_TEXT, _FEWEST_GROUPED_DIGITS, _SHORTEST_INSIDE_A_WORD = 3, 7, 8


class Redactor:
    """A value found anywhere in a conversation is replaced all through it, and has one stand-in
    in all conversations, so that what the user says still matches what the agent passes on."""

    def __init__(self, fields: Iterable[str]) -> None:
        self.counts: collections.Counter[str] = collections.Counter()
        self._fields = {name: kind for kind, names in _FIELDS.items() for name in names.split()}
        self._fields |= {name: "secret" for name in map(_snake, fields) if name}
        self._stand_ins: dict[str, str] = {}
        self._secrets: set[str] = set()
        self._pattern: re.Pattern[str] | None = None
        names = "|".join(
            name.replace("_", "[ _-]?") for name, kind in self._fields.items() if kind == "secret"
        )
        self._labelled = re.compile(
            rf"(?<![a-z])(?:{names})\\?[\"']?(?: ?[:=] ?| is:? (?=[\"']|\S*\d)| (?=\d))"
            r"(?:\\?\"([^\"\\]+)|'([^']+)|(\d+(?:[ -]\d+)+|[^\s,;&}\"\\]*[^\s,;&}\"\\.?]))",
            re.I,
        )

    def redact(self, talk: Conversation) -> None:
        self._secrets = set()
        self._learn([talk.system, *(list(vars(event).values()) for event in talk.events)])
        self._learn([tool.description for tool in talk.declared])
        # The longest first, or a name would spare the rest of an address that starts with it.
        ordered = sorted(self._secrets, key=lambda secret: (-len(secret), secret))
        self._pattern = re.compile("|".join(map(_pattern, ordered)), re.I) if ordered else None
        talk.system = self._text(talk.system)
        for event in talk.events:
            if isinstance(event, Call):
                event.args, event.reply = self._value(event.args), self._value(event.reply)
            else:
                event.text = self._text(event.text)
        for tool in talk.declared:
            tool.description = self._text(tool.description or "")

    def _text(self, text: str) -> str:
        text = text.encode(errors="replace").decode()
        if self._pattern is None:
            return text
        return self._pattern.sub(lambda found: self._stand_in(found[0], "secret"), text)

    def _learn(self, value: Any) -> None:
        for leaf, kind in self._leaves(value, None):
            for secret, its_kind in [*self._in_text(leaf), *([(leaf, kind)] if kind else [])]:
                if len(secret.strip()) >= _SHORTEST_IN_TEXT:
                    self._stand_in(secret, its_kind)
                    self._secrets.add(secret)

    def _in_text(self, text: str) -> Iterator[tuple[str, str]]:
        for kind, shape in _SHAPES.items():
            yield from ((found[0], kind) for found in shape.finditer(text))
        yield from ((number, "card") for number in _LONG_NUMBER.findall(text) if _luhn(number))
        yield from ((number, "phone") for number in _PHONE_BY_CUE.findall(text))
        yield from (("".join(groups), "secret") for groups in self._labelled.findall(text))

    def _leaves(self, value: Any, kind: str | None) -> Iterator[tuple[str, str | None]]:
        if isinstance(value, dict):
            for key, item in value.items():
                yield key, None
                yield from self._leaves(item, kind or self._kind(key))
        elif isinstance(value, list):
            for item in value:
                yield from self._leaves(item, kind)
        elif _is_value(value):
            yield str(value), kind

    def _value(self, value: Any, kind: str | None = None) -> Any:
        if isinstance(value, dict):
            return {self._text(k): self._value(v, kind or self._kind(k)) for k, v in value.items()}
        if isinstance(value, list):
            return [self._value(item, kind) for item in value]
        if not _is_value(value):
            return value
        redacted = self._stand_in(str(value), kind) if kind else self._text(str(value))
        return value if redacted == str(value) else redacted

    def _kind(self, key: str) -> str | None:
        """`newPassword` and `home_phone` count; `phone_model` does not."""
        ending = f"_{_snake(key)}"
        return next((k for name, k in self._fields.items() if ending.endswith(f"_{name}")), None)

    def _stand_in(self, secret: str, kind: str) -> str:
        same = _digits(secret) or secret.lower()
        if same not in self._stand_ins:
            self.counts[kind] += 1
            self._stand_ins[same] = _STAND_INS[kind].format(self.counts[kind])
        return self._stand_ins[same]


def _is_value(value: Any) -> bool:
    return value is not None and value != "" and not isinstance(value, bool)


def _snake(name: str) -> str:
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", "_", name).strip("_").lower()


def _digits(text: str) -> str | None:
    """Those of a long number, however it is grouped."""
    digits = re.sub(_GROUPING, "", text)
    return digits if digits.isdecimal() and len(digits) >= _FEWEST_GROUPED_DIGITS else None


def _pattern(secret: str) -> str:
    if digits := _digits(secret):
        return r"(?<!\d)[+(]?" + f"{_GROUPING}{{0,2}}".join(digits) + r"(?!\d)"
    if len(secret) >= _SHORTEST_INSIDE_A_WORD:
        return re.escape(secret)
    return rf"(?<![a-z0-9]){re.escape(secret)}(?![a-z0-9])"


def _luhn(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number)]
    return (sum(digits[::2]) + sum(sum(divmod(2 * d, 10)) for d in digits[1::2])) % 10 == 0
