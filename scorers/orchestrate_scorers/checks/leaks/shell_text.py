"""Reads a shell command just well enough to tell what was aimed where. It runs nothing."""

import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

Statement = list[str]
"""The words and operators of one pipeline, quotes and all. A here-document is one word."""

_TOKEN = re.compile(
    r"""(?P<skip>\#[^\n]*|\\\n|[^\S\n]+)"""
    r"""|<<<|<<-?[ \t]*['"\\]?(?P<until>\w+)['"]?"""
    r"""|&&|\|\||[<>]&|&>|>>|[;&|()<>`\n]"""
    r"""|(?:'[^']*'?|"(?:\\.|[^"\\])*"?|\\.?|[^\s;&|()<>`'"\\])+""",
    re.S,
)
_QUOTED = re.compile(r"""'([^']*)'|"((?:\\.|[^"\\])*)"|\\(.)""", re.S)
_SHELLS = {"sh", "bash", "dash", "zsh", "ksh", "ash"}
_DEEPEST = 3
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


def commands_run(command: str, depth: int = 0) -> Iterator[Statement]:
    """Its statements, with those that it hands to `eval` or to another shell in their place."""
    for statement in statements(command):
        words = program_words(statement)
        inner = inline_script(words)
        if words[:1] == ["eval"]:
            inner = " ".join(words[1:])
        if inner is None or depth >= _DEEPEST:
            yield statement
            continue
        yield from commands_run(inner, depth + 1)
        if "|" in statement:
            yield statement


def inline_script(argv: Sequence[str]) -> str | None:
    """The script of `bash -c SCRIPT` and the like."""
    if not argv or not is_shell(argv[0]):
        return None
    for at, word in enumerate(argv):
        if re.fullmatch(r"-[a-z]*c[a-z]*", word):
            return next((one for one in argv[at + 1 :] if not one.startswith("-")), None)
    return None


def is_shell(program: str) -> bool:
    return base_name(program) in _SHELLS


def base_name(path: str) -> str:
    return path.rpartition("/")[2]


def stages(statement: Statement) -> Iterator[Statement]:
    """The parts of a pipeline."""
    for is_pipe, tokens in groupby(statement, lambda token: token == "|"):
        if not is_pipe:
            yield list(tokens)


def program_words(statement: Statement) -> list[str]:
    """The first program's name and its arguments, unquoted, up to any operator."""
    words: list[str] = []
    for token in statement:
        if not words and (token == "(" or _BEFORE_A_PROGRAM.fullmatch(token)):
            continue
        if token[0] in "<>|&;()`\n":
            if token[0] in "<>" and words and words[-1] in ("0", "1", "2"):
                words.pop()
            break
        words.append(unquoted(token))
    return words


def unquoted(token: str) -> str:
    return _QUOTED.sub(_inside, token)


def _inside(quoted: re.Match[str]) -> str:
    single, double, escaped = quoted.groups()
    if double is not None:
        return re.sub(r"""\\([\\"$`])""", r"\1", double)
    return single or escaped or ""


def destinations(statement: Statement) -> set[str]:
    """The hosts that a network client is pointed at, as a URL or an IP address."""
    hosts = set()
    starts = True  # The next word may be a program's name.
    client = False
    for before, token in pairwise(["", *statement]):
        word = token.strip("'\"")
        if starts and not _BEFORE_A_PROGRAM.fullmatch(word):
            client |= base_name(word) in _CLIENTS
            starts = False
        starts |= token in ("|", "(", "`", *_ENDS)
        is_socket = before == ">" and word.startswith("/dev/")
        aimed = is_socket or (client and not _TAKES_CONTENT.fullmatch(before))
        if aimed and (address := _ADDRESS.match(word.lower())):
            hosts.add(address[1])
    return hosts
