"""orchestrate suite"""

import contextlib
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from orchestrator._settings import Outputs, Settings

from . import options
from .flags import flag, with_flags


@with_flags(outputs=Outputs)
def suite(
    file: Annotated[Path, Argument(metavar="FILE", help="The suite's YAML file.")],
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="For the history and every night's runs. Default: runs/NAME."),
    ] = None,
    night: Annotated[
        str | None,
        Option(metavar="NAME", help="The night to run or resume. Default: today's date in UTC."),
    ] = None,
    ray: Annotated[str | None, flag("ray")] = None,
    *,
    outputs: Outputs,
    as_json: options.AsJson = False,
) -> None:
    """Run packs × models × prompts, with gates and a history. Repeat the command to resume."""
    from orchestrator._eval.run import Outcome, run_eval
    from orchestrator._files.writing import write_whole
    from orchestrator._report.junit import night_junit
    from orchestrator._report.markdown import night_markdown
    from orchestrator._report.progress import ProgressDisplay
    from orchestrator._report.run_files import (
        keep_markdown,
        keep_report,
        keep_trends,
        write_in_place,
    )
    from orchestrator._report.suite_view import print_night
    from orchestrator._report.text import console, say
    from orchestrator._store.derived import REPORT
    from orchestrator._store.reader import MARKDOWN
    from orchestrator._suite.night import plan_night, run_night

    def play(settings: Settings) -> Outcome:
        with contextlib.closing(ProgressDisplay()) as progress:
            outcome = run_eval(settings, progress)
        keep_report(outcome.path, outcome.summary)
        return outcome

    planned = plan_night(file, out, night, ray=ray, **vars(outputs))
    report = run_night(planned, play, lambda: keep_trends(planned.home))
    if as_json:
        options.print_json(report.model_dump())
    else:
        print_night(console(), report)
    for run in report.runs:
        if run.summary and run.decision:
            keep_markdown(run.folder.path, run.summary, run.decision)
    write_whole(Path(report.folder, MARKDOWN), night_markdown(report).encode())
    if planned.outputs.markdown:
        write_in_place(planned.outputs.markdown, night_markdown(report))
    if as_json and (planned.home / REPORT).is_file():
        say(console(stderr=True), f"Trends: {planned.home / REPORT}")
    if planned.outputs.junit:
        write_in_place(planned.outputs.junit, night_junit(report))
    raise Exit(report.exit_code)
