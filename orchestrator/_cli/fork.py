"""orchestrate fork"""

from typing import Annotated, Any

from typer import Argument, Option

from orchestrator._settings.forking import NOT_IN_A_FORK

from . import options
from .evaluate import run_and_conclude
from .flags import with_given_flags


@with_given_flags(hidden=NOT_IN_A_FORK)
def fork(
    run: options.RunArgument,
    episode: Annotated[str, Argument(help="An episode's id, a task's id or a case.")],
    at: Annotated[int, Option(metavar="STEP", help="The first step that is not replayed, from 1.")],
    *,
    given: dict[str, Any],
    inexact: Annotated[
        bool,
        Option("--inexact", help="Accept earlier commands that now print or write something else."),
    ] = False,
    as_json: options.AsJson = False,
) -> None:
    """Go back to a step of an episode, and let an agent go on from there.

    The flags are those of `eval`. The limits, the sandbox and the user default to the episode's.
    """
    from orchestrator._eval.fork.origin import Origin
    from orchestrator._eval.fork.planning import Fork
    from orchestrator._eval.fork.settings import fork_settings

    origin = Origin.read(run, episode, at, inexact=inexact)
    settings = fork_settings(origin, given, as_flags=True)
    run_and_conclude(settings, as_json, Fork.of(origin, settings))
