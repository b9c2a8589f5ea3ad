"""What the gates decided, in the terminal."""

from rich.console import Console

from orchestrator._analysis.gates import Decision, Gate

from . import compare_view
from .text import say

_STYLES = {"passed": "green", "failed": "bold red", "undecided": "yellow", "skipped": "yellow"}


def print_decision(out: Console, decision: Decision) -> None:
    for gate in decision.gates:
        say(out, gate_line(gate), _STYLES[gate.status])
    for line in against_baseline(decision):
        say(out, f"  {line}")


def gate_line(gate: Gate) -> str:
    return f"Gate {gate.name}: {gate.status}. {gate.why}"


def against_baseline(decision: Decision) -> list[str]:
    if not (comparison := decision.comparison):
        return []
    return [
        *compare_view.findings(comparison),
        *compare_view.cautions(comparison),
        *compare_view.changes(comparison),
        *(f"The set-up differs in {each}" for each in comparison.setup_differences[:10]),
    ]
