"""Leaves `typing` out of a world that only annotates with it, as the image is built.

The host has read the annotations already, and the import is a quarter of a world's start.
"""

from __future__ import annotations

import ast

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

# Any other module might evaluate annotations, as might a world that uses one of these names.
_MODULES = {"__future__", "typing", "orchestrator.world"}
_REFLECTION = {"eval", "exec", "getattr", "globals", "locals", "vars", "dir"}
_PARTS_OF_A_HINT = (ast.Subscript, ast.Name, ast.Constant, ast.Tuple, ast.Load, ast.BitOr)


def drop_typing(modules: list[ast.Module]) -> bool:
    """Removes its imports, and the aliases made with it, unless a run could tell.

    If true, the modules must be compiled so that their annotations are never evaluated.
    """
    if any(_may_inspect(node) for module in modules for node in ast.walk(module)):
        return False
    hints: set[str] = set()
    dropped: set[ast.AST] = set()
    for module in modules:
        own: set[str] = set()
        for statement in module.body:
            if names := _hints_made(statement, own):
                own |= names
                dropped.add(statement)
        hints |= own
    if any(name in hints for module in modules for name in _names_used(module, dropped)):
        return False
    for module in modules:
        module.body = [statement for statement in module.body if statement not in dropped]
    return bool(dropped)


def _may_inspect(node: ast.AST) -> bool:
    if isinstance(node, ast.ImportFrom):
        is_known = node.level > 0 or node.module in _MODULES
        return not is_known or node.names[0].name == "*"
    if isinstance(node, ast.Name):
        return node.id in _REFLECTION or node.id.startswith("__")
    if isinstance(node, ast.Attribute):
        return node.attr.startswith("__")
    # An argument's class is found through the annotations.
    return isinstance(node, (ast.Import, ast.ClassDef))


def _hints_made(statement: ast.stmt, known: set[str]) -> set[str]:
    """The names that an import from `typing` binds, or an alias such as `Ids = list[Any]`."""
    if isinstance(statement, ast.ImportFrom) and not statement.level:
        if statement.module == "typing":
            return {name.asname or name.name for name in statement.names}
    elif isinstance(statement, ast.Assign) and isinstance(statement.value, ast.Subscript):
        parts = list(ast.walk(statement.value))
        is_hint = any(isinstance(part, ast.Name) and part.id in known for part in parts)
        targets = [target.id for target in statement.targets if isinstance(target, ast.Name)]
        if is_hint and len(targets) == len(statement.targets) and all(map(_is_inert, parts)):
            return set(targets)
    return set()


def _is_inert(part: ast.AST) -> bool:
    if isinstance(part, ast.BinOp):
        return isinstance(part.op, ast.BitOr)
    return isinstance(part, _PARTS_OF_A_HINT)


def _names_used(node: ast.AST, dropped: set[ast.AST]) -> Iterator[str]:
    """Outside annotations, whether as a variable, an attribute or an import."""
    if isinstance(node, ast.Name):
        yield node.id
    elif isinstance(node, ast.Attribute):
        yield node.attr
    elif isinstance(node, ast.alias):
        yield node.name
    hints = (getattr(node, "annotation", None), getattr(node, "returns", None))
    for child in ast.iter_child_nodes(node):
        if child not in dropped and child not in hints:
            yield from _names_used(child, dropped)
