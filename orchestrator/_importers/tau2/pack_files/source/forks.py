"""τ²'s toolkits change their own classes, so each use of one gets a process of its own."""

import gc
import json
import os
import random
import signal
import traceback
from collections.abc import Callable
from typing import Any


class Failed(Exception):
    """The work raised an exception, or its process died."""


def in_a_fork(work: Callable[[], Any]) -> Any:
    """The JSON that `work` returns. All else that it does to memory is forgotten."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            gc.disable()  # A collection would copy every page.
            random.seed(0)  # A fork seeds it anew.
            with open(writing, "w") as pipe:
                pipe.write(_outcome(work))
        finally:
            os.kill(os.getpid(), signal.SIGKILL)  # None of the parent's clean-up must run.
    os.close(writing)
    with open(reading) as pipe:
        outcome = json.loads(pipe.read() or '{"problem": "its process died"}')
    os.waitpid(child, 0)
    if "problem" in outcome:
        raise Failed(outcome["problem"])
    return outcome["result"]


def _outcome(work: Callable[[], Any]) -> str:
    try:
        return json.dumps({"result": work()})
    except Failed as error:
        return json.dumps({"problem": str(error)})
    except (Exception, SystemExit) as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        place = f"{os.path.basename(frame.filename)}, line {frame.lineno}"
        return json.dumps({"problem": f"{type(error).__name__}: {error} ({place})"})
