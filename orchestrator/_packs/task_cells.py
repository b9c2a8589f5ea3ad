"""What a spreadsheet's column and cell mean, going by the JSON Schema of a task."""

import contextlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from pydantic import PydanticUserError, TypeAdapter

from orchestrate_scorers.score import Scorer
from orchestrator._files import BadSyntax, json_values, yaml_values

from .format.pack_file import Task

Schema = dict[str, Any]

_FAILED_FORMULAS = ("#DIV/0!", "#N/A", "#NAME?", "#NUM!", "#REF!", "#VALUE!", "#ERROR!")
_DECIMAL_COMMA = re.compile(r"-?(?:0,\d+|[1-9]\d*,(?:\d{1,2}|\d{4,}))")
_GROUPED = re.compile(r"-?[1-9]\d{0,2}(?:[,.'’ \xa0\u202f]\d{3})+(?:[,.]\d+)?")
_KEY = re.compile(r"[a-z_]+:\s")
_OPERATOR = re.compile(r'\{\s*"?\$')
_SHORTENED = re.compile(r"-?\d(?:[.,]\d+)?E\+\d{2,3}")
_POINT = re.compile(r"-?\d+\.\d+")


@dataclass(frozen=True)
class Shape:
    """The schemas that a value may have, each with the definitions that it refers to."""

    options: tuple[tuple[Schema, Schema], ...] = ()
    """With none, any value will do."""
    sections: "dict[str, Shape] | None" = None
    """Those of the criteria, for the task and for the criteria themselves."""

    @classmethod
    def of(cls, schemas: Iterable[tuple[Any, Schema]]) -> "Shape":
        options: list[tuple[Schema, Schema]] = []
        for schema, definitions in schemas:
            if not isinstance(schema, dict) or schema.get("type") == "null":
                continue
            if "$ref" in schema:
                inner = [definitions[schema["$ref"].rpartition("/")[2]]]
            else:
                inner = schema.get("anyOf", [])
            if inner:
                options += cls.of((one, definitions) for one in inner).options
            elif "type" in schema:
                options.append((schema, definitions))
        return cls(tuple(options))

    @property
    def types(self) -> set[str]:
        return {str(schema["type"]) for schema, _ in self.options}

    def spelt(self, key: str) -> str:
        """The format's own key, where this is one in another case or with spaces."""
        known = {name for schema, _ in self.options for name in schema.get("properties", {})}
        if "reward_basis" in known:
            known.update(self.sections or ())
        usual = "_".join(key.lower().split())
        return usual if usual in known and key not in known else key

    def item(self) -> "Shape":
        return Shape.of((schema.get("items"), known) for schema, known in self.options)

    def field(self, key: str) -> "Shape":
        inner = Shape.of(
            (schema.get("properties", {}).get(key) or schema.get("additionalProperties"), known)
            for schema, known in self.options
        )
        if self.sections is None:
            return inner
        if key == "criteria":
            return Shape(inner.options, self.sections)
        return inner if inner.options else self.sections.get(key, inner)


def task_shape(scorers: Iterable[Scorer]) -> Shape:
    sections = {}
    for scorer in scorers:
        if scorer.reads:
            with contextlib.suppress(PydanticUserError):  # A type with no schema takes any value.
                sections[scorer.reads] = _shape_of(scorer.expectation)
    return Shape(_shape_of(TypeAdapter(Task)).options, sections)


def cell_value(text: str, shape: Shape, delimiter: str, *, is_argument: bool = False) -> Any:
    """Raises BadSyntax. Quotes are part of a task's own text, such as its goal."""
    if text in _FAILED_FORMULAS:
        raise BadSyntax(
            1, f"{text} is what a spreadsheet shows for a formula that failed. Mend it."
        )
    is_quoted = len(text) > 1 and text[0] in '"“' and text[-1] in '"”'
    is_operator = _OPERATOR.match(text)
    if shape.types == {"string"} and not (is_operator or (is_quoted and is_argument)):
        return text
    if text.startswith(("[", "{", "- ")) or (shape.types == {"object"} and _KEY.match(text)):
        return _structure(text)
    if shape.types == {"array"} and text != "null":
        lines = filter(None, map(str.strip, text.split("\n")))
        return [cell_value(line, shape.item(), delimiter) for line in lines]
    if is_quoted:
        return text[1:-1]
    return _scalar(text, delimiter)


def _shape_of(adapter: TypeAdapter[Any]) -> Shape:
    schema = adapter.json_schema()
    return Shape.of([(schema, schema.get("$defs", {}))])


def _structure(text: str) -> Any:
    with contextlib.suppress(BadSyntax):
        return json_values.parse(text)
    if re.search(r"[\[{:,]\s*“", text):
        raise BadSyntax(1, 'curly quotes do not quote a value. Replace them with plain ones (").')
    return yaml_values.parse(text)


def _scalar(text: str, delimiter: str) -> Any:
    if _SHORTENED.fullmatch(text):
        raise BadSyntax(
            1,
            f"{text[:40]} is how a spreadsheet shortens a long number, which may have lost digits. "
            "Format the column as text, and type the number out.",
        )
    if delimiter != "," and _DECIMAL_COMMA.fullmatch(text):
        return float(text.replace(",", "."))
    # Where cells end with a semicolon, a point may well mark thousands.
    is_grouped = _GROUPED.fullmatch(text) and (delimiter == ";" or not _POINT.fullmatch(text))
    if is_grouped or _DECIMAL_COMMA.fullmatch(text):
        raise BadSyntax(
            1,
            f"{text[:40]} can be read in more than one way. Write a number with no mark for "
            'thousands, as 1299 or 1.2990, or put quotes round it ("…") if it is text.',
        )
    return yaml_values.unquoted(text)
