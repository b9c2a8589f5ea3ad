"""orchestrate new, schema"""

import enum
import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from orchestrator._terminal import inert

from . import options


class Kind(enum.StrEnum):
    """The starters that a pack can begin from."""

    single_turn = "single-turn"
    tools = "tools"
    conversation = "conversation"
    shell = "shell"


class SchemaOf(enum.StrEnum):
    """The files that have a schema."""

    pack = "pack"
    tasks = "tasks"


def new(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new or empty folder.")],
    kind: Annotated[Kind, Option(help="What the agent gets to work with.")] = Kind.tools,
    as_json: options.AsJson = False,
) -> None:
    """Start a pack that already validates."""
    from orchestrator._packs.authoring.new_pack import start_pack
    from orchestrator._packs.folder import files_of

    start_pack(folder, kind.value)
    files = [file.name for file in files_of(folder)]
    if as_json:
        options.print_json({"folder": str(folder), "kind": kind.value, "files": files})
        return
    pack = inert(shlex.quote(str(folder)))
    print(f"Made {pack}: {', '.join(files)}. Next:")
    print(f"  orchestrate validate {pack}")
    print(f"  orchestrate eval {pack} --model NAME")


def schema(
    of: Annotated[SchemaOf, Argument(help="pack.yaml, or a list of tasks.")] = SchemaOf.pack,
) -> None:
    """Print the JSON Schema of a pack's files, for an editor."""
    from orchestrator._packs.authoring.schema import pack_schema, tasks_schema

    options.print_json(pack_schema() if of is SchemaOf.pack else tasks_schema())
