"""The rules of a .dockerignore. The client's own reading ignores case, which Docker's does not."""

import posixpath
import re
from pathlib import Path

from orchestrator._errors import InputError
from orchestrator._files import read_text

_TOKEN = re.compile(r"\*\*/?|\[\^?(?:\\.|[^\]\\])+\]|\\.|.")
_PLAIN_IN_A_SET = re.compile(r"\\.|[\[&~|]|(?<=-)-")
"""Python warns of these, as it may give them a meaning that Docker does not."""


class IgnoreRules:
    """The last rule that matches a path, or a folder above it, decides."""

    def __init__(self, file: Path) -> None:
        self.text = read_text(file) if file.is_file() else ""
        self._rules: list[tuple[re.Pattern[str], bool]] = []
        for number, line in enumerate(self.text.split("\n"), 1):
            if line.startswith("#") or not (line := line.strip()):
                continue
            pattern = posixpath.normpath(line.removeprefix("!").strip()).lstrip("/")
            try:
                self._rules.append((_compiled(pattern), not line.startswith("!")))
            except re.error:
                raise InputError(
                    f"{file}, line {number}: '{line}' is no pattern. Write a bracket as \\[."
                ) from None
        self.has_exceptions = not all(ignores for _, ignores in self._rules)

    def ignores(self, path: str) -> bool:
        return next((ignores for rule, ignores in reversed(self._rules) if rule.match(path)), False)


def _compiled(pattern: str) -> re.Pattern[str]:
    tokens = _TOKEN.findall(pattern)
    parts = []
    for index, token in enumerate(tokens):
        if token.startswith("**"):
            is_last = index == len(tokens) - 1
            is_suffix = index == 0 and token == "**" and not re.search(r"[*?\[\\]", pattern[2:])
            parts.append(".*" if is_last or is_suffix else "(.*/)?")
        elif token.startswith("["):
            parts.append("[" + _PLAIN_IN_A_SET.sub(lambda found: "\\" + found[0][-1], token[1:]))
        else:
            parts.append({"*": "[^/]*", "?": "[^/]"}.get(token) or re.escape(token[-1]))
    if "[" in tokens:
        raise re.error("unclosed bracket")
    return re.compile("".join(parts) + r"(/|\Z)", re.S)
