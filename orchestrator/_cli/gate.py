"""orchestrate gate"""

from pathlib import Path
from typing import Annotated

from typer import Exit

from orchestrator._errors import InputError
from orchestrator._settings import Gates, Outputs

from . import options
from .flags import flag, with_flags


@with_flags(gates=Gates, outputs=Outputs)
def gate(
    run: options.RunArgument,
    *,
    gates: Gates,
    outputs: Outputs,
    audit: Annotated[Path | None, flag("audit")] = None,
    as_json: options.AsJson = False,
) -> None:
    """Hold a finished run to gates. Its folder is left as it is."""
    from orchestrator._analysis.summary import summarise
    from orchestrator._eval.audit_file import audited
    from orchestrator._eval.baseline import require_whole_run
    from orchestrator._eval.gating import check_stored, decide
    from orchestrator._eval.rescoring_work import AtHand
    from orchestrator._report.figures_view import print_figures
    from orchestrator._report.gates_view import print_decision, print_prompts_compared
    from orchestrator._report.run_files import write_outputs
    from orchestrator._report.text import console, percent, say
    from orchestrator._store.derived import REPORT
    from orchestrator._store.reader import RunFolder

    folder = audited(RunFolder(run), audit)
    require_whole_run(folder.manifest)
    if not gates.asked:
        raise InputError(
            "No gate is given. Add --must-pass, --gate, --min-pass-rate or --baseline."
        )
    if gates.baseline and gates.baseline.resolve() == run.resolve():
        raise InputError(f"{run}: cannot be its own baseline. Give an earlier run.")
    check_stored(gates, [folder])
    summary = summarise(folder)
    decision = decide(folder, summary, gates, AtHand())
    if as_json:
        page = run / REPORT
        options.print_json(
            summary.model_dump()
            | {"run_folder": str(run), "report": str(page) if page.is_file() else None}
            | decision.model_dump(include={"gates", "comparison"})
        )
    else:
        print_prompts_compared(console(), decision)
        scored = f"{summary.passed:,} passed, {summary.scored:,} of {summary.planned:,} scored"
        say(console(), f"Pass rate {percent(summary.pass_rate)}  ({scored})", "bold")
        print_figures(console(), summary)
        print_decision(console(), decision)
    write_outputs(run, summary, decision, outputs)
    raise Exit(decision.exit_code)
