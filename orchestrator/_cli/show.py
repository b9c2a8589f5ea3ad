"""orchestrate show, list"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from . import options
from .flags import flag


def show(
    run: options.RunArgument,
    episode: Annotated[str | None, Argument(help="An episode's id, a task's id or a case.")] = None,
    full: Annotated[bool, Option("--full", help="Do not shorten long text.")] = False,
    audit: Annotated[Path | None, flag("audit")] = None,
    as_json: options.AsJson = False,
) -> None:
    """Print a run's summary, or one of its episodes."""
    from orchestrator._analysis.overview import overview_of
    from orchestrator._eval.audit_file import audited
    from orchestrator._report.episode_view import print_episode
    from orchestrator._report.security.page_path import name_security_page
    from orchestrator._report.summary_view import print_summary
    from orchestrator._report.text import console
    from orchestrator._store.reader import RunFolder
    from orchestrator._why.findings import stored_finding

    folder = audited(RunFolder(run), audit)
    folder.manifest  # noqa: B018
    if episode is None and as_json:
        options.print_json(overview_of(folder).summary.model_dump())
    elif episode is None:
        overview = overview_of(folder)
        print_summary(console(), folder, overview.summary, overview.highlights)
        name_security_page(console(), run)
    elif as_json:
        result = folder.result(episode)
        finding = stored_finding(folder, result)
        options.print_json(folder.whole_episode(result) | {"why": finding and finding.model_dump()})
    else:
        print_episode(console(), folder, folder.result(episode), full=full)


def list_things(
    pack: Annotated[str | None, Argument(help="List this pack's tasks instead.")] = None,
    runs: Annotated[Path, Option(metavar="DIR", help="Where to look for runs.")] = Path("runs"),
    seed: options.Seed = 0,
    as_json: options.AsJson = False,
) -> None:
    """List the bundled packs and your runs, or a pack's tasks."""
    from orchestrator._report import listing
    from orchestrator._report.text import console

    lists = listing.tasks_of(pack, seed) if pack else listing.packs_and_runs(runs)
    if as_json:
        options.print_json(lists)
    else:
        listing.print_lists(console(), lists)
