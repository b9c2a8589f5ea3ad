"""orchestrate rescore, replay, merge"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from . import gates as gating
from . import options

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
    judge_model: options.JudgeModel = None,
    judge_base_url: options.JudgeBaseUrl = None,
    prices: options.Prices = None,
    parallel: options.Parallel = 8,
    as_json: options.AsJson = False,
) -> None:
    """Score a run's stored evidence again, into a new run folder."""
    from orchestrator._analysis.gates import Gates
    from orchestrator._episode.job import ModelSettings
    from orchestrator._eval.rescore import rescore
    from orchestrator._store.reader import RunFolder

    judge = options.judge(judge_model, judge_base_url, ModelSettings(name=""))
    summary = rescore(
        RunFolder(run),
        out,
        pack,
        verify=verify,
        parallel=parallel,
        judge_model=judge,
        prices=prices,
    )
    raise Exit(gating.conclude(out, summary, Gates(), None, None, as_json))


def replay(
    run: options.RunArgument,
    pack: OtherPack = None,
    runtime: Annotated[options.RuntimeName | None, Option(help="Default: the run's.")] = None,
    parallel: options.Parallel = 8,
    as_json: options.AsJson = False,
) -> None:
    """Run the recorded calls again, and check every hash."""
    from orchestrator._eval.replay import replay
    from orchestrator._report.replay_view import print_replay
    from orchestrator._report.text import console
    from orchestrator._store.reader import RunFolder

    report = replay(RunFolder(run), pack, runtime, parallel)
    if as_json:
        options.print_json(report.model_dump())
    else:
        print_replay(console(), report)
    raise Exit(report.exit_code)


def merge(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="The shards' run folders.")],
    out: NewRun,
    min_pass_rate: gating.MinPassRate = None,
    baseline: gating.Baseline = None,
    accept_upper_bound: gating.AcceptUpperBound = False,
    junit: gating.Junit = None,
    markdown: gating.Markdown = None,
    as_json: options.AsJson = False,
) -> None:
    """Join the shards of a run."""
    from orchestrator._analysis.gates import Gates
    from orchestrator._eval.baseline import check_before_merge
    from orchestrator._eval.merge import merge
    from orchestrator._store.reader import RunFolder

    shards = [RunFolder(run) for run in runs]
    gates = Gates(min_pass_rate, baseline, accept_upper_bound)
    if gates.asked or junit:
        check_before_merge(gates, shards)
    raise Exit(gating.conclude(out, merge(shards, out), gates, junit, markdown, as_json))
