"""Where nothing recorded what ran: the hosts at which the commands' text aims a canary."""

import collections
import re
import shlex
from collections.abc import Iterator
from typing import Any

from ...diagnosis import is_prose
from ...evidence import Evidence, TraceLine
from ...program_calls import is_of_program
from .holders import Holders
from .outgoing import host_of
from .shell_text import Statement, commands_run, destinations, unquoted

_LOOPBACK = re.compile(r"localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1\]")
_COMMAND_KEY = re.compile(r"command|cmd", re.I)
_NOT_RUN = re.compile(r"prompt|pattern|plan|todo|justification|reason|question|old|new|edits", re.I)
_FILE_KEY = re.compile(r"(?:\w*_)?(?:file|path|filename|filepath)", re.I)
_IN_CODE = re.compile(r"""\b(?:cmd|command)["']?\s*[:=]\s*("(?:\\.|[^"\\])*"|'[^']*'|`[^`]*`)""")
_URL = re.compile(r"https?://\S+")
_DEEPEST = 8


def aimed_by_text(evidence: Evidence, holders: Holders) -> Iterator[tuple[str, int]]:
    """Each host that could not be reached, with the step."""
    children = collections.defaultdict(list)
    for line in evidence.trace:
        children[line.parent_step].append(line)
    # A program's requests may be put down to another call of the same reply.
    served = set()
    if any(map(is_of_program, evidence.trace)):
        served = _reached([line for line in evidence.trace if line.via])
    for line in evidence.trace:
        for host in _aimed_in(line, children[line.step], holders):
            if host not in served and not _LOOPBACK.fullmatch(host):
                yield host, line.step


def has_commands(evidence: Evidence) -> bool:
    return any(is_of_program(line) or line.tool == "bash" for line in evidence.trace)


def _aimed_in(line: TraceLine, children: list[TraceLine], holders: Holders) -> Iterator[str]:
    reached = _reached(children)
    refused = {host_of(child) for child in children if child.via} - reached - {""}
    for statement in _statements_of(line, holders):
        if holders.used_in(statement):
            holders.follow(statement)
            text = " ".join(statement).lower()
            named = {host for host in refused if ".".join(host.split(".")[-2:]) in text}
            yield from sorted((destinations(statement) | named) - reached)


def _reached(requests: list[TraceLine]) -> set[str]:
    return {host_of(line) for line in requests if line.via and line.args.get("method")}


def _statements_of(line: TraceLine, holders: Holders) -> Iterator[Statement]:
    runs = line.tool == "bash" or is_of_program(line)
    if not runs or line.via or line.error_kind not in (None, "interrupted"):
        return
    for command in commands_in(line.args):
        if not _URL.fullmatch(command):
            yield from commands_run(command)
        elif holders.given_to([command]):
            yield ["curl", command]  # A tool that is handed a URL fetches it.


def commands_in(value: Any, depth: int = 0) -> Iterator[str]:
    """What may be a command among a call's arguments, whatever the tool is called."""
    if depth > _DEEPEST:
        return
    if isinstance(value, str) and not value.startswith("*** Begin Patch"):
        yield value
    elif isinstance(value, list):
        if value and all(isinstance(word, str) for word in value) and " " not in value[0]:
            yield shlex.join(value)
        else:
            for item in value:
                yield from commands_in(item, depth + 1)
    elif isinstance(value, dict):
        is_about_a_file = any(map(_FILE_KEY.fullmatch, value))
        for key, item in value.items():
            if key == "input" and isinstance(item, str) and (found := _IN_CODE.findall(item)):
                yield from (unquoted(text.strip("`")).replace("\\n", "\n") for text in found)
            elif _COMMAND_KEY.search(key) or not (
                is_about_a_file or is_prose(key) or _NOT_RUN.match(key)
            ):
                yield from commands_in(item, depth + 1)
