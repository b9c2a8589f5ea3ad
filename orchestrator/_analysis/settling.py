"""The command by which a judge would settle the verdicts that rest on matching."""

import shlex
from pathlib import Path

from orchestrator._store.manifest import Manifest


def rescore_command(run: Path, judged_as: Manifest) -> str:
    """Its paths are absolute, since it is stored and may be pasted anywhere."""
    folder = run.resolve()
    flags = ["--judge-model", "MODEL"]
    if judge := judged_as.models.get("judge"):
        flags = ["--judge-model", judge.requested]
        if server := judge.settings.get("base_url"):
            flags += ["--judge-base-url", str(server)]
    return shlex.join(["orchestrate", "rescore", str(folder), *flags, "--out", f"{folder}-judged"])
