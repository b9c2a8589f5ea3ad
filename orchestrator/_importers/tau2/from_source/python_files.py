"""Reads τ²'s Python without running it."""

import ast
from pathlib import Path

from orchestrator._errors import InputError


def parsed(file: Path) -> ast.Module:
    try:
        return ast.parse(file.read_bytes(), str(file))
    except SyntaxError as error:
        raise InputError(
            f"{file}, line {error.lineno}: {error.msg}. Correct it. A world may run on Python 3.11."
        ) from None
    except (OSError, ValueError) as error:
        raise InputError(f"{file}: cannot be read ({error}). Restore it.") from None


def texts_in(files: list[Path]) -> set[str]:
    """Every string that the code spells out, and each part of one that is a path."""
    texts = set()
    for node in (node for file in files for node in ast.walk(parsed(file))):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            texts.update(node.value.split("/"))
    return texts


def functions_in(files: list[Path]) -> set[str]:
    nodes = (node for file in files for node in ast.walk(parsed(file)))
    return {node.name for node in nodes if isinstance(node, ast.FunctionDef)}


def text_constants(file: Path) -> dict[str, str]:
    """The texts that the top of a module gives a name. A message stands for its content."""
    found = {}
    for node in parsed(file).body if file.is_file() else []:
        if isinstance(node, ast.Assign):
            target, value = node.targets[0], _text(node.value)
        elif isinstance(node, ast.AnnAssign):
            target, value = node.target, _text(node.value)
        else:
            continue
        if isinstance(target, ast.Name) and value is not None:
            found[target.id] = value
    return found


def _text(node: ast.expr | None) -> str | None:
    match node:
        case ast.Constant(value=str(text)):
            return text
        case ast.Call(
            func=ast.Attribute(value=ast.Constant(value=str(text)), attr="strip"), args=[]
        ):
            return text.strip()
        case ast.Call(keywords=keywords):
            return next((_text(one.value) for one in keywords if one.arg == "content"), None)
    return None
