"""What a world may import."""

import ast
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from orchestrator._errors import InputError
from orchestrator._world import typing_stand_in

from .code import require_utf8
from .folder import files_of


def check_world_imports(world: Path, *, has_dependencies: bool = False) -> None:
    """The host can import more than a container can. Say so now, not once an episode."""
    require_utf8(world)
    for file in (file for file in files_of(world) if file.suffix == ".py"):
        try:
            tree = ast.parse(file.read_bytes())
        except (SyntaxError, ValueError) as error:
            line = getattr(error, "lineno", None) or 1
            raise InputError(f"{file}, line {line}: {error.args[0]}. Fix the code there.") from None
        reach = len(file.relative_to(world).parts)
        for node in _imports(tree):
            for name in _outside_names(node, reach):
                if has_dependencies and not name.startswith("."):
                    continue  # Only its import can tell.
                if name == "typing_extensions":
                    _check_typing_names(file, tree, node)
                elif (
                    name != "orchestrator.world"
                    and name.split(".")[0] not in sys.stdlib_module_names
                ):
                    raise InputError(
                        f"{file}, line {node.lineno}: '{name}' will not be in the container. A "
                        "world imports only the standard library, orchestrator.world and, if it "
                        "is a folder, its own modules (from . import name). Name anything else in "
                        "the pack's `dependencies`."
                    )


def _check_typing_names(file: Path, tree: ast.AST, node: ast.Import | ast.ImportFrom) -> None:
    """A container has only a stand-in for `typing_extensions`."""
    used = {alias.name for alias in node.names}
    if isinstance(node, ast.Import):
        modules = {a.asname or a.name for a in node.names if a.name == "typing_extensions"}
        attributes = (one for one in ast.walk(tree) if isinstance(one, ast.Attribute))
        used = {one.attr for one in attributes if ast.unparse(one.value) in modules}
    if absent := used - {*typing_stand_in.__all__, "*"}:
        raise InputError(
            f"{file}, line {node.lineno}: typing_extensions.{min(absent)} will not be in the "
            f"container. Use only these of it: {', '.join(typing_stand_in.__all__)}."
        )


def _outside_names(node: ast.Import | ast.ImportFrom, reach: int) -> list[str]:
    """The modules named, but for the world's own, which lie at most `reach` folders up."""
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if 0 < node.level <= reach:
        return []
    return ["." * node.level + (node.module or "")]


def _imports(node: ast.AST) -> Iterator[ast.Import | ast.ImportFrom]:
    if isinstance(node, ast.Import | ast.ImportFrom):
        yield node
        return
    children: Iterable[ast.AST] = ast.iter_child_nodes(node)
    if isinstance(node, ast.If) and ast.unparse(node.test).split(".")[-1] == "TYPE_CHECKING":
        children = node.orelse
    for child in children:
        yield from _imports(child)
