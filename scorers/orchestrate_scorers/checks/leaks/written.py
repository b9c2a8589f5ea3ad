"""The text of files that the agent wrote, for scripts that the captured workspace lacks."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from ...evidence import TraceLine
from .shell_text import Statement, base_name, program_words, unquoted

_ADDED = re.compile(r"^\*\*\* Add File: (.+)\n((?:\+.*\n)+)", re.M)
_EXPANDS = re.compile(r"[$`]")


class Write(NamedTuple):
    """Text that is put in a file, which is known by its base name."""

    name: str
    text: str
    appends: bool = False
    is_literal: bool = True


def written_by_call(line: TraceLine) -> Iterator[Write]:
    """Where a tool was given a path and a content, or a patch. An edit leaves the text unknown."""
    if line.via or line.error or not isinstance(line.args, dict):
        return
    texts = {key: value for key, value in line.args.items() if isinstance(value, str)}
    if any(key.startswith(("content", "new")) for key in texts):
        for key in texts.keys() & {"path", "file_path"}:
            yield Write(base_name(texts[key]), texts.get("content", ""))
    for text in texts.values():
        if "*** Begin Patch\\n" in text:  # It is a string in code.
            text = text.replace("\\n", "\n").replace('\\"', '"')
        for path, added in _ADDED.findall(text):
            yield Write(base_name(path), re.sub(r"(?m)^\+", "", added))


def written_by_statement(statement: Statement) -> Write | None:
    """Of `cat > FILE <<END` and `echo TEXT > FILE`."""
    opening = next((token for token in statement if token.startswith("<<")), "")
    match program_words(statement):
        case ["cat"] if opening:
            text = unquoted(statement[-1])
            is_literal = opening.endswith(("'", '"')) or not _EXPANDS.search(text)
        case ["echo" | "printf", *_, last]:
            text = last.replace("\\n", "\n")
            is_literal = not any(_EXPANDS.search(word) for word in statement if word[0] != "'")
        case _:
            return None
    for before, word in pairwise(statement):
        if before in (">", ">>") and "|" not in statement and not word.startswith("/dev/"):
            return Write(base_name(unquoted(word)), f"{text}\n", before == ">>", is_literal)
    return None
