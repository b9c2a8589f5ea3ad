"""orchestrate report"""

import os
from pathlib import Path
from typing import Annotated

from typer import Option

from . import options


def report(
    run: options.RunArgument,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Default: report.html in the run folder.")
    ] = None,
    episodes: Annotated[
        int | None,
        Option(min=0, metavar="N", help="Keep the evidence of N, failures first. Default: 300."),
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Write a run as one HTML file that works offline."""
    from orchestrator._report.html.run_page import write_run_page
    from orchestrator._report.run_files import write_report
    from orchestrator._report.security.page_path import name_security_page
    from orchestrator._report.text import console, say
    from orchestrator._store.derived import REPORT
    from orchestrator._store.reader import RunFolder

    if out and os.path.realpath(out) != os.path.realpath(run / REPORT):
        file = out
        write_run_page(RunFolder(run), file, most_episodes=episodes)
    else:
        file = write_report(RunFolder(run), episodes)
    if as_json:
        options.print_json({"report": str(file)})
    else:
        say(console(), file)
    name_security_page(console(stderr=True), run)
