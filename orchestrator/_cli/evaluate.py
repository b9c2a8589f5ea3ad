"""orchestrate eval"""

import contextlib
import shlex

from typer import Exit

from orchestrator._settings import Settings

from . import options
from .concluding import conclude
from .flags import with_flags


@with_flags(settings=Settings)
def evaluate(
    pack: options.PackArgument, *, settings: Settings, as_json: options.AsJson = False
) -> None:
    """Run and score episodes."""
    from orchestrator._eval.run import run_eval
    from orchestrator._report.progress import ProgressDisplay
    from orchestrator._report.text import console, say

    with contextlib.closing(ProgressDisplay()) as progress:
        outcome = run_eval(settings, progress)
    decision = outcome.decide(settings.gates)
    conclude(outcome.path, outcome.summary, decision, settings.outputs, as_json)
    if outcome.interrupted or outcome.failure:
        why = outcome.failure or "Interrupted."
        say(
            console(stderr=True),
            f"{why} The finished episodes are kept. To go on, repeat the command with "
            f"--resume --out {shlex.quote(str(outcome.path))}",
            "red",
        )
    raise Exit(outcome.exit_code or decision.exit_code)
