"""Arguments and flags that several commands share."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from orchestrator._settings import RuntimeName

from .flags import flag

PackArgument = Annotated[str, Argument(metavar="PACK", help="A folder, or a bundled pack's name.")]
RunArgument = Annotated[Path, Argument(metavar="RUN", help="A run folder.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON document.")]
Runtime = Annotated[RuntimeName, flag("runtime")]
OciRuntime = Annotated[str | None, flag("oci_runtime")]
Parallel = Annotated[int, flag("parallel")]
Seed = Annotated[int, flag("seed")]


def print_json(document: Any) -> None:
    print(json.dumps(document, indent=2))
