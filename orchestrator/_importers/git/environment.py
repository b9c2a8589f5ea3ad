"""The sandbox in which a history's tests run, and its tasks are played."""

import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from orchestrate_scorers.workspace import Files
from orchestrator._errors import InputError
from orchestrator._packs.folder import files_of
from orchestrator._packs.format.sandbox import Sandbox

from .hidden_paths import runner_text, runs

_LIMITS = {"memory_mb": 2048, "disk_mb": 256, "processes": 512}
# Pinned, so that the pack's tests run alike whenever its image is built.
_PYTEST, _PYTEST_COV = "pytest==8.4.2", "pytest-cov==7.0.0"
_PYTEST_SETTINGS = ("pytest.ini", "tox.ini", "setup.cfg", "pyproject.toml")
_DEBIAN_PACKAGES = {
    "make": ["make"],
    "python": ["python-is-python3"],
    "node": ["nodejs"],
    "cc|gcc|CC": ["gcc", "libc6-dev"],
    r"[cg]\+\+|CXX": ["g++"],
}
_FLAGS = {"packages": "--package", "python_packages": "--python-package"}


@dataclass(frozen=True, kw_only=True)
class Environment:
    """What the user asks the tests' image to hold."""

    image: str | None = None
    dockerfile: Path | None = None
    packages: Sequence[str] = ()
    python_packages: Sequence[str] = ()

    def sandbox(self, command: str, newest: Files) -> tuple[dict[str, Any], list[str]]:
        """The pack's `sandbox`, and the packages in it that the user did not name."""
        if self.image and self.dockerfile:
            raise InputError("Give --image or --dockerfile, not both.")
        debian, python = self._missing(runner_text(command, newest), newest)
        fields = {
            **_LIMITS,
            "image": self.image,
            "dockerfile": self.dockerfile and f"image/{self.dockerfile.name}",
            "packages": [*self.packages, *debian],
            "python_packages": [*self.python_packages, *python],
            "env": _variables(newest),
        }
        sandbox = {key: value for key, value in fields.items() if value}
        try:
            Sandbox.model_validate(sandbox)
        except ValidationError as error:
            problem = error.errors()[0]
            flag = _FLAGS[str(problem["loc"][0])]
            raise InputError(f"{flag} {problem['input']!r}: give one package's name.") from None
        return sandbox, [*debian, *python]

    def copy_context(self, repository: Path, out: Path, pack: Path) -> None:
        if not self.dockerfile:
            return
        if not self.dockerfile.is_file():
            raise InputError(f"{self.dockerfile}: is no file. Give --dockerfile a Dockerfile.")
        context = self.dockerfile.parent.resolve()
        if repository.is_relative_to(context) or out.resolve().is_relative_to(context):
            raise InputError(
                f"{self.dockerfile}: its folder holds the repository or the pack, so every fix "
                "could end up in the image. Give it a folder of its own."
            )
        for file in files_of(context, hidden=True):
            copy = pack / "image" / file.relative_to(context)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, copy)

    def _missing(self, runner: str, newest: Files) -> tuple[list[str], list[str]]:
        """Only well-known tools: a name that the repository gives could be anyone's package."""
        if self.image or self.dockerfile:
            return [], []
        runner = re.sub(r"(?m)^\s*#.*", "", runner)
        debian = [p for tool, ones in _DEBIAN_PACKAGES.items() if runs(tool, runner) for p in ones]
        python = []
        if runs(r"py\.?test", runner):
            python.append(_PYTEST)
            settings = (newest[name].text for name in _PYTEST_SETTINGS if name in newest)
            if any("--cov" in text for text in (runner, *settings)):
                python.append(_PYTEST_COV)
        named = set(map(_project, self.python_packages))
        return (
            [package for package in debian if package not in self.packages],
            [package for package in python if _project(package) not in named],
        )


def _project(requirement: str) -> str:
    return re.split(r"[^\w.-]", requirement)[0].lower().replace("_", "-")


def _variables(newest: Files) -> dict[str, str]:
    """As `pip install -e` would, this lets the tests import the workspace's code."""
    modules = [path for path in newest if path.endswith(".py")]
    if not modules:
        return {}
    folders = ["/workspace"]
    if "src/__init__.py" not in modules and any(path.startswith("src/") for path in modules):
        folders.append("/workspace/src")
    return {"PYTHONPATH": ":".join(folders)}
