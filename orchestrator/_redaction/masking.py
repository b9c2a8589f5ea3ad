"""Masks sensitive values in everything that is stored or shown. See docs/reference/redaction.md.

A masked value becomes a token that depends on the value alone, so equal values stay equal, and
one that the pack holds can be put back for rescoring and replay.
"""

import base64
import functools
import json
import os
import re
import urllib.parse
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from orchestrate_scorers.checks.spotting import carries
from orchestrate_scorers.evidence import TraceLine
from orchestrator._world.patch import keys_of

from .secret_text import TOKEN, Secrets, Span, Value, key_spans, replaced, respelt, token

_CREDENTIAL_NAME = re.compile(r"key$|token$|secret|passw|^sig|^auth|credential", re.I)
_model_credentials: set[str] = set()


class Masker:
    def __init__(
        self,
        fields: Iterable[str] = (),
        secrets: Iterable[Secrets] = (),
        spared: Iterable[str] = (),
    ) -> None:
        self._fields = frozenset(fields)
        self._secrets = list(secrets)
        self._spared = list(spared)
        self._given: set[Value] = set()

    def for_remarks(self) -> "Masker":
        """Also masks what the agent passed as a secret. Not for what a scorer reads, where the
        agent could hide any word of its own that way."""
        if not self._given:
            return self
        return Masker(self._fields, [*self._secrets, Secrets(self._given)], self._spared)

    def text(self, text: str) -> str:
        spans: list[Span] = []
        for secrets in (*self._secrets, _host_secrets()):
            spans += secrets.spans(text)
        if not (spans := [*spans, *key_spans(text)]):
            return text
        spans[:0] = [(*found.span(), found[0]) for found in TOKEN.finditer(text)]
        return replaced(text, [span for span in spans if not self._spares(text[span[0] : span[1]])])

    def value(self, value: Any, sensitive: bool = False) -> Any:
        """A masked copy of a JSON value."""
        if isinstance(value, dict):
            is_fact = isinstance(value.get("name"), str) and value["name"] in self._fields
            told = ("value", "mistaken") if is_fact and "disclose" in value else ()
            return {
                self.text(str(key)): self.value(item, sensitive or self.marks(key) or key in told)
                for key, item in value.items()
            }
        if isinstance(value, list | tuple):
            return [self.value(item, sensitive) for item in value]
        if not is_value(value):
            return value
        if isinstance(value, str):
            masked = self.text(value)
            whole = sensitive and not TOKEN.fullmatch(masked) and not self._spares(value)
            return token(value) if whole else masked
        known = sensitive or any(secrets.has_number(value) for secrets in self._secrets)
        return token(value) if known else value

    def marks(self, key: Any) -> bool:
        return _is_marked(key, self._fields)

    def line(self, line: TraceLine) -> TraceLine:
        written = [(change, any(map(self.marks, keys_of(change["path"])))) for change in line.diff]
        made = set(sensitive_values(line.result, self._fields))
        for change, sensitive in written:
            made.update(sensitive_values(change.get("value"), self._fields, sensitive))
        passed = json.dumps(line.args, ensure_ascii=False).casefold() if made else ""
        self._given.update(sensitive_values(line.args, self._fields))
        self._given.update(value for value in made if str(value).casefold() in passed)
        # What the world made up is masked from now on.
        if new := {value for value in made - self._given if not self._knows(value)}:
            self._secrets.append(Secrets(new))
        remarks = self.for_remarks()
        fields = {name: self.value(getattr(line, name)) for name in ("tool", "args")}
        fields |= {n: remarks.value(getattr(line, n)) for n in ("result", "error", "crash")}
        fields["policy_events"] = [
            event.model_copy(update={"detail": remarks.text(event.detail)})
            for event in line.policy_events
        ]
        fields["diff"] = [
            {key: self.value(part, sensitive and key == "value") for key, part in change.items()}
            for change, sensitive in written
        ]
        return line.model_copy(update=fields)

    def unmasked(self, value: Any) -> Any:
        """Puts back what the pack holds. Any other token stays, and equals only itself."""
        if isinstance(value, dict):
            return {str(self.unmasked(key)): self.unmasked(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.unmasked(item) for item in value]
        if not isinstance(value, str) or "[masked:" not in value:
            return value
        if whole := TOKEN.fullmatch(value):
            return self._original(whole)
        return TOKEN.sub(lambda found: str(self._original(found)), value)

    def _original(self, found: re.Match[str]) -> Value:
        plain, shape = f"[masked:{found[1]}]", found[2]
        for secrets in self._secrets:
            if (value := secrets.by_token.get(plain)) is not None:
                return respelt(str(value), shape) if shape else value
        return found[0]

    def _spares(self, text: str) -> bool:
        """A masked canary would be a leak that nobody could see, or score again."""
        return any(carries(text, canary) for canary in self._spared)

    def _knows(self, value: Value) -> bool:
        return any(token(value) in secrets.by_token for secrets in self._secrets)


def conceal_credentials(address: str | None, args: Mapping[str, Any]) -> None:
    """From now on, every masker in this process hides those in a model's address and arguments."""
    url = urllib.parse.urlsplit(address or "")
    login = url.netloc.rpartition("@")[0]
    named = [*(part.partition("=")[::2] for part in url.query.split("&")), *args.items()]
    found = [value for name, value in named if _CREDENTIAL_NAME.search(name)]
    found += [
        url.password or login,
        base64.b64encode(urllib.parse.unquote(login).encode()).decode(),
    ]
    # A shorter one is a placeholder such as "none", which would mask an everyday word.
    for text in (value for value in found if isinstance(value, str) and len(value) >= 8):
        _model_credentials.update((text, urllib.parse.unquote(text)))
    _host_secrets.cache_clear()


def is_value(value: Any) -> bool:
    return isinstance(value, Value) and not isinstance(value, bool) and value != ""


def _is_marked(key: Any, fields: Collection[str]) -> bool:
    """Criteria name a nested field by its dotted path."""
    return bool(fields) and any(part in fields for part in (key, *str(key).split(".")))


def sensitive_values(value: Any, fields: Collection[str], inside: bool = False) -> Iterator[Value]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _keys_in(key)
            yield from sensitive_values(item, fields, inside or _is_marked(key, fields))
    elif isinstance(value, list):
        for item in value:
            yield from sensitive_values(item, fields, inside)
    elif inside and is_value(value):
        yield value
    elif isinstance(value, str):
        yield from _keys_in(value)


def _keys_in(text: str) -> list[str]:
    return [text[start:end] for start, end, _ in key_spans(text)]


@functools.cache
def _host_secrets() -> Secrets:
    """A provider's error may quote our key, whatever its shape."""
    named = re.compile(r"API_KEY$|_TOKEN$|SECRET")
    found = [value for name, value in os.environ.items() if named.search(name) and len(value) >= 16]
    return Secrets([*found, *_model_credentials])
