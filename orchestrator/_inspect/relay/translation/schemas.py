"""Says a JSON Schema again in the keywords that Inspect sends on. It drops the others unseen."""

import itertools
import json
from typing import Any

from inspect_ai.tool import ToolParams
from inspect_ai.util import JSONSchema

from ...models.fields import field
from .values import Json, names

_TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")
_KEPT: dict[str, tuple[type, ...]] = {
    "description": (str,),
    "format": (str,),
    "pattern": (str,),
    "enum": (list,),
    "examples": (list,),
    "minLength": (int,),
    "maxLength": (int,),
    "minimum": (int, float),
    "maximum": (int, float),
    "default": (str, int, float, bool, list, dict),
}
_REWRITTEN = names("type nullable const properties required additionalProperties items anyOf oneOf")
_UNSAID = names("$schema $id $comment $defs definitions title encrypted propertyOrdering default")
_MOST_GROWTH = 20
"""References can multiply a short schema without end."""
_DEEPEST = 24
_MOST_PARTS = 50


def parameters(schema: Json) -> ToolParams:
    """Providers demand one plain object at the top, so alternatives there are merged."""
    top = _Rewriter(schema).rewritten(schema, ())
    properties = top.get("properties", {})
    for alternative in top.get("anyOf", []):
        for name, one in alternative.get("properties", {}).items():
            properties.setdefault(name, one)
    return ToolParams(
        properties=properties,
        required=top.get("required", []),
        additionalProperties=top.get("additionalProperties"),
    )


def json_schema(schema: Json) -> JSONSchema:
    return JSONSchema.model_validate(_Rewriter(schema).rewritten(schema, ()))


class _Rewriter:
    """Copies definitions to where they are used, and puts into words what has no keyword."""

    def __init__(self, root: Json) -> None:
        self._root = root
        self._sizes: dict[int, int] = {}
        self._copied = 0

    def rewritten(self, schema: Any, within: tuple[str, ...]) -> Json:
        """`within` has an entry for each schema around it, which for a definition is its address."""
        if not isinstance(schema, dict) or len(within) > _DEEPEST:
            return {}
        schema, within = self._merged(schema, (*within, ""))
        plain = {key: value for key, value in schema.items() if type(value) in _KEPT.get(key, ())}
        others = {
            k: v for k, v in schema.items() if k not in plain and k not in _REWRITTEN | _UNSAID
        }
        if said := {key: value for key, value in others.items() if value is not None}:
            plain["description"] = f"{plain.get('description', '')} {json.dumps(said)}".lstrip()
        if "const" in schema:
            plain["enum"] = [schema["const"]]
        if types := _types(schema):
            plain["type"] = types[0] if len(types) == 1 else types
        return plain | self._inner(schema, within, is_array="array" in types)

    def _inner(self, schema: Json, within: tuple[str, ...], *, is_array: bool) -> Json:
        inner: Json = {}
        if isinstance(properties := schema.get("properties"), dict):
            inner["properties"] = {k: self.rewritten(v, within) for k, v in properties.items()}
        if isinstance(required := schema.get("required"), list):
            inner["required"] = list(dict.fromkeys(n for n in required if isinstance(n, str)))
        if isinstance(more := schema.get("additionalProperties"), bool):
            inner["additionalProperties"] = more
        elif isinstance(more, dict):
            inner["additionalProperties"] = self.rewritten(more, within)
        if isinstance(alternatives := schema.get("anyOf") or schema.get("oneOf"), list):
            inner["anyOf"] = [self.rewritten(one, within) for one in alternatives]
        items = schema.get("items")
        if isinstance(items, list):
            items = {"anyOf": items}
        if items or is_array:  # OpenAI refuses an array without.
            inner["items"] = self.rewritten(items, within)
        return inner

    def _merged(self, schema: Json, within: tuple[str, ...]) -> tuple[Json, tuple[str, ...]]:
        """With what its `$ref` and `allOf` bring in."""
        merged: Json = {}
        pending = [schema]
        for one in map(dict, itertools.islice(pending, _MOST_PARTS)):
            address, every = one.pop("$ref", None), one.pop("allOf", None)
            if isinstance(address, str):
                pending.append(self._definition(address, within))
                within = (*within, address)
            if isinstance(every, list):
                pending += [part for part in every if isinstance(part, dict)]
            for key, value in one.items():
                have = merged.setdefault(key, value)
                if key == "properties" and isinstance(have, dict) and isinstance(value, dict):
                    merged[key] = have | {k: v for k, v in value.items() if k not in have}
                elif key == "required" and isinstance(have, list) and isinstance(value, list):
                    merged[key] = have + value
        return merged, within

    def _definition(self, address: str, within: tuple[str, ...]) -> Json:
        steps = [step.replace("~1", "/").replace("~0", "~") for step in address.split("/")]
        found = self._root if steps[0] == "#" else None
        for step in steps[1:]:
            is_index = isinstance(found, list) and step.isdecimal() and len(step) < 9
            found = field(found, int(step) if is_index else step)
        if not isinstance(found, dict):
            return {"defined at": address}
        if address in within or self._copied > _MOST_GROWTH * self._size(self._root):
            return {"type": _types(found)[:1], "shaped like": steps[-1]}
        self._copied += self._size(found)
        return found

    def _size(self, schema: Json) -> int:
        if id(schema) not in self._sizes:
            self._sizes[id(schema)] = len(json.dumps(schema))
        return self._sizes[id(schema)]


def _types(schema: Json) -> list[str]:
    """Google writes them in capitals."""
    given = schema["type"] if isinstance(schema.get("type"), list) else [schema.get("type")]
    types = [one.lower() for one in given if isinstance(one, str) and one.lower() in _TYPES]
    if types and schema.get("nullable") is True:
        types.append("null")
    return list(dict.fromkeys(types))
