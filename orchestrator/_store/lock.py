"""Only one command writes a run folder at a time."""

import contextlib
from pathlib import Path

from orchestrator._files.locks import folder_lock


class RunLock(contextlib.ExitStack):
    """Makes a run's folder, and locks it until closed."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        taken = "another command is writing this run. Wait for it, or choose another --out."
        self.enter_context(folder_lock(path, taken))
