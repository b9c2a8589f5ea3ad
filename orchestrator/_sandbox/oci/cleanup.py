"""Each supervisor has a folder, locked while it lives. So we remove only what a dead one left."""

import contextlib
import fcntl
import os
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from . import cgroups
from .home import hex_pattern, home, private_folder

_LIVE = "containers"
_RUN, _STOP = "run", "stop"
_STOP_SECONDS = 120


def claim_folder(name: str, run_id: str) -> tuple[Path, int]:
    """A new one, held until this process ends, and a descriptor that is readable once it must."""
    folder = private_folder(_LIVE) / name
    with _opened(folder.parent) as parent:
        fcntl.flock(parent, fcntl.LOCK_SH)  # Or a sweep could find it before it is locked.
        folder.mkdir()
        fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_EX)
        (folder / _RUN).write_text(run_id)
        os.mkfifo(folder / _STOP)
        return folder, os.open(folder / _STOP, os.O_RDWR)


def remove_orphans() -> int:
    """Returns the number of containers."""
    return sum(remove(folder) for folder, is_live in _folders() if not is_live)


def live_runs() -> set[str]:
    return {_run_of(folder) for folder, is_live in _folders() if is_live} - {""}


def sweep(run_id: str) -> int:
    """Ends the run's containers, even if it is live. Returns their number."""
    count = 0
    for folder, is_live in _folders():
        if is_live and _run_of(folder) == run_id:
            count += len(cgroups.starting_with(folder.name))
            with contextlib.suppress(OSError), _opened(folder / _STOP, os.O_RDWR) as stop:
                os.write(stop, b"\n")
    deadline = time.monotonic() + _STOP_SECONDS
    while run_id in live_runs() and time.monotonic() < deadline:
        time.sleep(0.005)
    return count + remove_orphans()


def remove(folder: Path) -> int:
    """A supervisor's containers, then its folder."""
    left = cgroups.starting_with(folder.name)
    for cgroup in left:
        cgroup.remove()
    remove_tree(folder)
    return len(left)


def remove_tree(folder: Path) -> None:
    """An agent's may be deeper than `shutil` can go."""
    subprocess.run(["rm", "-rf", "--", folder], stderr=subprocess.DEVNULL, check=False)


def _folders() -> Iterator[tuple[Path, bool]]:
    """Each, and whether its supervisor lives. Another user's are not ours to see."""
    if not os.access(home() / _LIVE, os.R_OK):
        return
    with _opened(home() / _LIVE) as parent:
        fcntl.flock(parent, fcntl.LOCK_EX)
        for folder in sorted((home() / _LIVE).glob(hex_pattern(12))):
            try:
                with _opened(folder) as own:
                    fcntl.flock(own, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except FileNotFoundError:
                continue
            except BlockingIOError:
                yield folder, True
            else:
                yield folder, False


def _run_of(folder: Path) -> str:
    try:
        return (folder / _RUN).read_text()
    except FileNotFoundError:  # It is being removed.
        return ""


@contextlib.contextmanager
def _opened(path: Path, flags: int = os.O_RDONLY) -> Iterator[int]:
    descriptor = os.open(path, flags)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
