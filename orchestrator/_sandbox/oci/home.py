"""Where this machine keeps unpacked images, and the files of live containers."""

import os
from pathlib import Path

HOME_VARIABLE = "ORCHESTRATE_OCI_HOME"


def home() -> Path:
    return Path(os.environ.get(HOME_VARIABLE) or "/var/lib/orchestrate").absolute()


def private_folder(name: str) -> Path:
    """Root's alone, since images and agents leave set-user-id programs in it."""
    home().mkdir(parents=True, exist_ok=True)
    folder = home() / name
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder
