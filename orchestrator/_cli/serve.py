"""orchestrate serve"""

from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from . import options
from .detaching import detach


def serve(
    pack: options.PackArgument,
    task: Annotated[str, Option(metavar="ID", help="`orchestrate list PACK` shows the ids.")],
    seed: options.Seed = 0,
    http: Annotated[
        bool, Option("--http", help="Listen on loopback, and print the URL and a bearer token.")
    ] = False,
    port: Annotated[
        int | None, Option(min=1, max=65535, metavar="N", help="For --http. Default: a free one.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The run folder. Default: a new one under runs/.")
    ] = None,
    runtime: options.Runtime = "docker",
    oci_runtime: options.OciRuntime = None,
    allow_host: options.AllowHost = None,
    allow_verifier_host: options.AllowVerifierHost = None,
    user_model: Annotated[
        str | None, Option(metavar="NAME", help="A model to play the user.")
    ] = None,
    user_base_url: Annotated[str | None, Option(metavar="URL", help="Its server.")] = None,
    user_temperature: Annotated[
        float | None, Option(min=0, max=2, metavar="T", help="Its temperature.")
    ] = None,
) -> None:
    """Offer one episode's tools over MCP, and score it."""
    if port and not http:
        raise BadParameter("--port needs --http")
    hosts = options.hosts(allow_host, allow_verifier_host)
    if not http:
        detach()

    from orchestrator._api import mcp_transports, serving

    transport = mcp_transports.Http(port or 0) if http else mcp_transports.Stdio()
    serving.serve(
        transport,
        pack,
        task,
        seed,
        runtime,
        out,
        oci_runtime=oci_runtime,
        user_model=user_model,
        user_base_url=user_base_url,
        user_temperature=user_temperature,
        **hosts,
    )
