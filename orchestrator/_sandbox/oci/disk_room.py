"""Tells a disk that had no room for a container from one that the container filled."""

import asyncio
import shutil
import subprocess
from pathlib import Path

from orchestrator._errors import EngineError

from .home import HOME_VARIABLE, home

_LEAST_FREE_MB = 256
"""Not zero, since an installer that runs out of room removes what it had written."""
_FAIR_SHARE_MB = 1024


async def require_room(written: Path) -> None:
    """`written` is the folder that holds all that a container has written."""
    if shutil.disk_usage(written).free >= _LEAST_FREE_MB * 2**20:
        return
    if await asyncio.to_thread(_megabytes_in, written) < _FAIR_SHARE_MB:
        raise EngineError(
            f"The disk of {home()} has under {_LEAST_FREE_MB} MB free, so a container's writes may "
            f"have failed. Make room there, or name another folder in {HOME_VARIABLE}."
        )


def _megabytes_in(folder: Path) -> int:
    """An agent's may be deeper than `os.walk` can go."""
    ran = subprocess.run(["du", "-skx", "--", folder], capture_output=True, check=False)
    return int(ran.stdout.partition(b"\t")[0] or 0) // 1024
