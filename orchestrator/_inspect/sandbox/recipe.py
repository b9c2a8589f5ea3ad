"""What a task asks of its container, whichever way it said so."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .config import SandboxConfig

_WAITS = re.compile(r"tail -[fF] /dev/null|sleep (inf|infinity)|(ba|a)?sh|cat|python3?|node")


@dataclass(frozen=True)
class Recipe:
    """The image to pull or build for a sandbox, and the settings to run it with."""

    sandbox: SandboxConfig
    context: Path | None = None
    arguments: Mapping[str, str] = field(default_factory=dict)
    local: bool = False
    """The image must not be pulled."""
    inherits: Sequence[str] = ()
    """Which of the image's `Entrypoint` and `Cmd` Inspect's Docker sandbox would have run."""

    @property
    def dockerfile(self) -> Path | None:
        if not self.sandbox.dockerfile:
            return None
        return Path(self.sandbox.dockerfile)


def is_idle(argv: Sequence[str]) -> bool:
    """Whether the command does no more than keep a container alive."""
    if not argv:
        return True
    program, *rest = argv
    program = posixpath.basename(program)
    if program in ("sh", "bash") and len(rest) == 2 and rest[0] == "-c":
        return is_idle(rest[1].split())
    return bool(_WAITS.fullmatch(" ".join([program, *rest])))
