"""What is public stays. docs/design/contributing.md says what may be added."""

import importlib
import re
import subprocess
import sys

import pytest

from tests.support.cli import REPO
from tests.support.surface import MODULES, PINNED, surface


def entries(text):
    return [line for line in text.splitlines() if line and not line.startswith("#")]


def test_the_surface_is_as_pinned():
    pinned, found = set(entries(PINNED.read_text())), set(entries(surface()))
    assert not sorted(pinned - found), "Users rely on these. Put them back."
    assert not sorted(found - pinned), (
        "These would be public for ever. Hide them, or run `python -m tests.support.surface`."
    )


def test_all_that_is_public_is_documented():
    # The generated page names every flag unasked, so it is no proof that one is explained.
    manual = set((REPO / "docs").rglob("*.md")) - {REPO / "docs/reference/commands.md"}
    pages = [REPO / "README.md", *sorted(manual)]
    text = "\n".join(page.read_text() for page in pages)
    code = " ".join(re.findall(r"```.*?```|`[^`]+`", text, re.S))
    words = {*re.findall(r"\w+", code), *re.findall(r"--[\w-]+", code)}

    def name(entry):
        if flag := re.search(r"--[\w-]+", entry):
            return flag[0]
        return re.findall(r"\w+", re.split(r"(?<=\w)\(| [=<A-Z\[]| \w+\|", entry)[0])[-1]

    named = {entry: name(entry) for entry in entries(PINNED.read_text())}
    missing = [entry for entry, word in named.items() if word not in words and "__" not in word]
    assert not missing, "\n".join(["Document these in docs/:", *missing])


@pytest.mark.parametrize("name", MODULES)
def test_a_module_shows_only_what_it_exports(name):
    module = importlib.import_module(name)
    shown = {n for n in dir(module) if not n.startswith("_") and f"{name}.{n}" not in MODULES}
    assert shown == set(module.__all__)


def test_every_other_module_is_private():
    found = {path.stem for path in (REPO / "orchestrator").glob("[!_]*") if path.name != "py.typed"}
    assert {"orchestrator", *(f"orchestrator.{name}" for name in found)} == set(MODULES)


def test_help_imports_only_typer_and_the_commands():
    script = """
import sys, typer
before = set(sys.modules)
from orchestrator._cli import main
try:
    main()
finally:
    print(*set(sys.modules) - before, file=sys.stderr)
"""
    done = subprocess.run([sys.executable, "-c", script, "--help"], capture_output=True, text=True)
    assert done.returncode == 0 and "eval" in done.stdout
    light = (*sys.stdlib_module_names, "typer", "click")
    more = {name for name in done.stderr.split() if name.split(".")[0] not in light}
    ours = {".".join(name.split(".")[:2]) for name in more}
    assert ours == {
        f"orchestrator{end}"
        for end in ("", "._cli", "._collector", "._errors", "._settings", "._streams", "._terminal")
    }
