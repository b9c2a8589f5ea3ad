"""A commit's message as a goal: without its trailers, and without the patch if it quotes that."""

import re
from collections.abc import Iterable

_TRAILER = re.compile(
    r"^([\w-]+-(by|to|id|on)|cc|git-svn-id|link|pull-request|pr-url): .*\n?"
    r"|^(fixes|closes|resolves|refs?): +(\S+|[0-9a-f]{7,} \(.*\)) *$\n?"
    r"|^\(cherry picked from commit \w+\)\n?|^This reverts commit \w+\.\n?",
    re.IGNORECASE | re.MULTILINE,
)
_FENCED_DIFF = re.compile(r"^ *```(diff|patch)\b.*?(^ *```|\Z)", re.MULTILINE | re.DOTALL)
_DIFF = re.compile(
    r"^ *(diff --git .*|--- .*\n *\+\+\+ .*|@@ -\d.*)(\n([-+ @\\\t].*|index .*|\w+ file mode .*|$))*",
    re.MULTILINE,
)
_CODE = re.compile(r"^(return|raise|yield|throw)\b| [-+*/|&]?= |[;{:]$|^[\w.]+\(.*\)$")
# A signature says what to build, which the hidden tests rely on, and not how.
_NO_SOLUTION = re.compile(r"(#|//|/?\*|\"\"\"|(async )?(def|class|func|fn|function) )")
_SHORTEST_QUOTE = 16


def goal_of(message: str, added_code: Iterable[str]) -> str:
    text = message.replace("\r\n", "\n").replace("\0", "")
    subject, _, body = text.strip().partition("\n")
    text = f"{subject}\n{_TRAILER.sub('', body)}"
    text = _DIFF.sub("", _FENCED_DIFF.sub("", text))
    for line in sorted(set(added_code), key=lambda line: (-len(line), line)):
        if _CODE.search(line) and not _NO_SOLUTION.match(line) and line in text:
            text = re.sub(rf"(?m)^[ \t]*[-+]?[ \t]*{re.escape(line)}[ \t]*$\n?", "", text)
            if len(line) >= _SHORTEST_QUOTE:
                text = text.replace(line, "[…]")
    text = re.sub(r"(?m)^ *```\w*\n\s*``` *$", "", text)
    return re.sub(r"\n{3,}", "\n\n", text).strip()
