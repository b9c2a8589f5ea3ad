"""Arguments and flags that several commands share."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from orchestrator._settings import RuntimeName, SandboxSettings

from .flags import flag

PackArgument = Annotated[str, Argument(metavar="PACK", help="A folder, or a bundled pack's name.")]
RunArgument = Annotated[Path, Argument(metavar="RUN", help="A run folder.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON document.")]
Runtime = Annotated[RuntimeName, flag("runtime")]
OciRuntime = Annotated[str | None, flag("oci_runtime")]
AllowHost = Annotated[list[str] | None, flag("allow_host")]
AllowVerifierHost = Annotated[list[str] | None, flag("allow_verifier_host")]
Parallel = Annotated[int, flag("parallel")]
Seed = Annotated[int, flag("seed")]


def hosts(allow_host: list[str] | None, allow_verifier_host: list[str] | None) -> dict[str, Any]:
    """Checked, and by keyword."""
    from orchestrator._settings.checking import group_of

    given = {"allow_host": allow_host, "allow_verifier_host": allow_verifier_host}
    checked = group_of(SandboxSettings, given, as_flags=True)
    return {keyword: getattr(checked, keyword) for keyword in given}


def print_json(document: Any) -> None:
    print(json.dumps(document, indent=2))
