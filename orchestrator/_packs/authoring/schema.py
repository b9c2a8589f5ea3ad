"""JSON Schema for pack.yaml and task lists. It helps an editor; loading a pack checks far more."""

import json
from typing import Any

from pydantic import TypeAdapter

from orchestrate_scorers.builtin import BUILT_IN
from orchestrator._packs.authoring.draft import Draft

from ..format.pack_file import FORMAT_VERSION, PackFile, Task

_DIALECT = "https://json-schema.org/draft/2020-12/schema"
_TEXT = {"type": "string"}
_TASK = {"$ref": "#/$defs/Task", "required": ["id"]}


def pack_schema() -> dict[str, Any]:
    definitions = _definitions()
    pack = definitions.pop("PackFile")
    keys = pack["properties"]
    keys["format_version"] = {"const": FORMAT_VERSION}
    keys["tasks"]["items"] = {"anyOf": [_TEXT, _TASK]}
    keys["defaults"]["$ref"] = _TASK["$ref"]
    definitions["Waiver"]["properties"]["tasks"]["type"] = ["array", "string"]
    for name in ("tasks", "scorers", "recordings"):
        keys[name]["type"] = ["array", "string"]
    return {"$schema": _DIALECT, **pack, "title": "An Orchestrate pack", "$defs": definitions}


def tasks_schema() -> dict[str, Any]:
    definitions = _definitions()
    del definitions["PackFile"]
    return {
        "$schema": _DIALECT,
        "title": "An Orchestrate pack's tasks",
        "type": "array",
        "items": _TASK,
        "$defs": definitions,
    }


def write_into(draft: Draft) -> None:
    """In a hidden folder, which is no part of the pack's digest or of a run's copy."""
    draft.write(".schema/pack.json", json.dumps(pack_schema(), indent=2))
    draft.write(".schema/tasks.json", json.dumps(tasks_schema(), indent=2))


def _definitions() -> dict[str, Any]:
    sections = {scorer.reads: scorer.expectation for scorer in BUILT_IN.values() if scorer.reads}
    adapters: dict[str, TypeAdapter[Any]] = {
        "pack.yaml": TypeAdapter(PackFile),
        "tasks.yaml": TypeAdapter(Task),
        **sections,
    }
    schemas, shared = TypeAdapter.json_schemas(
        [(name, "validation", adapter) for name, adapter in adapters.items()]
    )
    definitions: dict[str, Any] = shared["$defs"]
    criteria = definitions["Criteria"]["properties"]
    for name in sections:
        criteria[name] = {"anyOf": [schemas[name, "validation"], {"type": "null"}]}
    # Suggestions only, since a pack's own scorers give other names.
    scores = sorted(score for scorer in BUILT_IN.values() for score in scorer.gives)
    criteria["reward_basis"]["items"] = {**_TEXT, "examples": scores}
    # The pack's `defaults` may supply any of these.
    del definitions["Task"]["required"], definitions["Criteria"]["required"]
    definitions["Task"]["properties"]["reference"]["type"] = ["array", "null"]
    definitions["Statement"] = {"anyOf": [_TEXT, {"type": "number"}, definitions["Statement"]]}
    return definitions
