"""The command to type next, as it can be pasted into a shell."""

import contextlib
import json
import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console

from orchestrator._analysis.gates import Decision
from orchestrator._analysis.highlights import Example, Highlights
from orchestrator._analysis.overview import highlights_of
from orchestrator._analysis.summary import Summary
from orchestrator._episode.results import Result
from orchestrator._episode.stops import Handling, Stop
from orchestrator._redaction.masking import Masker, conceal_credentials
from orchestrator._settings import Settings
from orchestrator._store.reader import RunFolder
from orchestrator._store.spending import Spent
from orchestrator._terminal import as_argument

from .text import paragraph, say

_LASTING_ERRORS = {stop for stop in Stop if stop.handling is Handling.ERROR}
_MENDED_IN_THE_PACK = {Stop.BROKEN_TASK, Stop.IMAGE_FAULT, Stop.SERVICE_FAULT}
_AFTER_AN_EDIT = " (if you edit the task, give this folder to --reuse instead)"


@dataclass(frozen=True)
class Step:
    """What to do, and the arguments of `orchestrate` that do it."""

    purpose: str
    arguments: Sequence[str]


def print_steps(out: Console, steps: Sequence[Step]) -> None:
    for number, step in enumerate(steps):
        opening = "Then" if number else "Next,"
        paragraph(out, f"{opening} {step.purpose}:")
        say(out, f"  {shlex.join(['orchestrate', *step.arguments])}", "bold cyan")


def has_more_to_play(summary: Summary) -> bool:
    """A resume cannot mend what went wrong when a transcript was recorded."""
    return summary.partial or summary.errors > summary.stop_reasons.get(Stop.RECORDED_FAULT, 0)


def after_run(
    run: RunFolder,
    summary: Summary,
    highlights: Highlights,
    decision: Decision | None,
    resume: Step | None,
) -> list[Step]:
    """`resume` is known only to the command that played the run."""
    if not resume or not has_more_to_play(summary):
        return [to_look_into(run, decision, highlights)]
    # Resuming alone would meet these again.
    lasting = (result for result in run.results() if result.stop_reason in _LASTING_ERRORS)
    if first := min(lasting, key=_order, default=None):
        if first.stop_reason in _MENDED_IN_THE_PACK:
            resume = Step(resume.purpose + _AFTER_AN_EDIT, resume.arguments)
        return [_show("see the error, and mend its cause", run, first.episode_id), resume]
    return [resume]


def to_look_into(
    run: RunFolder, decision: Decision | None, highlights: Highlights | None = None
) -> Step:
    """Opens an error, or else what a gate blames, or else a failure, or else a pass."""
    if suspects := _suspects(decision):
        first = _most_urgent(run, suspects)
    else:
        first = (highlights or highlights_of(run)).first_to_open
    if first is None:
        return Step("write the report of what there is", ["report", as_argument(run.path)])
    if first.is_error:
        return _show("see why one had an error", run, first.episode_id)
    if not first.passed:
        return _show("see why one failed", run, first.episode_id)
    return _show("read an episode", run, first.episode_id)


def _most_urgent(run: RunFolder, suspects: dict[str, int]) -> Example | None:
    def urgency(result: Result) -> tuple[object, ...]:
        ranks = (suspects.get(name, len(suspects)) for name in (result.episode_id, result.task_id))
        return result.status != "error", min(ranks), bool(result.passed), _order(result)

    if not (first := min(run.results(), key=urgency, default=None)):
        return None
    is_error = first.status == "error"
    return Example(episode_id=first.episode_id, is_error=is_error, passed=bool(first.passed))


def _suspects(decision: Decision | None) -> dict[str, int]:
    """The episodes and tasks that the gates blame, each with its rank."""
    names: list[str] = []
    if decision:
        names += [name for gate in decision.gates for name in gate.episodes]
    if decision and (comparison := decision.comparison):
        for episodes in comparison.new_blocking_violations.values():
            names += episodes
        names += [pair.task_id for pair in comparison.regressed]
    return {name: rank for rank, name in enumerate(dict.fromkeys(names))}


def _order(result: Result) -> tuple[int, str]:
    """The same whichever episode finished first."""
    return result.trial, result.episode_id


def _show(purpose: str, run: RunFolder, episode_id: str) -> Step:
    return Step(purpose, ["show", as_argument(run.path), episode_id])


def to_resume(run: Path, settings: Settings) -> Step:
    """This `eval` again. With a budget that is spent it would play nothing, so that is raised."""
    purpose = "play the episodes that have no score"
    changes: dict[str, str | None] = {"--out": as_argument(run)}
    spent, budget = Spent.so_far(run), settings.budget
    if budget.max_tokens is not None and spent.tokens >= budget.max_tokens:
        changes["--max-tokens"] = str(max(2 * spent.tokens, 100_000))
        purpose += f", with --max-tokens raised to {changes['--max-tokens']}"
    if budget.max_cost is not None and spent.unpriced:
        changes["--max-cost"] = None
        purpose += ", with no --max-cost"
    elif budget.max_cost is not None and spent.cost_usd >= budget.max_cost:
        changes["--max-cost"] = f"{max(2 * spent.cost_usd, 0.01):.2f}"
        purpose += f", with --max-cost raised to {changes['--max-cost']}"
    return repeated(purpose, changes, *([] if settings.folders.resume else ["--resume"]))


def repeated(purpose: str, changes: dict[str, str | None], *switches: str) -> Step:
    """The command that is running, with these flags set, or dropped where their value is None."""
    typed = sys.argv[1:]
    end = typed.index("--") if "--" in typed else len(typed)
    words, arguments = iter(typed[:end]), []
    for word in words:
        if word in changes:
            next(words, None)
        elif word.partition("=")[0] not in changes:
            arguments.append(word)
    arguments += switches
    for flag, value in changes.items():
        if value is not None:
            arguments += [flag, value]
    arguments += typed[end:]
    masked = _without_credentials(arguments)
    if masked != arguments:
        purpose += " (put back the masked credentials)"
    return Step(purpose, masked)


def _without_credentials(arguments: list[str]) -> list[str]:
    """The command may end up in a CI log."""
    for word in arguments:
        if word.startswith("--"):
            word = word.partition("=")[2]
        name, _, value = word.removeprefix("-M").partition("=")
        try:
            conceal_credentials(None, {name: json.loads(value)})
        except (ValueError, RecursionError):
            conceal_credentials(None, {name: value})
        for address in (word, value):
            if "://" in address:
                with contextlib.suppress(ValueError):
                    conceal_credentials(address, {})
    return [Masker().text(word) for word in arguments]
