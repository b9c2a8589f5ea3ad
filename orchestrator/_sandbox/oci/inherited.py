"""What containers inherit must not differ by the shell, service or worker that started the run."""

import contextlib
import os
import resource
import signal
from pathlib import Path

from . import linux

_NONE = resource.RLIM_INFINITY
_LIMITS = {
    **dict.fromkeys(("AS", "CPU", "DATA", "FSIZE", "NPROC", "RSS"), (_NONE, _NONE)),
    "NOFILE": (2**20, 2**20),
    "STACK": (2**23, _NONE),
}


def forget_the_callers_settings() -> None:
    os.umask(0o022)
    for name, (soft, hard) in _LIMITS.items():
        _set_limit(getattr(resource, f"RLIMIT_{name}"), soft, hard)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    # Python ignores these two itself, and restores them for a child.
    for number in signal.valid_signals() - {signal.SIGPIPE, signal.SIGXFSZ}:
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)
    linux.stop_ignoring_reserved_signals()
    with contextlib.suppress(PermissionError):
        os.setpriority(os.PRIO_PROCESS, 0, 0)
    # At a Ray worker's 1000, the kernel could kill the world before the command that took the
    # memory. At a service's -1000 it could kill neither.
    with contextlib.suppress(PermissionError):
        Path("/proc/self/oom_score_adj").write_text("0")


def _set_limit(limit: int, soft: int, hard: int) -> None:
    try:
        resource.setrlimit(limit, (soft, hard))
    except (ValueError, OSError):  # Even root may be unable to raise it.
        most = resource.getrlimit(limit)[1]
        resource.setrlimit(limit, (most if soft == _NONE else min(soft, most), most))
