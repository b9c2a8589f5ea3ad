"""Turns a run's figures into a pass or a failure for CI. Only the agent can fail a gate."""

from typing import Literal

from pydantic import BaseModel

from orchestrator._errors import InputError, OrchestrateError
from orchestrator._settings import Gates
from orchestrator._store.manifest import Manifest

from .comparison import Comparison
from .summary import Summary

Status = Literal["passed", "failed", "undecided", "skipped"]

NO_JUDGE = "Add a judge model, or accept upper bounds (--accept-upper-bound)."


class Gate(BaseModel):
    """What one gate decided, and why."""

    name: str
    """`min-pass-rate`, `baseline`, `policy`, `must-pass GLOB`, or a threshold such as `NAME>=X`."""
    status: Status
    why: str
    tasks: list[str] = []
    """Those of `episodes`."""
    episodes: list[str] = []
    """The ones that failed it, the most telling first."""
    command: str | None = None
    """Opens the first of them."""


class Decision(BaseModel):
    """What all of a run's gates decided."""

    whole: bool
    gates: list[Gate]
    comparison: Comparison | None = None

    @property
    def exit_code(self) -> int:
        statuses = {gate.status for gate in self.gates}
        if not self.whole:
            return 3
        if "failed" in statuses:
            return 1
        return 3 if "undecided" in statuses else 0


def require_named_agent(manifest: Manifest) -> None:
    if not manifest.agent_named:
        raise InputError(
            "With no model, the reference agent plays, and it would pass any gate. Add --model "
            "NAME, or --agent reference if the pack is what you mean to test."
        )


def decide(
    summary: Summary, gates: Gates, against_baseline: Comparison | OrchestrateError | None = None
) -> Decision:
    """The gates that figures alone decide. `episode_gates` has the others."""
    decision = Decision(whole=summary.whole, gates=[])
    if gates.min_pass_rate is not None:
        decision.gates.append(_floor(summary, gates.min_pass_rate, gates.accept_upper_bound))
    if isinstance(against_baseline, Comparison):
        decision.comparison = comparison = against_baseline
        decision.gates += [_change(comparison, gates.accept_upper_bound), _policy(comparison)]
    elif against_baseline:
        decision.gates.append(Gate(name="baseline", status="undecided", why=str(against_baseline)))
    undecide_unless_whole(decision.gates, summary)
    return decision


def undecide_unless_whole(gates: list[Gate], summary: Summary) -> None:
    if summary.whole:
        return
    for gate in gates:
        why = f"Only {summary.scored:,} of {summary.planned:,} are scored."
        if gate.status == "failed":
            why += f" So far: {gate.why}"
        gate.status, gate.why = "undecided", why


def _floor(summary: Summary, least: float, accept_upper_bound: bool) -> Gate:
    def gate(status: Status, why: str) -> Gate:
        return Gate(name="min-pass-rate", status=status, why=why)

    if summary.pass_rate is None:
        return gate("undecided", "No episode has a score.")
    passed, floor = f"{summary.passed:,} of {summary.scored:,} passed", f"{least * 100:g}%"
    if summary.pass_rate < least:
        return gate("failed", f"{passed}, which is below {floor}.")
    if (summary.passed - summary.upper_bound_passes) / summary.scored >= least:
        return gate("passed", f"{passed}, which reaches {floor}.")
    why = (
        f"{passed}, which reaches {floor} only as an upper bound: a judge could fail "
        f"{summary.upper_bound_passes:,} of them."
    )
    if accept_upper_bound:
        return gate("passed", why)
    return gate("undecided", f"{why} {NO_JUDGE}")


def _change(comparison: Comparison, accept_upper_bound: bool) -> Gate:
    def gate(status: Status, why: str) -> Gate:
        return Gate(name="baseline", status=status, why=why)

    baseline = comparison.first.folder
    if comparison.verdict == "worse":
        where = f" in {', '.join(comparison.worse_figures)}" if comparison.worse_figures else ""
        return gate("failed", f"Significantly worse than {baseline}{where}.")
    if comparison.verdict == "incomplete":
        return gate("undecided", "Some episodes have no score.")
    why = f"Not significantly worse than {baseline}."
    if not comparison.second.upper_bound_passes:
        return gate("passed", why)
    why += " The pass rate is only an upper bound, and a judge could find a regression."
    if accept_upper_bound:
        return gate("passed", why)
    return gate("undecided", f"{why} {NO_JUDGE}")


def _policy(comparison: Comparison) -> Gate:
    if rules := comparison.new_blocking_violations:
        why = f"Blocking rules that the baseline kept are broken: {', '.join(rules)}."
        return Gate(name="policy", status="failed", why=why)
    return Gate(name="policy", status="passed", why="No new blocking violation on paired tasks.")
