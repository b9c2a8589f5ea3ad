"""orchestrate play"""

from pathlib import Path
from typing import Annotated

from typer import Option

from . import options


def play(
    pack: options.PackArgument,
    task: Annotated[str, Option(metavar="ID", help="`orchestrate list PACK` shows the ids.")],
    seed: options.Seed = 0,
    save: Annotated[
        Path | None, Option(metavar="FILE", help="Add the steps to this script, as one line.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Keep the episode in this run folder.")
    ] = None,
    runtime: options.Runtime = "docker",
    oci_runtime: options.OciRuntime = None,
    allow_host: options.AllowHost = None,
    allow_verifier_host: options.AllowVerifierHost = None,
) -> None:
    """Play a task yourself, in the agent's seat."""
    from orchestrator._api import playing

    hosts = options.hosts(allow_host, allow_verifier_host)
    playing.play(pack, task, seed, runtime, out, save, oci_runtime=oci_runtime, **hosts)
