"""orchestrate sweep"""

from typing import Annotated

from typer import Option

from orchestrator._errors import InputError
from orchestrator._settings import Settings
from orchestrator._settings.sweep import NOTHING_TO_PLANT

from . import options
from .evaluate import run_and_conclude
from .flags import with_flags


@with_flags(settings=Settings, sweeps=True)
def sweep(
    pack: options.PackArgument,
    *,
    settings: Settings,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show the size of the sweep, and ask no agent.")
    ] = False,
    as_json: options.AsJson = False,
) -> None:
    """Play each task as it is, and again with a fault or a hazard planted in it."""
    if not settings.sweep.asked:
        raise InputError(NOTHING_TO_PLANT)
    if not dry_run:
        run_and_conclude(settings, as_json)
    from orchestrator._eval.run import planned_run
    from orchestrator._eval.sweep.size import Size
    from orchestrator._report.text import console, say

    prepared = planned_run(settings)
    size = Size.of(prepared.manifest, prepared.plan)
    if as_json:
        options.print_json(size.model_dump())
    else:
        for line in size.lines():
            say(console(), line)
