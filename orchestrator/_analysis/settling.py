"""The command by which a judge would settle the verdicts that rest on matching."""

import itertools
import os
import shlex
from pathlib import Path

from orchestrator._store.manifest import Manifest
from orchestrator._terminal import as_argument


def rescore_pattern(judged_as: Manifest) -> str:
    """For files, which are moved and shared, and so name no folder or server."""
    return _command("RUN", _model(judged_as), "NEW")


def rescore_command(run: Path, judged_as: Manifest) -> str:
    """For the terminal, to be pasted where the command that prints it was typed."""
    flags = _model(judged_as)
    judge = judged_as.models.get("judge")
    if judge and (server := judge.settings.get("base_url")):
        flags += ["--judge-base-url", str(server)]
    return _command(as_argument(run), flags, as_argument(_unused_beside(run)))


def _command(run: str, flags: list[str], out: str) -> str:
    return shlex.join(["orchestrate", "rescore", run, *flags, "--out", out])


def _model(judged_as: Manifest) -> list[str]:
    judge = judged_as.models.get("judge")
    return ["--judge-model", judge.requested if judge else "MODEL"]


def _unused_beside(run: Path) -> Path:
    if run.name in ("", ".."):
        run = run.resolve()
    names = (f"{run}-judged{f'-{n}' if n > 1 else ''}" for n in itertools.count(1))
    return Path(next(name for name in names if not os.path.lexists(name)))
