"""orchestrate review, export"""

import enum
from pathlib import Path
from typing import Annotated

from typer import Option

from . import options


class Format(enum.StrEnum):
    """What a run can be exported as."""

    atif = "atif"
    csv = "csv"
    messages = "messages"
    sarif = "sarif"


def review(
    run: options.RunArgument,
    sample: Annotated[int, Option(min=1, metavar="N", help="Episodes in the sample.")] = 20,
    seed: Annotated[int, Option(min=0, metavar="S", help="Draws the sample.")] = 0,
    episode: Annotated[
        list[str] | None,
        Option(metavar="ID", help="Review this one instead, even again. Can be repeated."),
    ] = None,
    agreement: Annotated[
        bool, Option("--agreement", help="Ask nothing; report on the verdicts so far.")
    ] = False,
    full: Annotated[bool, Option("--full", help="Do not shorten long text.")] = False,
    as_json: options.AsJson = False,
) -> None:
    """Give your own verdicts on a sample, and see how far scorers and judges agree."""
    from orchestrator._analysis import review as reviewing
    from orchestrator._analysis.agreement import agreement as agreement_of
    from orchestrator._report import review_view
    from orchestrator._report.text import console
    from orchestrator._store.reader import RunFolder

    folder = RunFolder(run)
    folder.manifest  # noqa: B018
    results, done = list(folder.results()), reviewing.reviews(folder)
    waiting = [folder.result(name) for name in episode or []] or [
        result
        for result in reviewing.sample(results, sample, seed)
        if result.episode_id not in done
    ]
    if not agreement:
        review_view.ask_about(console(stderr=as_json), folder, waiting, full=full)
    found = agreement_of(results, reviewing.reviews(folder))
    if as_json:
        options.print_json(found.model_dump())
    else:
        review_view.print_agreement(console(), found)


def export(
    run: options.RunArgument,
    form: Annotated[
        Format,
        Option("--format", help="Harbor's ATIF, results, chat messages, or safety findings."),
    ],
    out: Annotated[
        Path | None,
        Option(
            metavar="PATH", help="A file; for atif, a folder or a .jsonl file. Default: stdout."
        ),
    ] = None,
) -> None:
    """Write a run in another tool's format."""
    from orchestrator._report.export import saving
    from orchestrator._report.text import console, say
    from orchestrator._store.reader import RunFolder
    from orchestrator._streams import stdout_failure

    written = saving.export(RunFolder(run), form.value, out)
    if not stdout_failure():
        say(console(stderr=True), f"Exported {written} to {out or 'stdout'}")
