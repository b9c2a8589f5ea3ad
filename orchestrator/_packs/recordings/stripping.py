"""Takes credentials out of recorded traffic."""

import json
from typing import Any

from orchestrator._files import BadSyntax, json_values
from orchestrator._redaction.fields import is_value
from orchestrator._redaction.http_credentials import HttpCredentials
from orchestrator._redaction.names import is_http_credential, is_http_credential_field
from orchestrator._world.playback import STRIPPED


class Stripper:
    """Remembers what it strips. Go over a recording twice, and a secret's echoes go too."""

    def __init__(self) -> None:
        self._credentials = HttpCredentials(STRIPPED)

    def header(self, name: str, value: str) -> str | None:
        """None for a header that must be dropped."""
        if not is_http_credential(name):
            return self.text(value)
        self._credentials.learn_header(name, value)
        return None

    def body(self, text: str) -> str:
        try:
            value = json_values.parse(text)
        except BadSyntax:
            return self.text(text)
        clean = self._value(value, secret=False)
        if clean == value:
            return text
        return json.dumps(clean, ensure_ascii=False)

    def text(self, text: str) -> str:
        return self._credentials.replaced(text)

    def _value(self, value: Any, secret: bool) -> Any:
        if isinstance(value, dict):
            return {
                self.text(key): self._value(item, secret or is_http_credential_field(key, item))
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [self._value(item, secret) for item in value]
        if secret and is_value(value):
            return self._credentials.hide(str(value))
        if isinstance(value, str):
            return self.text(value)
        return value
