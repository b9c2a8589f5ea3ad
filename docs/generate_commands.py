"""Writes reference/commands.md from the command tree. Run it with `make docs`."""

import copy
import enum
import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer

from orchestrator._cli import app

PAGE = Path(__file__).parent / "reference" / "commands.md"
INTRODUCTION = """\
<!-- Written by `make docs` from the commands' own help. Edit that, and not this page. -->

# Commands

Every command also takes `-h` or `--help`, which prints its part of this page.
[Command-line conventions](command-line.md) has the exit codes, the variables, and what `PACK` and
`RUN` may be."""

# Typer keeps the classes of its commands and parameters private.
Command = Any
Parameter = Any


def render(root: Command) -> str:
    """The whole page: a list of the commands, then a section for each."""
    commands = list(walk("orchestrate", root))
    contents = [
        [f"[`{path}`](#{path.replace(' ', '-')})", prose(description(command).split("\n\n")[0])]
        for path, command in commands[1:]
    ]
    blocks = [INTRODUCTION, table(["Command", "Job"], contents)]
    for path, command in commands:
        blocks.extend(section(path, command))
    return "\n\n".join(filter(None, blocks)) + "\n"


def walk(path: str, command: Command) -> Iterator[tuple[str, Command]]:
    yield path, command
    for name, below in getattr(command, "commands", {}).items():
        if not below.hidden:
            yield from walk(f"{path} {name}", below)


def section(path: str, command: Command) -> list[str]:
    shown = [parameter for parameter in command.params if not parameter.hidden]
    arguments = [parameter for parameter in shown if parameter.param_type_name == "argument"]
    flags = [parameter for parameter in shown if parameter.param_type_name == "option"]
    context = typer.Context(command)

    usage = [path, *(argument_usage(argument) for argument in arguments)]
    usage.extend(f"{flag.opts[0]} {placeholder(flag)}" for flag in flags if flag.required)
    if any(not flag.required for flag in flags):
        usage.append("[OPTIONS]")
    if hasattr(command, "commands"):
        usage.append("COMMAND")

    columns = ["Values", "Default", "Meaning"]
    argument_rows = [[f"`{placeholder(one)}`", *details(one, context)] for one in arguments]
    flag_rows = [[flag_names(one), *details(one, context)] for one in flags]
    return [
        f"## {path}",
        prose(description(command)),
        f"```text\n{' '.join(usage)}\n```",
        table(["Argument", *columns], argument_rows),
        table(["Flag", *columns], flag_rows),
    ]


def description(command: Command) -> str:
    return inspect.cleandoc(command.help or "")


def placeholder(parameter: Parameter) -> str:
    return str(parameter.metavar or parameter.name.upper())


def argument_usage(argument: Parameter) -> str:
    name = placeholder(argument)
    if argument.nargs == -1 and not name.endswith("..."):
        name += "..."
    return name if argument.required else f"[{name}]"


def flag_names(flag: Parameter) -> str:
    names = [f"`{name}`" for name in sorted([*flag.opts, *flag.secondary_opts], key=len)]
    if not flag.is_flag:
        names[-1] = f"{names[-1][:-1]} {placeholder(flag)}`"
    return ", ".join(names)


def details(parameter: Parameter, context: typer.Context) -> list[str]:
    return [values(parameter, context), default(parameter), prose(parameter.help or "")]


def values(parameter: Parameter, context: typer.Context) -> str:
    """The choices or the range, and whether several may be given."""
    # Only the help spells out the choices, and only where no metavar stands in for them.
    unnamed = copy.copy(parameter)
    unnamed.metavar = None
    heading, _ = unnamed.get_help_record(context)
    parts = []
    if choices := re.search(r"[\w.-]+(\|[\w.-]+)+", heading):
        parts.append(", ".join(f"`{choice}`" for choice in choices[0].split("|")))

    least, most = parameter.min, parameter.max
    if least is not None and most is not None:
        parts.append(f"{number(least)} to {number(most)}")
    elif least is not None:
        parts.append(f"At least {number(least)}")
    elif most is not None:
        parts.append(f"At most {number(most)}")

    if parameter.multiple or parameter.nargs == -1:
        parts.append("One or more")
    return ". ".join(parts)


def number(value: float) -> str:
    return f"{value:,}".removesuffix(".0")


def default(parameter: Parameter) -> str:
    if parameter.required:
        return "Required"
    if isinstance(parameter.show_default, str):
        return prose(parameter.show_default)
    value = parameter.default
    if value is None or value is False:
        return ""
    several = value if isinstance(value, list | tuple) else [value]
    return ", ".join(f"`{one.value if isinstance(one, enum.Enum) else one}`" for one in several)


def prose(text: str) -> str:
    """Help as Markdown: outside code, nothing may read as HTML, emphasis or a formula."""
    return re.sub(r"(`[^`]*`)|[<*$]", lambda found: found[1] or f"\\{found[0]}", text)


def table(header: list[str], rows: list[list[str]]) -> str:
    """Without the columns that are empty throughout."""
    if not rows:
        return ""
    used = [column for column in range(len(header)) if any(row[column] for row in rows)]
    lines = []
    for row in [header, ["---"] * len(header), *rows]:
        cells = [" ".join(row[column].split()).replace("|", "\\|") for column in used]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(render(typer.main.get_command(app)), encoding="utf-8")
