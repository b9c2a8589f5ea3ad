"""Lists all that is public, one name a line. Run it to write tests/public_surface.txt."""

import ast
import dataclasses
import enum
import importlib
import inspect
import json
import re
import textwrap
import typing

import typer
from pydantic import BaseModel, TypeAdapter

from orchestrate_scorers.builtin import BUILT_IN
from orchestrate_scorers.names import RESERVED_NAMES, RESERVED_SECTIONS
from orchestrator._api.inspect_plugin import _pack
from orchestrator._cli import app
from orchestrator._episode.job import Price
from orchestrator._episode.program import Program
from orchestrator._episode.stops import Stop
from orchestrator._episode.variants.outcome import SCORES
from orchestrator._eval.plan import ScriptLine
from orchestrator._eval.sweep.hazard_file import HazardFile
from orchestrator._packs.authoring.schema import pack_schema
from orchestrator._store.manifest import Manifest
from orchestrator._suite.file import SuiteFile
from orchestrator._world.services import Service
from tests.support.cli import REPO

PINNED = REPO / "tests/public_surface.txt"
MODULES = ("orchestrator", *(f"orchestrator.{n}" for n in ("agents", "scorers", "tasks", "world")))
MADE_ONLY_BY_US = {"BlockingSeat", "Collection", "Request", "Seat", "Service"}
PROTOCOLS = {"__contains__", "__enter__", "__exit__", "__getitem__", "__iter__", "__len__"}


def public(names):
    return sorted(name for name in names if not name.startswith("_") or name in PROTOCOLS)


def signature(function):
    parameters = [
        p.replace(annotation=p.empty)
        for p in inspect.signature(function).parameters.values()
        if p.name not in ("self", "cls") and not p.name.startswith("_")
    ]
    return str(inspect.Signature(parameters))


def ours(value):
    return getattr(value, "__module__", "").startswith(("orchestrator.", "orchestrate_scorers."))


def classes_in(hint):
    if inspect.isclass(hint) and ours(hint):
        yield hint
    for argument in typing.get_args(hint):
        yield from classes_in(argument)


def returned_by(function):
    written = function.__annotations__.get("return")
    # The world's annotations are text, and name classes that only a type checker imports.
    return classes_in(Service if written == "Service" else written)


def fields(cls):
    if issubclass(cls, BaseModel):
        return {name: field.annotation for name, field in cls.model_fields.items()}
    if dataclasses.is_dataclass(cls):
        return {field.name: field.type for field in dataclasses.fields(cls)}
    return {
        node.attr: None
        for base in filter(ours, cls.__mro__)
        for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(base))))
        if isinstance(node, ast.Attribute)
        and isinstance(node.ctx, ast.Store)
        and ast.unparse(node.value) == "self"
    }


def members(title, cls, reached):
    own = {k: v for base in filter(ours, reversed(cls.__mro__)) for k, v in vars(base).items()}
    own.pop("model_config", None)
    hints = fields(cls)
    for name in public({*own, *hints}):
        member = own.get(name)
        if inspect.isfunction(member := getattr(member, "__func__", member)):
            waits = "async " * inspect.iscoroutinefunction(member)
            yield f"{waits}{title}.{name}{signature(member)}"
            reached.extend(returned_by(member))
        else:
            yield f"{title}.{name}"
            reached.extend(classes_in(hints.get(name)))


def python():
    seen, reached = set(), []
    for module in map(importlib.import_module, MODULES):
        for name in public(dir(module)):
            title, value = f"{module.__name__}.{name}", getattr(module, name)
            if title in MODULES:
                continue
            if inspect.isfunction(value):
                yield title + signature(value)
                reached.extend(returned_by(value))
            elif inspect.isclass(value):
                seen.add(value)
                made = ours(value.__init__) and name not in MADE_ONLY_BY_US
                bases = [base.__name__ for base in value.__bases__ if issubclass(base, Exception)]
                yield " < ".join([title + (signature(value) if made else ""), *bases])
                yield from members(title, value, reached)
            else:
                yield title
    for cls in reached:
        if cls not in seen:
            seen.add(cls)
            yield from members(f"({cls.__name__})", cls, reached)


