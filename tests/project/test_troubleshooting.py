"""Each message that docs/troubleshooting.md explains is one that the source can still print."""

import ast
import re

from tests.support.cli import REPO

VARIES = "…"


def templates(source):
    """Each string in the code but the docstrings, with `…` for what an f-string fills in."""
    nodes = list(ast.walk(ast.parse(source)))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    for node in nodes:
        if isinstance(node, ast.JoinedStr):
            yield "".join(part.value if is_text(part) else VARIES for part in node.values)
        elif is_text(node) and node not in docstrings:
            yield node.value


def is_text(node):
    return isinstance(node, ast.Constant) and isinstance(node.value, str)


def is_printed(message, known):
    """What varies at either end may be added by another piece of the code."""
    words = message.strip(f"{VARIES}:, ")
    return any(words in template for template in known)


def test_every_quoted_message_is_in_the_source():
    page = (REPO / "docs/troubleshooting.md").read_text("utf-8")
    messages = re.findall(r"^### `(.+)`$", page, re.M)
    assert len(messages) == page.count("\n### ") > 0
    files = [*REPO.glob("orchestrator/**/*.py"), *REPO.glob("scorers/**/*.py")]
    known = [template for file in files for template in templates(file.read_bytes())]
    assert not [message for message in messages if not is_printed(message, known)]


def test_a_reworded_message_is_noticed():
    known = list(templates('"""No pack here."""\nfail(f"{path}: has no " f"task {name}.")'))
    assert is_printed("…: has no task ….", known)
    assert not is_printed("…: has no such task ….", known)
    assert not is_printed("No pack here.", known)
