"""What a task asks of its containers, whichever way it said so."""

from collections.abc import Sequence
from dataclasses import dataclass

from orchestrator._compose import MainProcess

from .config import SandboxConfig


@dataclass(frozen=True)
class Recipe:
    """The images to pull or build for a sandbox, and the settings to run them with."""

    sandbox: SandboxConfig
    process: MainProcess | None = None
    """What Inspect's Docker sandbox would have started in the agent's container."""
    name: str = "default"
    local_images: Sequence[str] = ()
    """These must not be pulled."""
    notes: Sequence[str] = ()
