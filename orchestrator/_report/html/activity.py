"""What really ran, in the form and the size that a page shows."""

import json
from collections.abc import Mapping

from orchestrator._report.activity_tree import Node, Tree
from orchestrator._report.text import clipped

from .states import Row

_MOST_BYTES = 40_000
_SIZES = ((200, 1_000), (200, 300), (60, 200), (20, 200), (6, 150), (2, 80))
"""Rows for a step and characters for a text. The first that fits is used."""


def tree_rows(trees: Mapping[int | None, Tree]) -> dict[int | None, Row]:
    """By step."""
    for rows, characters in _SIZES:
        shown = {step: _tree(tree, rows, characters) for step, tree in trees.items()}
        if len(json.dumps(list(shown.values()))) <= _MOST_BYTES:
            break
    return shown


def _tree(tree: Tree, rows: int, characters: int) -> Row:
    nodes = tree.excerpt(rows)
    return {
        "totals": tree.totals,
        "unasked": tree.unasked,
        "rows": [_node(node, characters) for node in nodes],
        "left_out": len(tree.nodes) - len(nodes),
    }


def _node(node: Node, characters: int) -> Row:
    event = node.event
    row = {
        "text": node.text(characters),
        "connects": event.kind == "connect",
        "depth": node.depth,
        "repeats": node.times - 1,
        "own": not event.asked,
        "unasked": node.unasked,
        "cut": event.cut,
    }
    row = {name: value for name, value in row.items() if value}
    if event.sent is not None:
        row["sent"] = clipped(event.sent, 4 * characters)
    return row
