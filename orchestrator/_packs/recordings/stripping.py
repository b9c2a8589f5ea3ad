"""Takes credentials out of recorded traffic."""

import json
import re
from typing import Any
from urllib.parse import quote, unquote

from orchestrator._files import BadSyntax, json_values
from orchestrator._redaction.key_shapes import KEY_SHAPES
from orchestrator._world.playback import STRIPPED

_SECRET_NAME = re.compile(
    r"(password|passwd|passphrase|secret|token|authorization|authentication|cookie|credentials?"
    r"|signature|(api|access|secret|private|auth|subscription|session)_?key|sess(ion)?_?id"
    r"|(^|_)(auth|pwd|pass|sig|sid|jwt|csrf|xsrf|otp|session))(_?\d+|_confirmation)?$"
)
# These say where a list goes on. Stripped, every page would look like the second.
_CURSOR = re.compile(r"(page|paging|pagination|next|continuation|sync)_?token$")
_NAME = r"(?<![\w.-])(?P<name>[A-Za-z_][\w.-]{0,63})"
_IN_TEXT = [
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
_SHORTEST_ECHO = 8


def is_secret(name: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", "_", name[-100:]).lower().strip("_")
    return bool(_SECRET_NAME.search(words)) and not _CURSOR.search(words)


class Stripper:
    """Remembers what it strips. Go over a recording twice, and a secret's echoes go too."""

    def __init__(self) -> None:
        self._found: set[str] = set()

    def header(self, name: str, value: str) -> str | None:
        """None for a header that must be dropped."""
        if not is_secret(name):
            return self.text(value)
        if "cookie" in name.lower():
            # A preference, such as a language, is no secret where it turns up again.
            for crumb in re.findall(
                r"=\"?([^;\s\"]+)", value.split(";")[0] if "set" in name.lower() else value
            ):
                if len(crumb) >= 20 or re.search(r"\d", crumb):
                    self._strip(crumb)
        else:
            self._strip(value.rpartition(" ")[2])
        return None

    def body(self, text: str) -> str:
        try:
            value = json_values.parse(text)
        except BadSyntax:
            return self.text(text)
        clean = self._value(value, secret=False)
        return text if clean == value else json.dumps(clean, ensure_ascii=False)

    def text(self, text: str) -> str:
        text = KEY_SHAPES.sub(STRIPPED, text)
        for pattern in _IN_TEXT:
            text = self._named(pattern, text)
        text = _URL_KEY.sub(lambda found: self._strip(found[0]), text)
        text = _URL_PASSWORD.sub(rf"\1{STRIPPED}", text)
        for secret in sorted((s for s in self._found if s in text), key=lambda s: (-len(s), s)):
            text = text.replace(secret, STRIPPED)
        return text

    def _named(self, pattern: re.Pattern[str], text: str) -> str:
        def replace(found: re.Match[str]) -> str:
            if not is_secret(found["name"]):
                return found[0]
            return found[0][: -len(found["value"])] + self._strip(found["value"])

        return pattern.sub(replace, text)

    def _value(self, value: Any, secret: bool) -> Any:
        if isinstance(value, dict):
            # An object called `session` is more often a talk or a visit than a credential.
            return {
                self.text(key): self._value(
                    item,
                    secret
                    or (is_secret(key) and not (key == "session" and isinstance(item, dict))),
                )
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [self._value(item, secret) for item in value]
        if secret and value not in (None, "") and not isinstance(value, bool):
            return self._strip(str(value))
        return self.text(value) if isinstance(value, str) else value

    def _strip(self, secret: str) -> str:
        if len(secret) >= _SHORTEST_ECHO and secret not in STRIPPED:
            self._found |= {secret, unquote(secret), quote(secret, safe="")}
        return STRIPPED
