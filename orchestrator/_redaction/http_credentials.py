"""Finds credentials in HTTP traffic, by their shape and by the name or the place they are given."""

import re

from .key_shapes import KEY_SHAPES
from .known_values import ExactValues
from .names import is_http_credential

_NAME = r"(?<![\w.-])(?P<name>[A-Za-z_][\w.-]{0,63})"
# As in a query or a form, in code, in XML, and in an HTML tag. The value ends each match.
_NAMED_VALUES = [
    re.compile(pattern)
    for pattern in (
        rf"{_NAME}=[\"']?(?P<value>[^\s&;?\"'<>\\]+)",
        rf"{_NAME}[\"']?\s?[:=]\s?[\"'](?P<value>[^\"'\n]+)",
        rf"<{_NAME}>(?P<value>[^<]+)",
        rf"name=\"{_NAME}\"\s(?:value|content)=\"(?P<value>[^\"]+)",
    )
]
_URL_KEY = re.compile(r"(?<=[?&]key=)[^\s&#\"'<>\\]+")
_URL_PASSWORD = re.compile(r"(://[^\s/:@]{0,200}:)[^\s/@]{1,200}(?=@)")
_COOKIE_VALUE = re.compile(r"=\"?([^;\s\"]+)")
_SHORTEST_COOKIE_WITHOUT_DIGITS = 20


class HttpCredentials:
    """Replaces credentials with one stand-in, and remembers them, to replace their echoes too."""

    def __init__(self, stand_in: str) -> None:
        self._stand_in = stand_in
        self._known = ExactValues(stand_in)

    def hide(self, secret: str) -> str:
        """Remembers a value, and gives its stand-in."""
        self._known.add(secret)
        return self._stand_in

    def learn_header(self, name: str, value: str) -> None:
        """From a header whose name is a credential's."""
        if "cookie" not in name.lower():
            self._known.add(value.rpartition(" ")[2])
            return
        if "set" in name.lower():
            value = value.partition(";")[0]  # The rest are the cookie's attributes.
        for cookie in _COOKIE_VALUE.findall(value):
            # A preference, such as a language, is no secret where it turns up again.
            if len(cookie) >= _SHORTEST_COOKIE_WITHOUT_DIGITS or re.search(r"\d", cookie):
                self._known.add(cookie)

    def replaced(self, text: str) -> str:
        """Each step reads what the last one left, so their order is part of a pack's digest."""
        text = KEY_SHAPES.sub(self._stand_in, text)
        for pattern in _NAMED_VALUES:
            text = pattern.sub(self._hide_if_credential, text)
        text = _URL_KEY.sub(lambda found: self.hide(found[0]), text)
        text = _URL_PASSWORD.sub(lambda found: found[1] + self._stand_in, text)
        return self._known.replaced(text)

    def _hide_if_credential(self, found: re.Match[str]) -> str:
        if not is_http_credential(found["name"]):
            return found[0]
        return found[0].removesuffix(found["value"]) + self.hide(found["value"])
