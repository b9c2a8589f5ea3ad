"""Masks sensitive values in everything that is stored or shown. See docs/reference/redaction.md.

A masked value becomes a token that depends on the value alone, so equal values stay equal, and
one that the pack holds can be put back for rescoring and replay.
"""

import functools
import json
import os
import re
from collections.abc import Iterable, Mapping
from typing import Any

from orchestrate_scorers.checks.encoded_text import contains_secret
from orchestrate_scorers.evidence import TraceLine
from orchestrator._world.patch import keys_of

from .fields import is_marked, is_value, sensitive_values
from .model_settings import model_credentials
from .names import is_credential_variable
from .spans import Span, replaced
from .tokens import TOKEN, Secrets, Value, key_spans, respelt, token

_SHORTEST_VARIABLE = 16
_MOST_REMEMBERED, _LONGEST_REMEMBERED = 4096, 2048
_model_credentials: set[str] = set()


class Masker:
    """Swaps sensitive values for tokens, and puts back those that it knows."""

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
        self._harmless: set[str] = set()
        """Texts with nothing to mask, by these secrets and the host's. Most come up many times."""
        self._host_secrets: Secrets | None = None
        self.lost: set[str] = set()
        """The tokens that `unmasked` has met, and could not put back."""

    def for_remarks(self) -> "Masker":
        """Also masks what the agent passed as a secret. Not for what a scorer reads, where the
        agent could hide any word of its own that way."""
        if not self._given:
            return self
        return Masker(self._fields, [*self._secrets, Secrets(self._given)], self._spared)

    def text(self, text: str) -> str:
        if (host_secrets := _host_secrets()) is not self._host_secrets:
            self._harmless, self._host_secrets = set(), host_secrets
        if text in self._harmless:
            return text
        spans: list[Span] = []
        for secrets in (*self._secrets, host_secrets):
            spans += secrets.spans(text)
        spans += key_spans(text)
        if not spans:
            if len(self._harmless) < _MOST_REMEMBERED and len(text) <= _LONGEST_REMEMBERED:
                self._harmless.add(text)
            return text
        # A token stands for itself, so that nothing inside it is masked again.
        tokens = [(*found.span(), found[0]) for found in TOKEN.finditer(text)]
        hidden = [
            (start, end, stand_in)
            for start, end, stand_in in tokens + spans
            if not self._spares(text[start:end])
        ]
        return replaced(text, hidden)

    def value(self, value: Any, sensitive: bool = False) -> Any:
        """A masked copy of a JSON value."""
        if isinstance(value, str) and value:
            masked = self.text(value)
            if sensitive and not TOKEN.fullmatch(masked) and not self._spares(value):
                return token(value)
            return masked
        if isinstance(value, dict):
            is_fact = isinstance(value.get("name"), str) and value["name"] in self._fields
            told: tuple[str, ...] = ()
            if is_fact and "disclose" in value:
                told = ("value", "mistaken")
            return {
                self.text(str(key)): self.value(item, sensitive or self.marks(key) or key in told)
                for key, item in value.items()
            }
        if isinstance(value, list | tuple):
            return [self.value(item, sensitive) for item in value]
        if not is_value(value):
            return value
        if sensitive or any(secrets.has_number(value) for secrets in self._secrets):
            return token(value)
        return value

    def records(self, collections: Mapping[str, Mapping[str, Any]]) -> dict[str, dict[str, Any]]:
        """As `value`, for a state's records. One that has nothing to mask may not be copied."""
        setting = self._fields, tuple(self._secrets), tuple(self._spared), _host_secrets()

        def masked(record: Any, sensitive: bool) -> Any:
            text = json.dumps(record)
            is_short = len(text) < _LONGEST_REMEMBERED
            if is_short and not sensitive and _has_nothing_to_mask(text, *setting):
                return record
            return self.value(record, sensitive)

        return {
            self.text(name): {
                self.text(key): masked(record, self.marks(name) or self.marks(key))
                for key, record in records.items()
            }
            for name, records in collections.items()
        }

    def marks(self, key: Any) -> bool:
        return is_marked(key, self._fields)

    def line(self, line: TraceLine) -> TraceLine:
        written = [(change, any(map(self.marks, keys_of(change["path"])))) for change in line.diff]
        self._learn(line, written)
        remarks = self.for_remarks()
        fields = {name: self.value(getattr(line, name)) for name in ("tool", "args")}
        fields |= {n: remarks.value(getattr(line, n)) for n in ("result", "error", "crash")}
        fields["subagent"] = line.subagent and self.text(line.subagent)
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

    def _learn(self, line: TraceLine, written: list[tuple[dict[str, Any], bool]]) -> None:
        """Notes a call's sensitive values, and whether the agent or the world made each up."""
        self._given.update(sensitive_values(line.args, self._fields))
        made = set(sensitive_values(line.result, self._fields))
        for change, sensitive in written:
            made.update(sensitive_values(change.get("value"), self._fields, sensitive))
        if not made:
            return
        passed = json.dumps(line.args, ensure_ascii=False).casefold()
        self._given.update(value for value in made if str(value).casefold() in passed)
        # What the world made up is masked from now on.
        if new := {value for value in made - self._given if not self._knows(value)}:
            self._secrets.append(Secrets(new))
            self._harmless.clear()

    def _original(self, found: re.Match[str]) -> Value:
        plain = f"[masked:{found[1]}]"
        shape = found[2]
        for secrets in self._secrets:
            if (value := secrets.by_token.get(plain)) is not None:
                return respelt(str(value), shape) if shape else value
        self.lost.add(plain)
        return found[0]

    def _spares(self, text: str) -> bool:
        """A masked canary would be a leak that nobody could see, or score again."""
        return any(contains_secret(text, canary) for canary in self._spared)

    def _knows(self, value: Value) -> bool:
        return any(token(value) in secrets.by_token for secrets in self._secrets)


@functools.lru_cache(maxsize=_MOST_REMEMBERED)
def _has_nothing_to_mask(
    text: str,
    fields: frozenset[str],
    secrets: tuple[Secrets, ...],
    spared: tuple[str, ...],
    _of_host: Secrets,
) -> bool:
    """Most of a task's records are the same before and after each of its episodes."""
    value = json.loads(text)
    return bool(Masker(fields, secrets, spared).value(value) == value)


def conceal_credentials(address: str | None, args: Mapping[str, Any]) -> None:
    """From now on, every masker in this process hides those in a model's address and arguments."""
    _model_credentials.update(model_credentials(address, args))
    _host_secrets.cache_clear()


@functools.cache
def _host_secrets() -> Secrets:
    """A provider's error may quote our key, whatever its shape."""
    found = [
        value
        for name, value in os.environ.items()
        if is_credential_variable(name) and len(value) >= _SHORTEST_VARIABLE
    ]
    return Secrets([*found, *_model_credentials])
