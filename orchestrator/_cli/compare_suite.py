"""orchestrate compare, suite"""

import contextlib
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from . import gates, options


def compare(
    first: Annotated[Path, Argument(metavar="RUN", help="The run to compare with.")],
    second: Annotated[Path, Argument(metavar="RUN", help="The run in question.")],
    html: Annotated[
        Path | None, Option(metavar="FILE", help="Write a page with the episodes side by side.")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Compare two runs by task. Exit 1 if the second is significantly worse."""
    from orchestrator._analysis.compare import compare
    from orchestrator._eval.baseline import paired
    from orchestrator._eval.rescorer import AtHand
    from orchestrator._report.compare_view import print_comparison
    from orchestrator._report.text import console
    from orchestrator._store.reader import RunFolder

    runs = paired(RunFolder(first), RunFolder(second), AtHand())
    comparison = compare(runs)
    if html:
        from orchestrator._report.html.compare_page import write_compare_page

        write_compare_page(runs.first, runs.second, comparison, html)
    if as_json:
        options.print_json(comparison.model_dump())
    else:
        print_comparison(console(), comparison)
    raise Exit(comparison.exit_code)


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
    ray: options.Ray = None,
    junit: gates.Junit = None,
    markdown: gates.Markdown = None,
    as_json: options.AsJson = False,
) -> None:
    """Run packs × models, with gates and a history. Repeat the command to resume."""
    from orchestrator._eval.run import Outcome, run_eval
    from orchestrator._eval.settings import Settings
    from orchestrator._report.html.run_page import REPORT
    from orchestrator._report.html.suite_page import trend_points, write_suite_page
    from orchestrator._report.junit import night_junit
    from orchestrator._report.markdown import night_markdown
    from orchestrator._report.progress import ProgressDisplay
    from orchestrator._report.run_files import keep_markdown, keep_report
    from orchestrator._report.suite_view import print_night
    from orchestrator._report.text import console, say
    from orchestrator._store.reader import MARKDOWN
    from orchestrator._suite.night import plan_night, run_night

    def play(settings: Settings) -> Outcome:
        with contextlib.closing(ProgressDisplay()) as progress:
            outcome = run_eval(settings, progress)
        keep_report(outcome.path, outcome.summary)
        return outcome

    report = run_night(plan_night(file, out, night, **({"ray": ray} if ray else {})), play)
    if as_json:
        options.print_json(report.model_dump())
    else:
        print_night(console(), report)
    for run in report.runs:
        if run.summary and run.decision:
            keep_markdown(run.folder.path, run.summary, run.decision)
    for target in filter(None, (markdown, Path(report.folder, MARKDOWN))):
        gates.write(target, night_markdown(report))
    home = Path(report.folder).parent
    if points := trend_points(home):
        write_suite_page(report.suite, points, home / REPORT)
        say(console(stderr=True), f"Trends: {home / REPORT}")
    if junit:
        gates.write(junit, night_junit(report))
    raise Exit(report.exit_code)
