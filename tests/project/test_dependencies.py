"""Every package that we import is declared, and does not merely come along with another."""

import ast
import functools
import importlib.metadata
import re
import sys
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.cli import REPO

PROJECT = tomllib.loads((REPO / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]
OPTIONAL = {
    "ray": "_eval/workers/ray_*.py",
    "a2a": "_agents/services/a2a.py",
    # It is copied into a pack, where the imported project's own pytest loads it.
    "dev": "_importers/git/pack_files/recorder.py",
}
# Files that run among a pack's own dependencies, and what they import from those.
IN_PACKS = {
    "orchestrator/_importers/agentdojo/pack_files": {"agentdojo"},
    "bench/plain_tau2.py": {"loguru", "tau2"},
    "orchestrator/_importers/agentdojo/reading.py": {"agentdojo", "orchestrate_pack"},
    "tests/support/agentdojo_oracle.py": {"agentdojo"},
    "tests/released/2/ledger-run/pack": {"ledger"},
}
OURS = {"orchestrator", "orchestrate_scorers", "tests", "bench", "compose", "docs"}

installed = functools.cache(importlib.metadata.packages_distributions)


def requirements(extras):
    lines = PROJECT["dependencies"] + [line for extra in extras for line in EXTRAS[extra]]
    return [Requirement(line) for line in lines]


def imported_packages(source):
    modules = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and not node.level:
            modules.append(node.module)
    return {module.partition(".")[0] for module in modules} - sys.stdlib_module_names - OURS


def undeclared(source, extras):
    declared = {canonicalize_name(each.name) for each in requirements(extras)}
    missing = []
    for package in sorted(imported_packages(source)):
        # One that is not installed, as Ray may not be, is looked for under its own name.
        distributions = installed().get(package, [package])
        if declared.isdisjoint(map(canonicalize_name, distributions)):
            missing.append(package)
    return missing


@pytest.mark.parametrize(
    ("folder", "extras"),
    [
        ("orchestrator", []),
        ("scorers", []),
        ("tasks", []),
        ("tests", ["a2a", "dev", "ray"]),
        ("bench", ["dev", "ray"]),
        ("compose", ["dev", "ray"]),
        ("docs", ["dev", "ray"]),
    ],
)
def test_every_imported_package_is_declared(folder, extras):
    files = sorted((REPO / folder).rglob("*.py"))
    assert files
    found = {}
    for file in files:
        allowed = [*extras, *(extra for extra, users in OPTIONAL.items() if file.match(users))]
        missing = set(undeclared(file.read_bytes(), allowed))
        for place, packages in IN_PACKS.items():
            if file.is_relative_to(REPO / place):
                missing -= packages
        if missing:
            found[str(file.relative_to(REPO))] = missing
    assert found == {}, "Declare these in pyproject.toml, and run `make pins`."


@pytest.mark.parametrize(
    ("source", "missing"),
    [
        ("import os, yaml, orchestrator.world\nfrom . import sibling", []),
        ("import numpy.linalg", ["numpy"]),
        ("def late():\n    from pytest import skip", ["pytest"]),
        ("import not_installed", ["not_installed"]),
    ],
)
def test_an_undeclared_import_is_noticed(source, missing):
    assert undeclared(source, extras=[]) == missing


def test_every_declared_package_is_pinned_within_its_bounds():
    pins = re.findall(r"^([\w.-]+)==([^\s;]+)", (REPO / "constraints.txt").read_text(), re.M)
    for requirement in requirements(EXTRAS):
        versions = [pin for name, pin in pins if name == canonicalize_name(requirement.name)]
        assert versions, f"{requirement} is not pinned. Run `make pins`."
        assert all(pin in requirement.specifier for pin in versions), f"{requirement}: {versions}"
