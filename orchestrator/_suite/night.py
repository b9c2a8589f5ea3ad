"""One night of a suite: an ordinary run for each pack, model and prompt, with its gates and history."""

import itertools
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from orchestrator._analysis.gates import Decision, Gate
from orchestrator._analysis.summary import Summary
from orchestrator._episode.players import is_foreign
from orchestrator._errors import InputError, OrchestrateError
from orchestrator._eval import resume
from orchestrator._eval.budget import is_uncounted
from orchestrator._eval.gating import check_planned
from orchestrator._eval.preparation import Prepared, prepare
from orchestrator._eval.run import Outcome
from orchestrator._eval.sweep.hazard_file import hazards_of
from orchestrator._eval.sweep.planning import as_stored
from orchestrator._eval.sweep.stamp import stamped
from orchestrator._files.locks import folder_lock
from orchestrator._settings import (
    Gates,
    Outputs,
    Settings,
    declarations,
)
from orchestrator._store.derived import REPORT, remove_files
from orchestrator._store.reader import MANIFEST, MARKDOWN, STAGED, RunFolder

from .baselines import baseline_from_history
from .current import as_it_stands
from .file import FOLDER_NAME, ModelEntry, PromptEntry, read_suite
from .history import History, Record
from .names import run_name

_NIGHTS_SHOWN = 7


@dataclass(frozen=True)
class PlannedRun:
    """One run of a night. Its gates are apart from its settings, as the night decides them."""

    name: str
    settings: Settings
    gates: Gates
    no_baseline: Gate | None
    """Stands in for the baseline's gate where the history offers none."""
    reports_own_usage: bool


@dataclass(frozen=True)
class Night:
    """The runs of one night, each checked and none started."""

    suite: str
    home: Path
    name: str
    runs: list[PlannedRun]
    outputs: Outputs


class SuiteRun(BaseModel):
    """How one run of a night ended."""

    name: str
    run_folder: str
    exit_code: int
    problem: str | None = None
    """Why it stopped early, or never started."""
    summary: Summary | None = None
    decision: Decision | None = None
    history: list[Record] = []
    escapes_budget: bool = Field(default=False, exclude=True)
    """The run has a budget, and its agent reported no usage."""

    @property
    def folder(self) -> RunFolder:
        return RunFolder(Path(self.run_folder))


class NightReport(BaseModel):
    """How a night ended, as `--json` prints it."""

    suite: str
    night: str
    folder: str
    exit_code: int
    runs: list[SuiteRun]


def plan_night(
    path: Path, out: Path | None = None, night: str | None = None, **flags: Any
) -> Night:
    """Checks every run before the first starts. `flags` are settings that replace the file's."""
    suite, document = read_suite(path)
    flags = {keyword: value for keyword, value in flags.items() if value}
    of_night = suite.night_keywords(path.parent)
    home = out or of_night.get("out") or Path("runs", suite.name)
    outputs = Outputs(**{key: flags.pop(key, of_night.get(key)) for key in declarations(Outputs)})
    night = night or f"{datetime.now(UTC):%Y-%m-%d}"
    if not re.fullmatch(FOLDER_NAME, night):
        raise InputError(f"--night {night}: must be letters, digits, '.', '_' and '-'.")
    planned, history = Night(suite.name, home, night, [], outputs), History(home)
    players: list[ModelEntry | None] = [*suite.models] or [None]
    prompts: list[PromptEntry | None] = [*suite.prompts] or [None]
    for index, entry in enumerate(suite.packs):
        for who, prompt in itertools.product(players, prompts):
            try:
                prepared = prepare(suite.run_settings(entry, who, path, flags, prompt))
                prepared = stamped(prepared, hazards_of(prepared.settings.sweep))
                name = run_name(entry.label or prepared.pack.name, who, prompt, prepared.settings)
                if any(run.name.lower() == name.lower() for run in planned.runs):
                    raise InputError(f"two runs would be named {name}. Give one a `label`.")
                run = _planned_run(name, prepared, planned, history, suite.history_baseline(entry))
            except InputError as error:
                raise document.error(("packs", index), str(error)) from None
            planned.runs.append(run)
    return planned


