"""What a world may import."""

import ast
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from orchestrator._errors import InputError

from .code import require_utf8
from .folder import files_of


def check_world_imports(world: Path) -> None:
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
                if (
                    name != "orchestrator.world"
                    and name.split(".")[0] not in sys.stdlib_module_names
                ):
                    raise InputError(
                        f"{file}, line {node.lineno}: '{name}' will not be in the container. A "
                        "world imports only the standard library, orchestrator.world and, if it "
                        "is a folder, its own modules (from . import name)."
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
