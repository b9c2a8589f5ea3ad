"""The docs' links lead somewhere, and their command lines name only what exists."""

import enum
import functools
import re
from typing import Annotated

import typer

from docs import generate_commands
from orchestrator._cli import app
from tests.support.cli import REPO

INDEX = REPO / "docs/README.md"
MANUAL = sorted(REPO.glob("docs/**/*.md"))
PAGES = [
    REPO / "README.md",
    REPO / "scorers/README.md",
    REPO / "SECURITY.md",
    *MANUAL,
    *sorted(REPO.glob("tasks/*/README.md")),
]
COMMANDS = typer.main.get_command(app)
CODE = re.compile(r"^```.*?^```$|`[^`]+`|^    orchestrate [^\n]*", re.M | re.S)


def links(page):
    targets = re.findall(r"\]\(([^)\s]+)\)", CODE.sub("code", page.read_text()))
    parts = [target.partition("#") for target in targets if "://" not in target]
    return [((page.parent / file).resolve() if file else page, anchor) for file, _, anchor in parts]


@functools.cache
def anchors(page):
    """As GitHub makes them."""
    prose = re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.M | re.S)
    headings = re.findall(r"^#+ (.*)", prose, re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def command_lines(page):
    for code in CODE.findall(page.read_text()):
        joined = code.replace("\\\n" if code.startswith("```") else "\n", " ")
        yield from re.findall(
            r"(?<![\w-])(?<!--sandbox )(?<!cleanup )orchestrate ([^\n`#|>]+)", joined
        )


def unknown_words(line):
    line = re.sub(r'"[^"]*"', "VALUE", line)
    words, command = re.findall(r"[^\s\[\]]+", line), COMMANDS
    while words and hasattr(command, "commands") and not re.match("-|COMMAND|OPTIONS", words[0]):
        if (name := words.pop(0)) not in command.commands:
            return [name]
        command = command.commands[name]
    flags = {"--help", *(flag for parameter in command.params for flag in parameter.opts)}
    return [word for word in words if word.startswith("-") and word not in flags]


def test_every_link_resolves():
    broken = [
        f"{page.relative_to(REPO)}: {file.name}#{anchor}"
        for page in PAGES
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert not broken


def test_the_index_reaches_every_page():
    unlisted = set(MANUAL) - {INDEX, *(file for file, _ in links(INDEX))}
    assert not unlisted, "Give each of these a line in docs/README.md."


def test_the_readme_leads_to_the_index():
    assert INDEX in {file for file, _ in links(REPO / "README.md")}


def test_every_command_line_names_what_exists():
    lines = {line for page in PAGES for line in command_lines(page)}
    assert len(lines) > 50
    assert not {line: words for line in lines if (words := unknown_words(line))}


def test_a_wrong_command_or_flag_is_noticed():
    assert unknown_words("import tau3 retail") == ["tau3"]
    assert unknown_words("show RUN [--full] --out x") == ["--out"]
    assert unknown_words('import git . --test "pytest -q" -x') == ["-x"]


def test_the_reference_of_commands_is_current():
    current = generate_commands.PAGE.read_text("utf-8") == generate_commands.render(COMMANDS)
    assert current, "docs/reference/commands.md is stale. Run `make docs`."


def test_the_reference_describes_a_nested_command():
    root, group = typer.Typer(add_completion=False), typer.Typer(help="Hot drinks.")
    root.add_typer(group, name="brew")
    Size = enum.StrEnum("Size", ["small", "large"])

    @group.command(help="Make tea.")
    def tea(
        leaves: Annotated[list[str], typer.Argument(metavar="LEAF")],
        size: Annotated[Size, typer.Option(metavar="S", help="A <cup> | a `<pot>`.")] = Size.small,
        sugar: Annotated[int, typer.Option(min=0, max=3)] = 0,
        secret: Annotated[bool, typer.Option(hidden=True)] = False,
    ): ...

    page = generate_commands.render(typer.main.get_command(root))
    assert "| [`orchestrate brew tea`](#orchestrate-brew-tea) | Make tea. |" in page
    assert "\norchestrate brew tea LEAF... [OPTIONS]\n" in page
    assert r"| `--size S` | `small`, `large` | `small` | A \<cup> \| a `<pot>`. |" in page
    assert "| `--sugar SUGAR` | 0 to 3 | `0` |" in page
    assert "--secret" not in page
