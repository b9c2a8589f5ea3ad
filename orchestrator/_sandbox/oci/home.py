"""Where this machine keeps unpacked images, and the files of live containers."""

import os
from pathlib import Path

HOME_VARIABLE = "ORCHESTRATE_OCI_HOME"


def home() -> Path:
    return Path(os.environ.get(HOME_VARIABLE) or "/var/lib/orchestrate").absolute()


def hex_pattern(digits: int) -> str:
    """For `glob`. Only names of our own making are removed, as the folder may hold a user's too."""
    return "[0-9a-f]" * digits


def private_folder(name: str) -> Path:
    """Root's alone, since images and agents leave set-user-id programs in it."""
    home().mkdir(parents=True, exist_ok=True)
    folder = home() / name
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.stat()
    if status.st_uid != os.geteuid() or status.st_mode & 0o077:
        raise PermissionError(f"{folder} is there already, and is not for root alone")
    return folder
