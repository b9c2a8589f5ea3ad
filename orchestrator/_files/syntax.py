"""What the readers of YAML, JSON and TOML share."""

from typing import Any

Place = tuple[str | int, ...]
"""The keys and indexes that lead to a value."""

MAX_DEPTH = 64
TOO_DEEP = f"values are nested more than {MAX_DEPTH} deep. Flatten them."


class BadSyntax(Exception):
    """A problem at a line of some text, raised where the file's name is not known."""

    def __init__(self, line: int, problem: str) -> None:
        super().__init__(problem)
        self.line = line


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        children: list[Any] = []
        for node in level:
            if isinstance(node, dict):
                children += node.values()
            elif isinstance(node, list):
                children += node
        level = children
        if not level:
            return False
    return True
