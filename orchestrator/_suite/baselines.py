"""Finds the earlier night that a suite's run is held against. No gate passes on comparing nothing."""

from pathlib import Path

from orchestrator._analysis.gates import Gate
from orchestrator._errors import InputError
from orchestrator._eval.baseline import baseline_differences, pairs_any, require_whole_run
from orchestrator._eval.preparation import Prepared
from orchestrator._store import aspects, compatibility
from orchestrator._store.reader import RunFolder

from .history import History, Record


def baseline_from_history(
    which: str, history: History, night: str, name: str, prepared: Prepared
) -> Path | Gate:
    """The baseline's folder, or else a gate that says why there is none."""
    require_whole_run(prepared.manifest)
    if history.is_first(night):
        why = "This is the first night, so there is nothing to compare with."
        return Gate(name="baseline", status="skipped", why=why)
    try:
        record = _chosen(which, history.before(night, name), name)
        baseline = RunFolder(history.home / record.night / record.name)
        _require_shared_task(baseline, record.night, prepared)
    except InputError as error:
        # Refusing would stop every later night too, since none could become the baseline.
        condition = "is whole" if which == "previous" else "is whole and fails no gate"
        why = f"{error}\nIf this run {condition}, it is the next night's baseline."
        return Gate(name="baseline", status="undecided", why=why)
    return baseline.path


def _chosen(which: str, earlier: list[Record], name: str) -> Record:
    if not earlier:
        raise InputError(f"No earlier night has a run named {name}. It is new, or was renamed.")
    whole = [record for record in earlier if record.scored >= record.planned]
    if not whole:
        raise InputError("No earlier night has a score for every episode of this run.")
    usable = [record for record in whole if which == "previous" or record.exit_code != 1]
    if not usable:
        raise InputError("This run failed a gate on every earlier night on which it was whole.")
    return usable[-1]


def _require_shared_task(baseline: RunFolder, night: str, prepared: Prepared) -> None:
    differences = baseline_differences(baseline, prepared.identity, prepared.at_hand)
    if not pairs_any(differences):
        changed = compatibility.described(differences, aspects.TO_COMPARE)
        how = "; ".join(changed) or "it played other tasks"
        raise InputError(f"No task is as it was on the night {night} ({how}).")