def choices_in(hint):
    if typing.get_origin(hint) is typing.Literal:
        yield from typing.get_args(hint)
    elif isinstance(hint, enum.EnumType):
        yield from hint
    else:
        for argument in typing.get_args(hint):
            yield from choices_in(argument)


def commands(title, command):
    hints = typing.get_type_hints(command.callback) if command.callback else {}
    arguments = [p for p in command.params if p.param_type_name == "argument"]
    names = [(p.metavar or p.name.upper(), p.required) for p in arguments]
    yield " ".join([title, *(name if required else f"[{name}]" for name, required in names)])
    for option in sorted(command.params, key=lambda option: option.opts):
        if option not in arguments and not option.hidden:
            choices = "|".join(choices_in(hints.get(option.name)))
            unset = option.default is None or option.default is False
            default = "" if unset else f"= {option.default}"
            yield " ".join(filter(None, [title, *option.opts, choices, default]))
    for name, below in sorted(getattr(command, "commands", {}).items()):
        yield from commands(f"{title} {name}", below)


def keys(title, node, definitions):
    """Of a JSON Schema, each with its choices and default. A shape is spelt out only once."""
    if (name := node.get("$ref", "").rpartition("/")[2]) in definitions:
        yield from keys(title, definitions.pop(name), definitions)
    inner = [*node.get("anyOf", ()), *node.get("patternProperties", {}).values()]
    for one in (*inner, node.get("items"), node.get("additionalProperties")):
        if isinstance(one, dict):
            yield from keys(title, one, definitions)
    for key, value in sorted(node.get("properties", {}).items()):
        options = [*value.get("anyOf", ()), value, value.get("items", {})]
        choices = "|".join(str(choice) for one in options for choice in one.get("enum", ()))
        default = value.get("default")
        plain = default not in (None, "", []) and not isinstance(default, dict)
        place = f"{title}{key}" if title.endswith(" ") else f"{title}.{key}"
        yield " ".join(filter(None, [place, choices, plain and f"= {json.dumps(default)}"]))
        yield from keys(place, value, definitions)


def files():
    pack = pack_schema()
    definitions = pack.pop("$defs")
    task = definitions.pop("Task")
    yield from keys("pack.yaml: ", pack, definitions)
    yield from keys("task: ", task, definitions)
    others = {"script": ScriptLine, "suite": SuiteFile, "agent.yaml": Program, "prices": Price}
    for title, model in {**others, "hazards": HazardFile, "manifest.json": Manifest}.items():
        schema = TypeAdapter(model).json_schema()
        yield from keys(f"{title}: ", schema, schema.get("$defs", {}))


def variables():
    files = [*(REPO / "orchestrator").rglob("*.py"), *(REPO / "scorers").rglob("*.py")]
    source = "".join(file.read_text() for file in files)
    return sorted(set(re.findall(r"\bORCHESTRATE_[A-Z_]+", source)))


def sections():
    return {
        "Python. A class in brackets is returned or held by a public one, and not exported": python(),
        "Commands": commands("orchestrate", typer.main.get_command(app)),
        "The task for plain Inspect": [f"orchestrator/pack{signature(_pack)}"],
        "Variables": variables(),
        "Keys of files. Those of results, summaries and traces are the fields above": files(),
        "Scores": sorted(f"score {name}" for one in BUILT_IN.values() for name in one.gives),
        "Scores of a sweep": sorted(f"score {name}" for name in SCORES.values()),
        "What a pack's scorers cannot take. Never add to it": [
            *sorted(f"reserved name {name}" for name in RESERVED_NAMES),
            *sorted(f"reserved section {name}" for name in RESERVED_SECTIONS),
        ],
        "Stop reasons": sorted(f"stop_reason {stop}" for stop in Stop),
    }


def surface():
    parts = ["\n".join([f"# {title}", *lines]) for title, lines in sections().items()]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PINNED.write_text(surface())
