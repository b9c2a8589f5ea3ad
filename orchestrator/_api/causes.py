"""orchestrator.why"""

from pathlib import Path

from orchestrator._errors import InputError
from orchestrator._report.run_files import keep_causes
from orchestrator._settings import RuntimeName, SandboxSettings
from orchestrator._settings.checking import check, group_of
from orchestrator._store.reader import RunFolder
from orchestrator._why.findings import Causes
from orchestrator._why.run import Options, find_causes

from .driver import log_to_stderr


def why(
    run: str | Path,
    episode: str | None = None,
    *,
    max_plays: int = 60,
    runtime: RuntimeName | None = None,
    oci_runtime: str | None = None,
    allow_host: list[str] | None = None,
    allow_verifier_host: list[str] | None = None,
    parallel: int = 8,
) -> Causes:
    """Do what `orchestrate why` does, and give what it prints with `--json`, as an object."""
    log_to_stderr()
    if not isinstance(max_plays, int) or max_plays < 2:
        raise InputError(f"max_plays: {max_plays!r} is not a whole number of 2 or more.")
    check("parallel", parallel)
    given = {
        "runtime": runtime,
        "oci_runtime": oci_runtime,
        "allow_host": allow_host,
        "allow_verifier_host": allow_verifier_host,
    }
    asked = Options(
        most_plays=max_plays,
        parallel=parallel,
        runtime=runtime,
        oci_runtime=oci_runtime,
        hosts=group_of(SandboxSettings, given),
    )
    causes, _ = find_causes(RunFolder(Path(run)), episode, asked, keep_causes)
    return causes
