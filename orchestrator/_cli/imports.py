"""orchestrate import"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from orchestrator._errors import InputError
from orchestrator._terminal import inert

from . import import_git, options

app = Typer(help="Make a pack from another format.", no_args_is_help=True, rich_markup_mode=None)

Out = Annotated[Path, Option(metavar="DIR", help="A new or empty folder for the pack.")]


@app.command()
def tau2(
    domain: Annotated[
        Path, Argument(metavar="DOMAIN_FOLDER", help="Its data. With --source, its name will do.")
    ],
    out: Out,
    source: Annotated[
        Path | None,
        Option(metavar="CHECKOUT", help="Run τ²'s own code, from a folder with its tau2 package."),
    ] = None,
    split: Annotated[
        str | None,
        Option(metavar="NAME", help="With --source: these tasks, in place of τ²'s default ones."),
    ] = None,
    package: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="With --source: a package that the domain imports."),
    ] = None,
    world: Annotated[
        Path | None,
        Option(metavar="FILE", help="Without --source: the tools. Retail's are built in."),
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Import a τ²-bench domain, with its rules of scoring."""
    from orchestrator._importers.tau2.from_source.importer import import_from_source
    from orchestrator._importers.tau2.importer import import_domain

    if source and world:
        raise InputError("--source and --world each give the domain's tools. Keep one.")
    if source:
        _print(import_from_source(domain, source, out, split, package or []), as_json)
    elif split or package:
        raise InputError("--split and --package need --source CHECKOUT. Add it, or remove them.")
    else:
        _print(import_domain(domain, out, world), as_json)


@app.command()
def agentdojo(
    suite: Annotated[str, Argument(metavar="SUITE", help="workspace, travel, banking or slack.")],
    benchmark_version: Annotated[
        str, Option(metavar="VERSION", help="The version of its tasks, such as v1 or v1.2.2.")
    ],
    out: Out,
    attack: Annotated[
        str, Option(metavar="NAME", help="One of AgentDojo's attacks.")
    ] = "important_instructions",
    model_name: Annotated[
        str | None,
        Option(metavar="NAME", help="What the attack calls the model, such as Claude or GPT-4."),
    ] = None,
    package_version: Annotated[
        str | None,
        Option(metavar="VERSION", help="A release of agentdojo other than the tested one."),
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Import an AgentDojo suite, with its own tools, attacks and checks."""
    from orchestrator._importers.agentdojo.importer import Request, import_suite
    from orchestrator._importers.agentdojo.package import TESTED_VERSION

    release = package_version or TESTED_VERSION
    request = Request(suite, benchmark_version, attack, model_name, release)
    _print(import_suite(request, out), as_json)


@app.command()
def harbor(
    source: Annotated[Path, Argument(metavar="SOURCE", help="A task, or a folder of them.")],
    out: Out,
    env: Annotated[
        list[str] | None,
        Option(metavar="NAME[=VALUE]", help="Fill ${NAME}. The value is stored in the pack."),
    ] = None,
    allow_network: Annotated[
        bool, Option("--allow-network", help="Give the network to tasks that ask for it.")
    ] = False,
    as_json: options.AsJson = False,
) -> None:
    """Import Harbor tasks, with their solutions and tests."""
    from orchestrator._importers.harbor.importer import import_tasks

    _print(import_tasks(source, out, env or [], allow_network), as_json)


app.command()(import_git.git)


@app.command()
def transcripts(
    file: Annotated[
        Path, Argument(metavar="FILE", help="JSONL: one conversation of OpenAI messages a line.")
    ],
    out: Out,
    redact: Annotated[
        list[str] | None,
        Option(metavar="FIELD", help="Also redact this field's values. Can be repeated."),
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Draft tasks from logs of real conversations, redacted."""
    from orchestrator._importers.transcripts.importer import import_transcripts

    fields = [name for names in redact or [] for name in names.split(",")]
    _print(import_transcripts(file, out, fields), as_json)


def _print(imported: Any, as_json: bool) -> None:
    if as_json:
        options.print_json(imported.model_dump())
    else:
        print(inert("\n".join(imported.lines())))
