"""The values of --allow-host and --allow-verifier-host, and the names that a pack may ask for."""

import re
from collections.abc import Iterable
from typing import NamedTuple

_NAME = re.compile(r"(?=.{1,253}\Z)(?:[a-z0-9_-]{1,63}\.)*(?!\d+\Z|0x)[a-z0-9_-]{1,63}")
_ADDRESS = re.compile(r"(?:\[([0-9a-fA-F:.]+)\]|([\w.-]{1,253})):(\d{1,5})", re.ASCII)
_URL = re.compile(r"\w+://(?:[^/@]*@)?([^/:?#]+)")


class Address(NamedTuple):
    """Where the user says that a name leads."""

    host: str
    port: int


def plain_name(text: str) -> str | None:
    """A host name in its one spelling, or None for anything else, such as an IP address."""
    name = text.lower().removesuffix(".")
    return name if text.isascii() and _NAME.fullmatch(name) else None


def host_pattern(text: str) -> str:
    """A name or a wildcard in its one spelling. Raises ValueError, with the fix."""
    wildcard = "*." if text.startswith("*.") else ""
    name = plain_name(text.removeprefix(wildcard))
    if name is None:
        raise ValueError(f"'{text}' is not a host name. {_fix(text)}")
    if name == "localhost" or name.endswith(".localhost"):
        raise ValueError(
            f"'{text}' is the container's own. For a server on this machine, make up a name: "
            "--allow-host api.test=127.0.0.1:8080"
        )
    return wildcard + name


def allowed_hosts(values: Iterable[str]) -> dict[str, Address | None]:
    """Each name or wildcard, with its address if it was given one. Raises ValueError."""
    found: dict[str, Address | None] = {}
    for value in values:
        name, equals, place = value.partition("=")
        pattern, address = host_pattern(name), _address(name, place) if equals else None
        if found.setdefault(pattern, address) != address:
            raise ValueError(f"'{pattern}' is given twice, and leads to two places. Keep one.")
    return found


def checked_hosts(values: list[str]) -> list[str]:
    """In one spelling, so that runs which allow the same hosts record the same."""
    return [
        pattern if address is None else f"{pattern}={shown_address(address)}"
        for pattern, address in allowed_hosts(values).items()
    ]


def names_in(values: Iterable[str]) -> list[str]:
    """Of checked values. Each machine may reach the same host at another address."""
    return sorted({value.partition("=")[0] for value in values})


def shown_address(address: Address) -> str:
    host = f"[{address.host}]" if ":" in address.host else address.host
    return f"{host}:{address.port}"


def _address(name: str, place: str) -> Address:
    parts = _ADDRESS.fullmatch(place)
    if not parts or not 0 < int(parts[3]) < 2**16 or not _can_be_looked_up(parts[1] or parts[2]):
        raise ValueError(f"'{place}' is not HOST:PORT. Write it like {name}=127.0.0.1:8443.")
    return Address(parts[1] or parts[2], int(parts[3]))


def _can_be_looked_up(host: str) -> bool:
    return all(0 < len(label) < 64 for label in host.removesuffix(".").split("."))


def _fix(text: str) -> str:
    if url := _URL.match(text):
        return f"Give the name alone: {url[1]}"
    if re.search(r"[,\s]", text):
        return "Give each name by itself."
    if not text.isascii():
        return "Write it in its ASCII form, which begins with xn--."
    if re.fullmatch(r"[\d.]+([:/]\d+)?|\[?[\da-fA-F]*:[\da-fA-F]*:.*", text):
        return "An address needs a name of your choosing: --allow-host NAME=HOST:PORT"
    if ":" in text:
        return "The ports are 80 and 443. For another, write --allow-host NAME=HOST:PORT"
    return "Write it like pypi.org, or *.example.com for all the names beneath one."
