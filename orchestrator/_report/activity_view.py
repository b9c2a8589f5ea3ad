"""What really ran, in the terminal."""

import json

from rich.console import Console

from orchestrate_scorers.activity import Activity
from orchestrator._episode.results import Result

from .activity_tree import Node, Tree, cap_notice
from .notices import NOT_WATCHED
from .text import clipped, say

_MOST_ROWS, _MOST_CHARACTERS = 20, 200


def print_record(out: Console, result: Result, activity: list[Activity] | None) -> None:
    """What a reader must know of an episode's record before reading it."""
    if result.activity_status == "not_watched":
        say(out, NOT_WATCHED, "yellow")
    if capped := cap_notice(activity or ()):
        say(out, _one_line(capped), "yellow")
    if count := result.unasked_activity:
        say(
            out,
            f"Programs and connections that no model request accounts for: {count:,}.",
            "yellow",
        )
    if removed := result.removed_from_requests:
        say(out, f"Removed from requests: {_one_line(', '.join(removed))}", "yellow")


def print_tree(out: Console, tree: Tree, *, full: bool) -> None:
    rows, most = _MOST_ROWS, _MOST_CHARACTERS
    if full:
        rows = most = 10**9
    say(out, f"    ran: {tree.totals}", "dim")
    shown = tree.excerpt(rows)
    for node in shown:
        _print_node(out, node, most)
    if left_out := len(tree.nodes) - len(shown):
        say(out, f"      … {left_out:,} more, which --full shows", "dim")


def _print_node(out: Console, node: Node, most: int) -> None:
    indent = "  " * (node.depth + 3)
    # Our marks come first, where no argument can pose as one.
    marks = [
        "NOT ASKED FOR" if node.unasked else "",
        f"{node.times:,}x" if node.times > 1 else "",
        "(in part)" if node.event.cut else "",
        "$" if node.event.kind == "exec" else "->",
    ]
    line = " ".join([*filter(None, marks), _one_line(node.text(most))])
    say(out, indent + line, "yellow" if node.unasked else "")
    if node.event.sent is not None:
        sent = clipped(json.dumps(node.event.sent, ensure_ascii=False), 3 * most)
        say(out, f"{indent}   sent {sent}", "dim")


def _one_line(words: str) -> str:
    return words.replace("\n", "\\n").replace("\u2028", "\\u2028").replace("\u2029", "\\u2029")
