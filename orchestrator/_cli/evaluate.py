"""orchestrate eval"""

import contextlib
from typing import TYPE_CHECKING, NoReturn

from typer import Exit

from orchestrator._settings import Settings

from . import options
from .concluding import conclude, load_views
from .flags import with_flags

if TYPE_CHECKING:
    from orchestrator._eval.fork.planning import Fork


@with_flags(settings=Settings)
def evaluate(
    pack: options.PackArgument, *, settings: Settings, as_json: options.AsJson = False
) -> None:
    """Run and score episodes."""
    run_and_conclude(settings, as_json)


def run_and_conclude(settings: Settings, as_json: bool, fork: "Fork | None" = None) -> NoReturn:
    from orchestrator._eval.run import run_eval
    from orchestrator._report.next_step import to_resume
    from orchestrator._report.progress import ProgressDisplay

    load_views()  # Now, while the worker is still loading, and not when the user waits for them.
    with contextlib.closing(ProgressDisplay()) as progress:
        outcome = run_eval(settings, progress, fork)
    decision = outcome.decide(settings.gates)
    stopped, resume = outcome.failure, None
    if outcome.interrupted:
        stopped = stopped or "Interrupted."
    if not outcome.summary.whole:
        resume = to_resume(outcome.path, settings)
    conclude(
        outcome.path,
        outcome.summary,
        decision,
        settings.outputs,
        as_json,
        stopped=stopped,
        resume=resume,
    )
    raise Exit(outcome.exit_code or decision.exit_code)
