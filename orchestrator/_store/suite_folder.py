"""The suite's folder that a run lies in, whose files show the run's scores too."""

import contextlib
import json
import os
from pathlib import Path

from orchestrator._files.locks import file_lock

HISTORY = "history.jsonl"


def night_folder(run: Path) -> Path | None:
    """None unless the run is SUITE/NIGHT/RUN, and the suite's history lists it."""
    # A link may lead to the run, or the suite's folder may hold a link to it.
    for path in (Path(os.path.abspath(run)), Path(os.path.realpath(run))):
        if _is_listed(path):
            return path.parent
    return None


def trends_lock(home: Path) -> contextlib.AbstractContextManager[None]:
    """Held to draw or remove the page of trends, so that no drawing ends after its removal."""
    return file_lock(home / HISTORY)


def _is_listed(run: Path) -> bool:
    try:
        lines = (run.parent.parent / HISTORY).read_bytes().splitlines()
    except OSError:
        return False
    for line in lines:
        with contextlib.suppress(ValueError, LookupError, TypeError):
            record = json.loads(line)
            if (record["night"], record["name"]) == (run.parent.name, run.name):
                return True
    return False