def _planned_run(
    name: str, prepared: Prepared, night: Night, history: History, from_history: str | None
) -> PlannedRun:
    asked, folder = prepared.settings, night.home / night.name / name
    settings = replace(asked, folders=replace(asked.folders, out=folder), gates=Gates())
    prepared = replace(prepared, settings=settings)
    _require_resumable(folder, prepared, asked.folders.resume)
    check_planned(asked.gates, prepared)
    reports_own_usage = (
        is_foreign(prepared.manifest.agent, prepared.pack) and not prepared.models.agent
    )
    run = PlannedRun(name, settings, asked.gates, None, reports_own_usage)
    if not from_history:
        return run
    found = baseline_from_history(from_history, history, night.name, name, prepared)
    if isinstance(found, Gate):
        return replace(run, no_baseline=found)
    return replace(run, gates=replace(asked.gates, baseline=found))


def run_night(
    night: Night, play: Callable[[Settings], Outcome], after_each: Callable[[], None] = lambda: None
) -> NightReport:
    """The page of trends is removed before it would be out of date. `after_each` can remake it."""
    runs: list[SuiteRun] = []
    with folder_lock(night.home, "another command is running this suite. Wait for it."):
        history = History(night.home)
        remove_files(night.home / night.name, [MARKDOWN])
        for planned in night.runs:
            run = SuiteRun(
                name=planned.name, run_folder=str(planned.settings.folders.out), exit_code=3
            )
            if runs and runs[-1].exit_code == 130:
                run.problem, run.exit_code = "Interrupted before it started.", 130
            else:
                try:
                    outcome = play(planned.settings)
                    remove_files(night.home, [REPORT])
                    _conclude(run, outcome, planned, night, history)
                # One provider's missing key must not cost the other models their night.
                except OrchestrateError as error:
                    run.problem, run.exit_code = str(error), error.exit_code
                except KeyboardInterrupt:
                    run.problem, run.exit_code = "Interrupted.", 130
                after_each()
            runs.append(run)
    return NightReport(
        suite=night.suite,
        night=night.name,
        folder=str(night.home / night.name),
        exit_code=_exit_code({run.exit_code for run in runs}),
        runs=runs,
    )


def _exit_code(codes: set[int]) -> int:
    """2 says that nothing ran, so beside a run that did it becomes 3."""
    if 2 in codes and codes != {2}:
        return max(codes | {3})
    return max(codes)


def _conclude(
    run: SuiteRun, outcome: Outcome, planned: PlannedRun, night: Night, history: History
) -> None:
    folder, summary = RunFolder(outcome.path), outcome.summary
    run.summary = summary
    run.decision = outcome.decide(planned.gates)
    if planned.no_baseline:
        run.decision.gates.append(planned.no_baseline)
    if outcome.interrupted:
        run.problem, run.exit_code = "Interrupted.", 130
    else:
        run.problem, run.exit_code = outcome.failure, run.decision.exit_code
    model = folder.manifest.models.get("agent")
    if planned.reports_own_usage:
        budget = planned.settings.budget
        run.escapes_budget = any(is_uncounted(result, budget) for result in folder.results())
    record = Record(
        **summary.model_dump(include=set(Record.model_fields) - {"pack"}),
        suite=night.suite,
        night=night.name,
        name=run.name,
        pack=folder.manifest.pack,
        resolved=model.resolved if model else [],
        exit_code=run.exit_code,
    )
    history.add(record)
    shown = [*history.before(night.name, run.name), record][-_NIGHTS_SHOWN:]
    run.history = [as_it_stands(one, night.home) for one in shown]


def _require_resumable(folder: Path, prepared: Prepared, resumes: bool) -> None:
    # Staged scores are moved in, and the run checked, only once its folder is locked.
    if not (folder / MANIFEST).exists() or (folder / STAGED).exists():
        return
    try:
        if not resumes:
            raise InputError(f"{folder}: already holds a run, and `resume` is false.")
        resume.require_same_settings(RunFolder(folder), prepared.manifest)
        # A sweep whose plan is lost is checked as it starts, once it has found its routes again.
        planned = as_stored(prepared) if prepared.manifest.sweep else prepared
        if planned:
            resume.check_resumable(RunFolder(folder), planned)
    except InputError as error:
        raise InputError(f"{error}\nIn a suite, start another with --night NAME.") from None
