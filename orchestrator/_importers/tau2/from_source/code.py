"""The modules that a domain imports: which to copy, and which a package must give."""

import ast
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from .checkout import Checkout
from .naming import Domain
from .python_files import parsed

_ALWAYS = ["tau2.environment.environment", "tau2.environment.toolkit", "tau2.utils.utils"]
_OF_TASKS = re.compile(r"(get|load|create|make)_tasks.*|tasks(_.*)?|.*_tasks")
_EMPTY = '"""Emptied by the import, since it loads model clients."""\n'
_STAND_IN = '''"""Emptied by the import: tasks stay out of the container."""


def __getattr__(name):
    if name.startswith("__"):
        raise AttributeError(name)
'''


class Code:
    """All that the domain's environment.py reaches by import statements."""

    def __init__(self, checkout: Checkout, domain: Domain, *, with_tasks: bool) -> None:
        self.files: dict[Path, Path] = {}
        """Each file to copy, by its place on the import path."""
        self.replaced = {Path("tau2/__init__.py"): _EMPTY}
        self.foreign: dict[str, Path] = {}
        """The top-level modules that are not in the checkout, each with a file that imports it."""
        self.optional: set[str] = set()
        """Those of them that are imported only in a `try`."""
        self._checkout, self._domain, self._with_tasks = checkout, domain, with_tasks
        for module in [*_ALWAYS, domain.module]:
            self._add(module, domain.code / "environment.py", is_optional=False)
        for place in self.files:
            self.replaced.pop(place, None)

    @property
    def own_files(self) -> list[Path]:
        """Those that are no part of τ²'s core."""
        return [file for place, file in self.files.items() if not _is_core(place)]

    def _add(self, module: str, importer: Path, is_optional: bool) -> None:
        parts = module.split(".")
        if parts[0] in sys.stdlib_module_names:
            return
        if parts[0] != "tau2" and (
            parts[0] in self._checkout.installed or not self._found(parts[:1])
        ):
            if not is_optional:
                self.optional.discard(parts[0])
            elif parts[0] not in self.foreign:
                self.optional.add(parts[0])
            self.foreign.setdefault(parts[0], importer)
            return
        holds_tasks = False
        for depth in range(2 if parts[0] == "tau2" else 1, len(parts) + 1):
            found = self._found(parts[:depth])
            if not found or found[1].is_dir():
                continue
            place, file = found
            holds_tasks = holds_tasks or self._is_kept_out(parts[:depth], importer)
            if holds_tasks:
                self.replaced[place] = _STAND_IN
            elif place not in self.files:
                self.files[place] = file
                for name, is_tried in _imports(parsed(file), place, self._with_tasks):
                    self._add(name, file, is_tried)

    def _is_kept_out(self, parts: list[str], importer: Path) -> bool:
        """A module of tasks, which the domain imports only to list them."""
        listers = [self._domain.code / name for name in ("environment.py", "__init__.py")]
        is_of_tasks = parts[:2] == ["tau2", "domains"] and _OF_TASKS.fullmatch(parts[-1])
        return not self._with_tasks and importer in listers and len(parts) > 3 and bool(is_of_tasks)

    def _found(self, parts: list[str]) -> tuple[Path, Path] | None:
        """A module's place and file. A package with no __init__.py is its folder."""
        package = self._checkout.package
        path = (
            package.joinpath(*parts[1:]) if parts[0] == "tau2" else package.parent.joinpath(*parts)
        )
        if (path / "__init__.py").is_file():
            return Path(*parts, "__init__.py"), path / "__init__.py"
        if path.with_suffix(".py").is_file():
            return Path(*parts).with_suffix(".py"), path.with_suffix(".py")
        return (Path(*parts), path) if path.is_dir() and any(path.rglob("*.py")) else None


def _is_core(place: Path) -> bool:
    return place.parts[0] == "tau2" and place.parts[1] != "domains"


def _imports(
    node: ast.AST, place: Path, with_tasks: bool, is_tried: bool = False
) -> Iterator[tuple[str, bool]]:
    """Each module that may be imported in an episode, and whether that is in a `try`."""
    if isinstance(node, ast.Import):
        yield from ((alias.name, is_tried) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        above = place.parts[: -node.level] if node.level else ()
        module = ".".join([*above, *filter(None, [node.module])])
        yield from ((f"{module}.{alias.name}", is_tried) for alias in node.names)
    elif isinstance(node, ast.If) and re.search("__main__|TYPE_CHECKING", ast.unparse(node.test)):
        for child in node.orelse:
            yield from _imports(child, place, with_tasks, is_tried)
    elif not isinstance(node, ast.FunctionDef) or _may_run(node, place, with_tasks):
        for part in ast.iter_child_nodes(node):
            yield from _imports(part, place, with_tasks, is_tried or _catches_import_error(node))


def _may_run(function: ast.FunctionDef, place: Path, with_tasks: bool) -> bool:
    if place.name == "environment.py" and _OF_TASKS.fullmatch(function.name):
        return with_tasks
    return not _is_core(place)


def _catches_import_error(node: ast.AST) -> bool:
    handlers = node.handlers if isinstance(node, ast.Try) else []
    caught = " ".join(ast.unparse(one.type) for one in handlers if one.type)
    return "ImportError" in caught or "ModuleNotFoundError" in caught
