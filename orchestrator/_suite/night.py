"""One night of a suite: an ordinary run for each pack and model, with its gates and history."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from orchestrator._analysis.gates import Decision, Gate, Gates
from orchestrator._analysis.summary import Summary
from orchestrator._errors import InputError, OrchestrateError
from orchestrator._eval import resume
from orchestrator._eval.baseline import check_before_run, decide, shared_tasks
from orchestrator._eval.preparation import Prepared, prepare
from orchestrator._eval.run import Outcome
from orchestrator._eval.settings import Settings
from orchestrator._files.locks import folder_lock
from orchestrator._store.reader import MANIFEST, STAGED, RunFolder

from .file import FOLDER_NAME, GateOptions, ModelEntry, read_suite, run_settings
from .history import History, Record

_FROM_HISTORY = ("previous", "last-passed")
_NIGHTS_SHOWN = 7


@dataclass(frozen=True)
class PlannedRun:
    name: str
    settings: Settings
    gates: Gates
    no_baseline: Gate | None
    """Stands in for the baseline's gate where the history offers none."""


@dataclass(frozen=True)
class Night:
    suite: str
    home: Path
    name: str
    runs: list[PlannedRun]


class SuiteRun(BaseModel):
    name: str
    run_folder: str
    exit_code: int
    problem: str | None = None
    """Why it stopped early, or never started."""
    summary: Summary | None = None
    decision: Decision | None = None
    history: list[Record] = []

    @property
    def folder(self) -> RunFolder:
        return RunFolder(Path(self.run_folder))


class NightReport(BaseModel):
    suite: str
    night: str
    folder: str
    exit_code: int
    runs: list[SuiteRun]


def plan_night(
    path: Path, out: Path | None = None, night: str | None = None, **overrides: Any
) -> Night:
    """Checks every run before the first starts. `overrides` replace fields of each Settings."""
    suite, document = read_suite(path)
    home, night = out or Path("runs", suite.name), night or f"{datetime.now(UTC):%Y-%m-%d}"
    if not re.fullmatch(FOLDER_NAME, night):
        raise InputError(f"--night {night}: must be letters, digits, '.', '_' and '-'.")
    history, runs = History(home), dict[str, PlannedRun]()
    for index, entry in enumerate(suite.packs):
        options = suite.options_for(entry)
        for who in suite.models:
            settings = replace(run_settings(entry.pack, who, options, path.parent), **overrides)
            try:
                prepared = prepare(settings)
                name = f"{entry.label or prepared.pack.name}--{who.label or _label(who)}"
                if name.lower() in runs:
                    raise InputError(f"two runs would be named {name}. Give one a `label`.")
                folder = home / night / name
                prepared = replace(prepared, settings=replace(settings, out=folder, resume=True))
                _require_resumable(folder, prepared)
                earlier = history.before(night, name)
                gates, absent = _gates(options.gates, prepared, path.parent, home, earlier)
            except InputError as error:
                raise document.error(("packs", index), str(error)) from None
            runs[name.lower()] = PlannedRun(name, prepared.settings, gates, absent)
    return Night(suite.name, home, night, list(runs.values()))


def run_night(night: Night, play: Callable[[Settings], Outcome]) -> NightReport:
    runs: list[SuiteRun] = []
    with folder_lock(night.home, "another command is running this suite. Wait for it."):
        history = History(night.home)
        for planned in night.runs:
            run = SuiteRun(name=planned.name, run_folder=str(planned.settings.out), exit_code=3)
            if runs and runs[-1].exit_code == 130:
                run.problem, run.exit_code = "Interrupted before it started.", 130
            else:
                try:
                    _conclude(run, play(planned.settings), planned, night.name, history)
                # One provider's missing key must not cost the other models their night.
                except OrchestrateError as error:
                    run.problem, run.exit_code = str(error), error.exit_code
                except KeyboardInterrupt:
                    run.problem, run.exit_code = "Interrupted.", 130
            runs.append(run)
    codes = {run.exit_code for run in runs}
    # 2 says that nothing ran.
    exit_code = 2 if codes == {2} else max(3 if code == 2 else code for code in codes)
    return NightReport(
        suite=night.suite,
        night=night.name,
        folder=str(night.home / night.name),
        exit_code=exit_code,
        runs=runs,
    )


def _conclude(
    run: SuiteRun, outcome: Outcome, planned: PlannedRun, night: str, history: History
) -> None:
    folder, summary = RunFolder(outcome.path), outcome.summary
    run.summary = summary
    run.decision = decide(folder, summary, planned.gates, planned.settings.at_hand)
    if planned.no_baseline:
        run.decision.gates.append(planned.no_baseline)
    run.problem = "Interrupted." if outcome.interrupted else outcome.failure
    run.exit_code = 130 if outcome.interrupted else run.decision.exit_code
    model = folder.manifest.models.get("agent")
    record = Record(
        **summary.model_dump(include=set(Record.model_fields) - {"pack"}),
        night=night,
        name=run.name,
        pack=folder.manifest.pack,
        resolved=model.resolved if model else [],
        exit_code=run.exit_code,
    )
    history.add(record)
    run.history = [*history.before(night, run.name), record][-_NIGHTS_SHOWN:]


def _label(who: ModelEntry) -> str:
    words = "-".join(filter(None, [who.agent and Path(who.agent).name, who.model]))
    return re.sub(r"[^A-Za-z0-9._-]+", "-", words)[:100]


def _require_resumable(folder: Path, prepared: Prepared) -> None:
    # Staged scores are moved in, and the run checked, only once its folder is locked.
    if (folder / MANIFEST).exists() and not (folder / STAGED).exists():
        try:
            resume.check_resumable(RunFolder(folder), prepared)
        except InputError as error:
            raise InputError(f"{error}\nIn a suite, start another with --night NAME.") from None


def _gates(
    asked: GateOptions, prepared: Prepared, beside: Path, home: Path, earlier: list[Record]
) -> tuple[Gates, Gate | None]:
    gates = Gates(asked.min_pass_rate, None, asked.accept_upper_bound)
    if asked.baseline not in _FROM_HISTORY:
        gates = replace(gates, baseline=beside / asked.baseline if asked.baseline else None)
        check_before_run(gates, prepared)
        return gates, None
    usable = [
        record
        for record in earlier
        if record.scored >= record.planned
        and (asked.baseline == "previous" or record.exit_code != 1)
    ]
    if not usable:
        why = "No earlier night can serve as a baseline."
        return gates, Gate(name="baseline", status="skipped", why=why)
    baseline = RunFolder(home / usable[-1].night / usable[-1].name)
    try:
        shared = shared_tasks(baseline, prepared.identity, prepared.at_hand)
    except InputError as error:
        # Refusing would stop every later night too, since none could become the baseline.
        why = f"{error}\nThis night is the next one's baseline."
        return gates, Gate(name="baseline", status="undecided", why=why)
    if not shared:
        why = f"Every task has changed since {usable[-1].night}, so the history starts afresh."
        return gates, Gate(name="baseline", status="skipped", why=why)
    return replace(gates, baseline=baseline.path), None
