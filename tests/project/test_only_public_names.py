"""The Python that we ship for packs uses only what a user's pack can."""

import ast
import importlib

import pytest

from tests.support.cli import REPO

OURS = ("orchestrator", "orchestrate_scorers")
FOLDERS = (
    "tasks",
    "examples",
    "orchestrator/_packs/authoring/starters",
    "orchestrator/_importers/*/pack_files",
)


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def is_private_module(name):
    parts = name.split(".")
    return parts[0] == "orchestrate_scorers" or any(map(is_private, parts))


def private_uses(source, depth=0):
    """`depth` is how many folders lie between the file and its pack's root."""
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Import(names=names):
                yield from (n.name for n in names if is_private_module(n.name))
            case ast.ImportFrom(level=level) if level > depth + 1:
                yield "." * level + (node.module or "")
            case ast.ImportFrom(level=0, module=module) if module.split(".")[0] in OURS:
                exported = getattr(importlib.import_module(module), "__all__", ())
                hidden = is_private_module(module)
                yield from (n.name for n in node.names if hidden or n.name not in exported)
            case ast.Attribute(value=ast.Name(id="self")):
                pass
            case ast.Attribute(attr=name) | ast.keyword(arg=str(name)) if is_private(name):
                yield name
            case ast.Call(func=ast.Name(id="getattr"), args=[_, ast.Constant(value=name), *_]):
                yield from filter(is_private, [name])


def test_no_pack_starter_or_example_uses_a_private_name():
    found = {
        str(file.relative_to(REPO)): list(private_uses(file.read_bytes(), depth))
        for pattern in FOLDERS
        for folder in REPO.glob(pattern)
        for file in folder.rglob("*.py")
        for depth in [len(file.relative_to(folder).parts) - (1 if "*" in pattern else 2)]
    }
    assert {
        "tasks/intake/world.py",
        "orchestrator/_packs/authoring/starters/tools/world.py",
    } < found.keys()
    assert any(name.endswith("pack_files/assertion_scorer.py") for name in found)
    assert {name: uses for name, uses in found.items() if uses} == {}


@pytest.mark.parametrize(
    "source",
    [
        "import orchestrator._world.state",
        "from orchestrate_scorers.checks.canaries import leaks",
        "from orchestrator import _files",
        "from ..draft import Draft",
        "state._changes()",
        "self.state._saved",
        "getattr(world, '_tools')",
        "State({}, _salt='')",
    ],
)
def test_each_way_in_is_noticed(source):
    assert list(private_uses(source))
