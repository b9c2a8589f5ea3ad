"""Runs a back end's code in a copy of this process, so that the live one is not disturbed."""

from __future__ import annotations

import json
import os
import signal
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

_CHANGING = ("os.remove", "os.rename", "os.truncate", "os.system", "subprocess.", "socket.connect")


def run_apart(work: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """What the work returns. Empty if it fails, or there is no room for another process."""
    seconds = signal.getitimer(signal.ITIMER_PROF)[0]
    source, output = os.pipe()
    with open(source, "rb") as answer, open(output, "wb") as answering:
        try:
            child = os.fork()
        except OSError:
            return {}
        if not child:
            try:
                signal.signal(signal.SIGPROF, signal.SIG_DFL)
                signal.setitimer(signal.ITIMER_PROF, seconds)
                sys.addaudithook(_keep_to_memory)
                answering.write(json.dumps(work()).encode())
                answering.flush()
            finally:
                os._exit(0)
        answering.close()
        data = answer.read()
    os.waitpid(child, 0)
    return dict(json.loads(data or b"{}"))


def _keep_to_memory(event: str, args: tuple[Any, ...]) -> None:
    """The copy shares its files with the live back end, which may keep its data in one."""
    opens_to_write = event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR)
    opens_database = event == "sqlite3.connect" and args[0] != ":memory:"
    if opens_to_write or opens_database or event.startswith(_CHANGING):
        raise PermissionError(f"{event} could change the live back end")
