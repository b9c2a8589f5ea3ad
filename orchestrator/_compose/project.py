"""A compose file and those that it includes, as one list of services, networks and volumes."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from orchestrator._files import Document, read_document

from . import values
from .context import Context, Findings, NotKnownYet, Spot
from .variables import Variables

_SECTIONS = ("services", "networks", "volumes")
_MOST_FILES = 100


@dataclass(frozen=True)
class Entry:
    """A part of a file, with the folder and the variables that apply to it."""

    value: Any
    spot: Spot
    folder: Path
    variables: Variables
    context: Context
    findings: Findings

    def at(self, key: str | int) -> "Entry":
        return Entry(
            self.value[key],
            self.spot.at(key),
            self.folder,
            self.variables,
            self.context,
            self.findings,
        )

    def note(self, text: str) -> None:
        self.findings.note(self.spot, text)

    def filled(self) -> Any:
        return self.variables.fill(self.value, self.note)

    def path(self, name: str, start: Path | None = None) -> Path:
        if "://" in name or name.startswith(("git@", "~")):
            raise ValueError(f"names {name}, which is not a path from this file. Copy it here.")
        path = Path(os.path.normpath((start or self.folder) / name))
        within = self.context.within
        if within and not Path(os.path.realpath(path)).is_relative_to(within.resolve()):
            raise ValueError(f"names {name}, which is outside {within.name}/. Move it there.")
        return path

    def names(self) -> list[str]:
        with self.checked():
            return list(values.mapping(self.value))
        return []

    @contextlib.contextmanager
    def checked(self) -> Iterator[None]:
        """Whatever is wrong with this entry is recorded, and the reading goes on."""
        try:
            yield
        except NotKnownYet:
            self.findings.is_partial = True
        except ValueError as problem:
            self.findings.refuse_key(self.spot, str(problem))
        except OSError as error:
            self.findings.refuse_key(self.spot, f"names a path that is unusable: {error.strerror}.")


@dataclass
class Project:
    """The named parts of all the files."""

    services: dict[str, Entry] = field(default_factory=dict)
    networks: dict[str, Entry] = field(default_factory=dict)
    volumes: dict[str, Entry] = field(default_factory=dict)
    files: set[Path] = field(default_factory=set)


def load_project(document: Document, folder: Path, context: Context, findings: Findings) -> Project:
    project = Project()
    top = Entry(document.value, Spot(document, ()), folder, Variables(context), context, findings)
    _add_dotenv(top)
    _add_file(project, top)
    return project


def _add_dotenv(top: Entry) -> None:
    if (top.folder / ".env").is_file():
        with top.checked():
            top.variables.add_file(top.path(".env"))


def _add_file(project: Project, top: Entry) -> None:
    for key in top.names():
        entry = top.at(key)
        with entry.checked():
            if key == "include":
                if not isinstance(entry.value, list):
                    raise ValueError("must be a list of files.")
                for index in range(len(entry.value)):
                    _include(project, entry.at(index))
            elif key in _SECTIONS:
                _add_section(getattr(project, key), entry)
            elif key not in ("name", "version") and not key.startswith("x-"):
                raise ValueError(values.UNSUPPORTED)


def _add_section(known: dict[str, Entry], section: Entry) -> None:
    for name in section.names():
        entry = section.at(name)
        first = known.setdefault(name, entry)
        is_service = section.spot.place == ("services",)
        if first is not entry and (is_service or first.value != entry.value):
            where = first.spot.document.locate(first.spot.place)
            entry.findings.refuse(entry.spot, f"is also defined in {where}. Keep one.")


def _include(project: Project, entry: Entry) -> None:
    with entry.checked():
        given = entry.filled()
        if isinstance(given, str):
            given = {"path": given}
        given = values.mapping(given, "path", "project_directory", "env_file")
        paths = values.texts(given.get("path"))
        if len(paths) != 1:
            raise ValueError("lays several files over each other. Merge them into one.")
        path = entry.path(paths[0])
        if not path.is_file():
            raise ValueError(f"names {path}, which is no file. Check the path.")
        if path.resolve() in project.files:
            return
        project.files.add(path.resolve())
        if len(project.files) > _MOST_FILES:
            raise ValueError(f"makes over {_MOST_FILES} files in all. Include fewer.")
        folder = path.parent
        if "project_directory" in given:
            folder = entry.path(values.text(given["project_directory"]))
        document = read_document(path, ".yaml", decimal=str)
        variables = Variables(entry.context, entry.variables)
        top = Entry(
            document.value, Spot(document, ()), folder, variables, entry.context, entry.findings
        )
        if "env_file" in given:
            for name in reversed(values.texts(given["env_file"])):
                variables.add_file(entry.path(name))
        else:
            _add_dotenv(top)
        _add_file(project, top)
