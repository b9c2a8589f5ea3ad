"""orchestrate compare"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from . import options


def compare(
    first: Annotated[Path, Argument(metavar="RUN", help="The run to compare with.")],
    second: Annotated[Path, Argument(metavar="RUN", help="The run in question.")],
    html: Annotated[
        Path | None, Option(metavar="FILE", help="Write a page with the episodes side by side.")
    ] = None,
    markdown: Annotated[
        Path | None, Option(metavar="FILE", help="Write the comparison for a CI job's summary.")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Compare two runs by task. Exit 1 if the second is significantly worse."""
    from orchestrator._analysis.compare import compare
    from orchestrator._eval.pairing import paired
    from orchestrator._eval.rescoring_work import AtHand
    from orchestrator._report.compare_view import print_comparison
    from orchestrator._report.text import console
    from orchestrator._settings import Outputs
    from orchestrator._store.reader import RunFolder

    outputs = Outputs(markdown=markdown)
    runs = paired(RunFolder(first), RunFolder(second), AtHand())
    comparison = compare(runs)
    if html:
        from orchestrator._report.html.compare_page import write_compare_page

        write_compare_page(runs.first, runs.second, comparison, html)
    if outputs.markdown:
        from orchestrator._report.compare_markdown import comparison_markdown
        from orchestrator._report.run_files import write_in_place

        write_in_place(outputs.markdown, comparison_markdown(comparison))
    if as_json:
        options.print_json(comparison.model_dump())
    else:
        print_comparison(console(), comparison)
    raise Exit(comparison.exit_code)
