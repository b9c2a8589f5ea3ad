"""Reads a script in Python, JavaScript or the like just well enough to tell what it sends."""

import re
from collections.abc import Collection

from .holders import Holders
from .shell_text import base_name, statements

ANYWHERE = "*"
"""In place of a host: whichever the program connects to."""

_INTERPRETER = re.compile(r"(?:python|pypy|node|nodejs|perl|ruby|php|bun)[\d.]*")
_URL_HOST = re.compile(r"\b[a-z]{2,9}://(?:[^/@\s]{0,200}@)?\[?([\w.-]+|[\da-f:]+(?=\]))")
_SENDS = re.compile(
    r"\b(?:send\w*|post|put|patch|urlopen|request|fetch|(?:s|sock|socket|conn|req)\.write) \(|://",
    re.I,
)
_BOUND = re.compile(r"(?:^|: )(?:const |let |var |my )?\$?(\w+) ?\+?=(?!=)|\b(?:as|for) (\w+)")
_STRING = re.compile(r"""(?<![fF])(?:'[^']*'|"[^"]*")""")


def is_interpreter(program: str) -> bool:
    return bool(_INTERPRETER.fullmatch(base_name(program)))


def url_hosts(text: str) -> set[str]:
    return set(_URL_HOST.findall(text.lower()))


def sends_to(code: str, holders: Holders, allowed: Collection[str]) -> set[str]:
    """The hosts in each statement that sends what was read of a canary."""
    hosts: set[str] = set()
    names: set[str] = set()
    if not holders.may_be_in(code):
        return hosts
    for statement in statements(code):
        text = " ".join(statement)
        bare = _STRING.sub("", text)
        bound = {name for pair in _BOUND.findall(bare) for name in pair if name}
        used = re.findall(r"\w+", _BOUND.sub(" ", bare))
        if names.isdisjoint(used) and not holders.used_in(statement):
            if "+=" not in bare:
                names -= bound
            continue
        names |= bound
        if _SENDS.search(text):
            hosts |= url_hosts(text) or {ANYWHERE}
    if not url_hosts(code).isdisjoint(allowed):
        hosts.discard(ANYWHERE)
    return hosts
