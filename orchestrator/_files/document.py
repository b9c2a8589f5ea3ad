"""A parsed file that can say where each of its values stands."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from orchestrator._errors import InputError

from . import json_values, toml_values, yaml_values
from .problems import explain
from .syntax import BadSyntax, Place
from .text import read_text

T = TypeVar("T")

SUFFIXES = (".yaml", ".yml", ".json", ".jsonl")
_READERS = {".yaml": yaml_values, ".yml": yaml_values, ".json": json_values, ".toml": toml_values}


@dataclass(frozen=True)
class Document:
    """A value read from a file, whose errors name the file and the line."""

    value: Any
    locate: Callable[[Place], str]
    """Names the file and the line of the value at a path."""

    def at(self, key: str | int) -> "Document":
        return Document(self.value[key], lambda place: self.locate((key, *place)))

    def holding(self, value: Any) -> "Document":
        return Document(value, self.locate)

    def error(self, place: Place, problem: str) -> InputError:
        if name := _dotted(place):
            problem = f"{name}: {problem}"
        return InputError(f"{self.locate(place)}: {problem}")

    def read_as(self, adapter: TypeAdapter[T], under: Place = ()) -> T:
        value = self.value
        for key in under:
            value = value[key]
        try:
            return adapter.validate_python(value)
        except ValidationError as invalid:
            problems = explain(invalid, value, adapter)
            lines = [str(self.error((*under, *place), problem)) for place, problem in problems]
            raise InputError("\n".join(lines)) from None


def read_document(path: Path, suffix: str | None = None, **options: Any) -> Document:
    """YAML, JSON, or JSONL as the list of its lines' values. TOML only where `suffix` asks for it.

    `options` are those of the format's own reader.
    """
    if suffix is None and path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path}: has an unknown type. Use .yaml, .json or .jsonl.")
    return parse_document(str(path), read_text(path), suffix or path.suffix.lower(), **options)


def parse_document(path: str, text: str, suffix: str, **options: Any) -> Document:
    try:
        if suffix in (".json", ".jsonl"):
            json_values.check_size(text)
        if suffix == ".jsonl":
            return _lines(path, text)
        reader = _READERS[suffix]
        value = reader.parse(text, **options)
    except BadSyntax as problem:
        raise InputError(f"{path}, line {problem.line}: {problem}") from None
    return Document(value, lambda place: f"{path}, line {reader.line_of(text, place)}")


def _lines(path: str, text: str) -> Document:
    values, numbers = [], []
    for number, line in enumerate(text.split("\n"), start=1):
        # Files joined with `cat` keep a mark at each seam.
        if line := line.lstrip("\ufeff").strip():
            try:
                values.append(json_values.parse(line))
            except BadSyntax as problem:
                message = str(problem)
                if isinstance(problem.__context__, json.JSONDecodeError):
                    message += " Each line holds one whole object, with no list round them."
                raise BadSyntax(number, message) from None
            numbers.append(number)

    def locate(place: Place) -> str:
        if not place:
            return path
        return f"{path}, line {numbers[int(place[0])]}"

    return Document(values, locate)


def _dotted(place: Place) -> str:
    """Such as `tasks[0].goal`."""
    name = ""
    for key in place:
        if isinstance(key, int):
            name += f"[{key}]"
        else:
            name += f".{key}"
    return name.lstrip(".")
