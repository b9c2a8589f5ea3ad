"""orchestrate rescore, replay, merge"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from orchestrator._settings import (
    Gates,
    HelperModels,
    ModelSettings,
    Outputs,
    RuntimeName,
    SandboxSettings,
)

from . import options
from .concluding import conclude
from .flags import flag, with_flags

NewRun = Annotated[Path, Option(metavar="DIR", help="A new run folder.")]
OtherPack = Annotated[
    str | None, Option("--pack", metavar="PACK", help="Use this pack, not the run's copy.")
]


def rescore(
    run: options.RunArgument,
    out: NewRun,
    pack: OtherPack = None,
    verify: Annotated[
        bool, Option("--verify", help="Run the hidden tests again on the stored files.")
    ] = False,
    allow_host: options.AllowHost = None,
    allow_verifier_host: options.AllowVerifierHost = None,
    judge_model: Annotated[str | None, flag("judge_model")] = None,
    judge_base_url: Annotated[str | None, flag("judge_base_url")] = None,
    prices: Annotated[Path | None, flag("prices")] = None,
    audit: Annotated[Path | None, flag("audit")] = None,
    parallel: options.Parallel = 8,
    as_json: options.AsJson = False,
) -> None:
    """Score a run's stored evidence again, into a new run folder."""
    from orchestrator._analysis.gates import decide
    from orchestrator._eval.rescore import rescore
    from orchestrator._store.reader import RunFolder

    helpers = HelperModels(judge_model=judge_model, judge_base_url=judge_base_url)
    summary = rescore(
        RunFolder(run),
        out,
        pack,
        verify=verify,
        parallel=parallel,
        judge_model=helpers.judge(ModelSettings()),
        prices=prices,
        hosts=SandboxSettings(**options.hosts(allow_host, allow_verifier_host)),
        audit=audit,
    )
    decision = decide(summary, Gates())
    conclude(out, summary, decision, Outputs(), as_json)
    raise Exit(decision.exit_code)


def replay(
    run: options.RunArgument,
    pack: OtherPack = None,
    runtime: Annotated[RuntimeName | None, Option(help="Default: the run's.")] = None,
    oci_runtime: Annotated[str | None, Option(metavar="NAME", help="Default: the run's.")] = None,
    allow_host: options.AllowHost = None,
    parallel: options.Parallel = 8,
    as_json: options.AsJson = False,
) -> None:
    """Run the recorded calls again, and check every hash."""
    from orchestrator._eval.replay import replay
    from orchestrator._report.replay_view import print_replay
    from orchestrator._report.text import console
    from orchestrator._store.reader import RunFolder

    allowed = options.hosts(allow_host, None)["allow_host"]
    report = replay(RunFolder(run), pack, runtime, parallel, oci_runtime, allowed)
    if as_json:
        options.print_json(report.model_dump())
    else:
        print_replay(console(), report)
    raise Exit(report.exit_code)


@with_flags(gates=Gates, outputs=Outputs)
def merge(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="The shards' run folders.")],
    out: NewRun,
    *,
    gates: Gates,
    outputs: Outputs,
    as_json: options.AsJson = False,
) -> None:
    """Join the shards of a run."""
    from orchestrator._eval.gating import check_stored, decide
    from orchestrator._eval.merge import merge
    from orchestrator._eval.rescoring_work import AtHand
    from orchestrator._store.reader import RunFolder

    shards = [RunFolder(run) for run in runs]
    if gates.asked or outputs.junit:
        check_stored(gates, shards)
    summary = merge(shards, out)
    decision = decide(RunFolder(out), summary, gates, AtHand())
    conclude(out, summary, decision, outputs, as_json)
    raise Exit(decision.exit_code)
