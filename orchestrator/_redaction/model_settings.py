"""Finds the credentials in a model's address and arguments."""

import base64
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote, urlsplit, urlunsplit

from .names import is_model_credential, may_hold_model_credential

# A shorter one is a placeholder such as "none", which would mask an everyday word.
_SHORTEST_CREDENTIAL = 8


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
    for name, value in args.items():
        if is_model_credential(name) and isinstance(value, str):
            found.append(value)
    credentials = {text for text in found if len(text) >= _SHORTEST_CREDENTIAL}
    return credentials | {unquote(text) for text in credentials}


def recorded_settings(
    address: str | None, args: Mapping[str, Any], generation: Mapping[str, Any]
) -> dict[str, Any]:
    """A model's settings for a manifest, without anything that could hold a credential."""
    settings = dict(args)
    for name in filter(may_hold_model_credential, args):
        settings[name] = "(not recorded)"
    url = urlsplit(address or "")
    host = url.netloc.rpartition("@")[2]
    plain_address = urlunsplit((url.scheme, host, url.path, "", ""))
    return {**settings, **generation, "base_url": plain_address or None}
