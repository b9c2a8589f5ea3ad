"""orchestrate validate"""

import json
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from orchestrator._settings import Selection

from . import options
from .flags import with_flags


@with_flags(selection=Selection)
def validate(
    pack: options.PackArgument,
    *,
    selection: Selection,
    sample: Annotated[
        int | None, Option(min=1, metavar="N", help="N tasks, drawn by the seed.")
    ] = None,
    seed: options.Seed = 0,
    runtime: options.Runtime = "docker",
    oci_runtime: options.OciRuntime = None,
    allow_host: options.AllowHost = None,
    allow_verifier_host: options.AllowVerifierHost = None,
    parallel: options.Parallel = 8,
    survivors: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="For scripts that reproduce findings. Default: runs/PACK-survivors.jsonl.",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="Also write the audit there, as --json prints it."),
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Prove that a pack's scores can be trusted."""
    from orchestrator._report.audit_view import print_audit
    from orchestrator._report.text import console, say
    from orchestrator._validate.validate import validate

    def progress(done: int, total: int) -> None:
        if done * 10 // total > (done - 1) * 10 // total:
            say(console(stderr=True), f"{done}/{total} tasks audited")

    audit = validate(
        pack,
        selection=selection,
        sample=sample,
        seed=seed,
        runtime=runtime,
        oci_runtime=oci_runtime,
        parallel=parallel,
        on_task=progress,
        **options.hosts(allow_host, allow_verifier_host),
    )
    scripts = [json.dumps(finding.playable) for finding in audit.findings if finding.playable]
    survivors = survivors or Path("runs", f"{audit.pack}-survivors.jsonl")
    if not scripts or not _written(survivors, "\n".join(scripts), "--survivors"):
        survivors = None
    document = {**audit.model_dump(), "survivors": survivors and str(survivors)}
    if out and not _written(out, json.dumps(document, indent=2), "--out"):
        out = None
    if as_json:
        options.print_json(document)
    else:
        print_audit(console(), audit, pack, survivors, out)
    raise Exit(audit.exit_code)


def _written(file: Path, text: str, flag: str) -> bool:
    from orchestrator._files.writing import write_whole
    from orchestrator._report.text import console, say

    try:
        write_whole(file, f"{text}\n".encode())
    except OSError as error:
        # The findings took long to make, and are still worth showing.
        problem = f"{file}: cannot be written ({error.strerror}). Choose another {flag}."
        say(console(stderr=True), problem, "yellow")
        return False
    return True
