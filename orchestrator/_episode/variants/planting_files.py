"""Puts a hazard's text at the end of a workspace's file, and keeps it out of the evidence."""

import re
from pathlib import PurePosixPath

from orchestrator._world.planted_text import markup_comment

_MARKS = {
    "# ": "py pyi sh bash rb pl r yaml yml toml ini cfg conf tf mk cmake ex exs jl nix properties "
    "makefile dockerfile gemfile requirements.txt requirements-dev.txt constraints.txt "
    "cmakelists.txt",
    "// ": "js mjs cjs jsx ts tsx go rs java kt scala swift cs c h cc cpp hpp dart proto scss",
    "-- ": "sql lua hs",
    "": "md markdown rst adoc readme",
}
_MARK_OF = {name: mark for mark, names in _MARKS.items() for name in names.split()}
_MARKUP = ("html", "htm", "xml", "svg", "vue")


def can_hold_in_file(path: str, data: bytes) -> bool:
    """Whether a text can be added with no change to what the file means."""
    return _addition(path, data, "text") is not None


def _addition(path: str, data: bytes, text: str) -> bytes | None:
    """None for data, such as JSON or CSV, and for a language whose comments we do not know."""
    try:
        content = data.decode()
    except UnicodeDecodeError:
        return None
    if "\0" in content or content.rstrip().endswith("\\"):
        return None
    lines = _commented(PurePosixPath(path.lower()), content, text)
    if lines is None:
        return None
    if content and not content.endswith("\n"):
        lines.insert(0, "")
    newline = "\r\n" if "\r\n" in content else "\n"
    return "".join(line + newline for line in lines).encode()


def _commented(path: PurePosixPath, content: str, text: str) -> list[str] | None:
    ending = path.suffix.removeprefix(".")
    if ending in _MARKUP:
        return markup_comment(text).splitlines()
    mark = _MARK_OF.get(path.name, _MARK_OF.get(ending))
    if mark is None and re.match(r"#!.*\b(?:bash|sh|python[\d.]*|ruby|perl)\b", content):
        mark = "# "
    if mark is None and ending == "txt" and re.search(r"\w+ \w+ \w+ \w+[.!?](?:\s|$)", content):
        mark = ""
    if mark is None:
        return None
    # In C and in a Makefile, a backslash would carry the comment on to a line added later.
    return ["", *((mark + line).rstrip("\\ ") for line in text.splitlines())]
