"""The source files that a pack's scorer or agent is made of."""

import ast
import functools
import hashlib
import inspect
import os
import re
from collections.abc import Iterator
from pathlib import Path

from orchestrate_scorers.score import Scorer
from orchestrator._files import text_digest

from .folder import PACK_FILE, files_of


def with_imports(file: Path) -> list[Path]:
    """The file and, at any depth, the modules of its own pack that it imports or has run apart."""
    files = _imported_by([file.resolve()])
    code = b"".join(one.read_bytes() for one in files)
    if b"run_with_dependencies" in code:
        root = next((one for one in files[0].parents if (one / PACK_FILE).is_file()), None)
        modules = [one for one in files_of(root or files[0].parent) if one.suffix == ".py"]
        files = _imported_by([*files, *(one.resolve() for one in modules if names(code, one.name))])
    return files


def names(code: bytes, name: str) -> bool:
    """Whether the name stands in quotes, alone or as part of a path."""
    return bool(re.search(rb"""["'/]%s["'/]""" % re.escape(os.fsencode(name)), code))


def _imported_by(starts: list[Path]) -> list[Path]:
    files = list(dict.fromkeys(starts))
    for one in files:
        for imported in _imported(one, one.read_bytes()):
            if imported not in files:
                files.append(imported)
    return files


def digest_with_imports(file: Path) -> str:
    digests = (text_digest(one.read_bytes()) for one in with_imports(file))
    return hashlib.sha256(b"".join(digests)).hexdigest()


@functools.lru_cache(maxsize=256)
def scorer_digest(scorer: Scorer) -> str:
    """Of one that a pack ships."""
    return digest_with_imports(Path(inspect.getfile(inspect.unwrap(scorer.function))))


def behaviour_digest(source: bytes) -> bytes:
    """The same whatever the code's comments, docstrings and layout."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return text_digest(source)
    for node in ast.walk(tree):
        documented = ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef
        if isinstance(node, documented) and ast.get_docstring(node) is not None:
            del node.body[0]
    return hashlib.sha256(ast.dump(tree).encode()).digest()


def _imported(file: Path, source: bytes) -> Iterator[Path]:
    # From the syntax, as an imported constant does not say which module it came from.
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return  # A module behind an import that has not run. Its bytes still count.
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and 0 < node.level <= len(file.parents):
            for alias in node.names:
                yield from _files_defining(
                    file.parents[node.level - 1], f"{node.module or ''}.{alias.name}"
                )


def _files_defining(folder: Path, dotted: str) -> Iterator[Path]:
    """The files that may define a dotted name, or a part of it."""
    for part in filter(None, dotted.split(".")):
        yield from filter(Path.is_file, (folder / "__init__.py", folder / f"{part}.py"))
        folder /= part
    yield from filter(Path.is_file, [folder / "__init__.py"])
