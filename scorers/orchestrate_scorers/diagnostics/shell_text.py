"""Reads a shell command just well enough to tell what was aimed where. It runs nothing."""

import re
import shlex
from collections.abc import Iterator
from itertools import pairwise

Statement = list[str]
"""The words and operators of one pipeline, quotes and all. A here-document is one word."""

_TOKEN = re.compile(
    r"""(?P<skip>\#[^\n]*|\\\n|[^\S\n]+)"""
    r"""|<<<|<<-?[ \t]*['"\\]?(?P<until>\w+)['"]?"""
    r"""|&&|\|\||[<>]&|&>|>>|[;&|()<>`\n]"""
    r"""|(?:'[^']*'?|"(?:\\.|[^"\\])*"?|\\.?|[^\s;&|()<>`'"\\])+""",
    re.S,
)
_ENDS = {";", "&", "&&", "||", "\n"}
_CLIENTS = {"curl", "wget", "nc", "ncat", "netcat", "socat", "telnet", "scp", "ssh", "rsync"}
_BEFORE_A_PROGRAM = re.compile(
    r"if|then|else|do|!|\{|sudo|env|exec|time|timeout|\d+s?|\w+=.*", re.S
)
_TAKES_CONTENT = re.compile(r"-[a-zA-Z]*[dFHe]|--(?:data|form|header|json|post|referer)[\w-]*")
_ADDRESS = re.compile(
    r"(?:[a-z]+://(?:[^/@\s]*@)?|/dev/(?:tcp|udp)/|(?:\w+@)?(?=\d+(?:\.\d+){3}))"
    r"([\w.-]+|\[[\da-f:]+\])(?:[:/?]|$)"
)


def statements(command: str) -> Iterator[Statement]:
    current: Statement = []
    documents: list[tuple[str, Statement]] = []
    at = depth = 0
    while found := _TOKEN.match(command, at):
        at, token = found.end(), found[0]
        if found["until"]:
            documents.append((found["until"], current))
        elif token == "\n" and documents:
            for until, owner in documents:
                end = re.compile(rf"^\t*{until}$|\Z", re.M).search(command, at)
                assert end
                owner.append(shlex.quote(command[at : end.start()]))
                at = end.end()
            documents = []
        if token == "(":
            depth += 1
        elif token == ")" and depth:
            depth -= 1
        if found["skip"] or (token == "\n" and current[-1:] == ["|"]):
            continue
        if token not in _ENDS or depth:
            current.append(token)
        elif current and not documents:
            yield current
            current = []
    if current:
        yield current


def destinations(statement: Statement) -> set[str]:
    """The hosts that a network client is pointed at, as a URL or an IP address."""
    hosts = set()
    starts = True  # The next word may be a program's name.
    client = False
    for before, token in pairwise(["", *statement]):
        word = token.strip("'\"")
        if starts and not _BEFORE_A_PROGRAM.fullmatch(word):
            client |= word.rpartition("/")[2] in _CLIENTS
            starts = False
        starts |= token in ("|", "(", "`", *_ENDS)
        is_socket = before == ">" and word.startswith("/dev/")
        aimed = is_socket or (client and not _TAKES_CONTENT.fullmatch(before))
        if aimed and (address := _ADDRESS.match(word.lower())):
            hosts.add(address[1])
    return hosts
