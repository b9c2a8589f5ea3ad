"""A scratch pack in which the domain's code sees all of its data, tasks included."""

import json
import os
import re
import shutil
from pathlib import Path
from typing import Any

from orchestrator._errors import InputError
from orchestrator._packs.authoring.draft import Draft

from .checkout import Checkout
from .code import Code
from .naming import Domain
from .python_files import texts_in

PACK_FILES = Path(__file__).parents[1] / "pack_files"
LIBRARY = "lib"
SURVEY = "survey.py"
_NO_DATA = shutil.ignore_patterns(".*", "__pycache__", "*.py", "*.pyc", "results", "simulations")
_OF_TASKS = re.compile("task|answer|gold|solution|expected", re.IGNORECASE)


def write_code(draft: Draft, code: Code, settings: dict[str, Any]) -> None:
    for name in ("world", "checks.py", "forks.py", SURVEY):
        draft.copy(PACK_FILES / "source" / name, name)
    draft.write("world/domain.json", json.dumps(settings, indent=1))
    for place, file in code.files.items():
        draft.copy(file, f"{LIBRARY}/{place}")
    for place, text in code.replaced.items():
        draft.write(f"{LIBRARY}/{place}", text)


class Stage:
    """Its data files are links to the user's."""

    def __init__(self, root: Path, checkout: Checkout, domain: Domain, code: Code) -> None:
        self.root = root
        self._domain = domain
        self._library = root / LIBRARY
        self._data = self._library / "tau2" / "data"
        self._package = self._library / "tau2" / "domains" / domain.code.name
        self.folder = self._data / "tau2" / "domains" / domain.code.name
        """Where the domain's code looks for its data."""
        self._origins = {self._package: domain.code, self._library / "tau2": checkout.package}
        write_code(Draft(root), code, {"module": domain.module, "arguments": domain.arguments})
        _link(domain.code, self._package)
        if checkout.data:
            _link(checkout.data, self._data)
            self._origins[self._data] = checkout.data

    def place_data(self, wanted: list[str]) -> None:
        """Put the user's folder where the code will look for it. `wanted` are the paths it names."""
        files = self._data_files(wanted)
        names = (self._domain.name, self._domain.code.name)
        folders = [file.parent for file in files if file.stem == "tasks"]
        folders += [file.parent for file in files if file.parent.name in names]
        self.folder = [*folders, *(file.parent for file in files), self.folder][0]
        if self._domain.data:
            for file in [file for file in self.folder.rglob("*") if file.is_symlink()]:
                file.unlink()
            _link(self._domain.data, self.folder)
            self._origins[self.folder] = self._domain.data
        elif files and not self.folder.is_dir():
            raise InputError(
                f"{self._domain.name}: the checkout has its code but not its data, the folder "
                f"{self.folder.name}. Name that folder in place of the domain."
            )

    def needed_files(self, opened: list[str], of_tasks: list[str], code: Code) -> list[Path]:
        """What the environment read as it started, and what its tools may read later."""
        started, secret = self._data_files(opened), self._data_files(of_tasks)
        if both := [file for file in started if file in secret and _OF_TASKS.search(file.name)]:
            raise InputError(
                f"{self.origin(both[0])}: holds the tasks, which stay out of the container, but "
                "get_environment reads it. Keep what the environment needs in another file."
            )
        texts = texts_in(code.own_files)
        named = []
        for folder in (self.folder, self._package):
            for file in filter(Path.is_symlink, sorted(folder.rglob("*"))):
                place = file.relative_to(folder)
                ways = {*place.parts, file.stem, file.suffix, f"*{file.suffix}"} - {""}
                if ways & texts and file not in secret and not _OF_TASKS.search(str(place)):
                    named.append(file)
        return [file.relative_to(self.root) for file in dict.fromkeys([*started, *named])]

    def origin(self, text: object) -> str:
        """With the user's paths in place of ours."""
        told = str(text)
        for folder in sorted(self._origins, key=lambda folder: -len(folder.parts)):
            told = told.replace(str(folder), str(self._origins[folder]))
        return told

    def _data_files(self, paths: list[str]) -> list[Path]:
        linked = {file.resolve(): file for file in self._library.rglob("*") if file.is_symlink()}
        files = [linked.get(Path(path), Path(path)) for path in paths]
        inside = [file for file in files if file.is_relative_to(self._library)]
        return [file for file in inside if file.suffix not in (".py", ".pyc")]


def _link(folder: Path, place: Path) -> None:
    for at, folders, names in os.walk(folder, followlinks=True):
        skipped = _NO_DATA(at, [*folders, *names])
        folders[:] = [name for name in folders if name not in skipped]
        for name in set(names) - skipped:
            link = place / Path(at, name).relative_to(folder)
            link.parent.mkdir(parents=True, exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(Path(at, name))
