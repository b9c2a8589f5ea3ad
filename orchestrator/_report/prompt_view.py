"""What two runs' agents were told otherwise, in the terminal and in Markdown."""

import re

from rich.console import Console

from orchestrator._analysis.comparison import Comparison, PromptChange
from orchestrator._terminal import inert

from .text import counted, listed, say

_HEADING = "What the agent was told (- first run, + second run):"
_STYLES = {"-": "red", "+": "green", "…": "dim", "@": "bold"}
_ENOUGH_LINES = 60


def print_prompt_changes(out: Console, comparison: Comparison) -> None:
    """Nothing, where they were told the same."""
    if lines := _lines(comparison):
        say(out, _HEADING)
        for line in lines:
            say(out, line, _STYLES.get(line[0], ""))
        say(out)


def prompt_changes_markdown(comparison: Comparison) -> str:
    """Whole paragraphs, or nothing. All text of the runs' is inside a fence that it cannot close."""
    if not (text := inert("\n".join(_lines(comparison)))):
        return ""
    fence = "`" * (max(map(len, re.findall("`+", text + " ``"))) + 1)
    return f"{_HEADING}\n\n{fence}diff\n{text}\n{fence}\n\n"


def title(change: PromptChange) -> str:
    if not change.only_for:
        return change.of
    return f"{change.of}, for {counted(len(change.only_for), 'task')}: {listed(change.only_for, 3)}"


def _lines(comparison: Comparison) -> list[str]:
    lines: list[str] = []
    for index, change in enumerate(comparison.prompt_changes):
        if len(lines) >= _ENOUGH_LINES:
            rest = [one.of for one in comparison.prompt_changes[index:]]
            return [*lines, f"… and {listed(rest, 5)}, which `compare --html` shows"]
        lines += [f"@@ {title(change)} @@", *change.diff]
    return lines
