"""orchestrate why"""

from typing import Annotated

from typer import Argument, Exit, Option

from orchestrator._settings import RuntimeName, SandboxSettings

from . import options


def why(
    run: options.RunArgument,
    episode: Annotated[
        str | None, Argument(help="An episode's id, a task's id or a case. Default: every failure.")
    ] = None,
    max_plays: Annotated[
        int, Option(min=2, metavar="N", help="Replay each episode at most N times.")
    ] = 60,
    runtime: Annotated[RuntimeName | None, Option(help="Default: the run's.")] = None,
    oci_runtime: Annotated[str | None, Option(metavar="NAME", help="Default: the run's.")] = None,
    allow_host: options.AllowHost = None,
    allow_verifier_host: options.AllowVerifierHost = None,
    parallel: options.Parallel = 8,
    as_json: options.AsJson = False,
) -> None:
    """Find by replay the smallest change that makes each failed episode pass."""
    from orchestrator._report.run_files import keep_causes
    from orchestrator._report.text import console, say
    from orchestrator._report.why_view import print_causes
    from orchestrator._store.reader import RunFolder
    from orchestrator._why.run import Options, find_causes

    def progress(done: int, total: int) -> None:
        if total > 1 and done * 10 // total > (done - 1) * 10 // total:
            say(console(stderr=True), f"{done}/{total} failures looked into")

    folder = RunFolder(run)
    asked = Options(
        most_plays=max_plays,
        parallel=parallel,
        runtime=runtime,
        oci_runtime=oci_runtime,
        hosts=SandboxSettings(**options.hosts(allow_host, allow_verifier_host)),
    )
    causes, had_faults = find_causes(folder, episode, asked, keep_causes, progress)
    if as_json:
        options.print_json(causes.model_dump())
    else:
        print_causes(console(), folder, causes, episode)
    raise Exit(3 if had_faults else 0)
