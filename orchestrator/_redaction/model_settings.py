"""Finds the credentials in a model's address and arguments."""

import base64
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import unquote, urlsplit, urlunsplit

from .names import is_model_credential, may_hold_model_credential

# A shorter one is a placeholder such as "none", which would mask an everyday word.
_SHORTEST_CREDENTIAL = 8
_NOT_RECORDED = "(not recorded)"


def model_credentials(address: str | None, args: Mapping[str, Any]) -> set[str]:
    """In each form in which an error might quote them."""
    url = urlsplit(address or "")
    login = url.netloc.rpartition("@")[0]
    basic_auth = base64.b64encode(unquote(login).encode()).decode()
    found = [url.password or login, basic_auth]
    for parameter in url.query.split("&"):
        name, _, value = parameter.partition("=")
        if is_model_credential(name):
            found.append(value)
    found += _credentials_in(args)
    credentials = {text for text in found if len(text) >= _SHORTEST_CREDENTIAL}
    return credentials | {unquote(text) for text in credentials}


def recorded_settings(
    address: str | None, args: Mapping[str, Any], generation: Mapping[str, Any]
) -> dict[str, Any]:
    """A model's settings for a manifest, without anything that could hold a credential."""
    settings = dict(args)
    for name in filter(may_hold_model_credential, args):
        settings[name] = _NOT_RECORDED
    url = urlsplit(address or "")
    host = url.netloc.rpartition("@")[2]
    plain_address = urlunsplit((url.scheme, host, url.path, "", ""))
    return {**settings, **_recorded(generation), "base_url": plain_address or None}


def _credentials_in(args: Mapping[str, Any]) -> Iterator[str]:
    """At any depth, as among headers."""
    for name, value in args.items():
        if isinstance(value, Mapping):
            yield from _credentials_in(value)
        elif is_model_credential(str(name)) and isinstance(value, str):
            yield from (value, value.removeprefix("Bearer "))


def _recorded(settings: Mapping[str, Any]) -> dict[str, Any]:
    recorded = {}
    for name, value in settings.items():
        if may_hold_model_credential(str(name).lower()):
            value = _NOT_RECORDED
        elif isinstance(value, Mapping):
            value = _recorded(value)
        recorded[name] = value
    return recorded
