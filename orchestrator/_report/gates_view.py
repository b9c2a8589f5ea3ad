"""What the gates decided, in words and in the terminal."""

from rich.console import Console

from orchestrator._analysis.gates import Decision, Gate

from . import compare_view
from .prompt_view import print_prompt_changes
from .text import listed, paragraph, say

OPEN_ONE = "Open one:"

_STYLES = {"passed": "green", "failed": "bold red", "undecided": "yellow", "skipped": "yellow"}
_MOST_NAMED = 10
_FILE_ROOM = 500
_TERMINAL_ROOM = 78
"""80 columns, less the indent."""


def print_prompts_compared(out: Console, decision: Decision | None) -> None:
    """This goes above the pass rate, which a long difference would push off the screen."""
    if decision and decision.comparison:
        print_prompt_changes(out, decision.comparison)


def print_decision(out: Console, decision: Decision) -> None:
    named: list[str] = []
    for gate in decision.gates:
        paragraph(out, gate_line(gate), _STYLES[gate.status])
        if gate.name == "baseline":
            for line in against_baseline(decision):
                paragraph(out, f"  {line}")
        if gate.episodes and gate.episodes == named:
            say(out, "  The same episodes as the gate above.")
        else:
            for line in to_open(gate, _TERMINAL_ROOM):
                say(out, f"  {line}")
        named = gate.episodes


def gate_line(gate: Gate) -> str:
    return f"Gate {gate.name}: {gate.status}. {gate.why}"


def to_open(gate: Gate, room: int = _FILE_ROOM) -> list[str]:
    """What failed the gate, and the command that opens an episode."""
    lines = failures(gate, room)
    if not gate.command:
        return lines
    if len(line := f"{OPEN_ONE} {gate.command}") <= room:
        return [*lines, line]
    return [*lines, OPEN_ONE, gate.command]


def failures(gate: Gate, room: int = _FILE_ROOM) -> list[str]:
    """Each line names as many as fit in `room` characters, and at least one."""
    lines = []
    for title, names in (("Tasks", gate.tasks), ("Episodes", gate.episodes)):
        if names:
            longest_first = [f"{title}: {listed(names, n)}" for n in range(_MOST_NAMED, 0, -1)]
            fitting = (line for line in longest_first if len(line) <= room)
            lines.append(next(fitting, longest_first[-1]))
    return lines


def against_baseline(decision: Decision) -> list[str]:
    if not (comparison := decision.comparison):
        return []
    return [
        *compare_view.findings(comparison),
        *compare_view.cautions(comparison),
        *compare_view.changes(comparison),
        *(f"The set-up differs in {each}" for each in comparison.setup_differences[:10]),
    ]
