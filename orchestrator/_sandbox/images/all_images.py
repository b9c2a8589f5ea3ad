"""Makes a run's images, several at once. One that fails keeps none of the others from being made."""

import os
import threading
from collections.abc import Callable, Mapping

from orchestrator._errors import OrchestrateError
from orchestrator._redaction.masking import Masker

from ..docker.engine import Engine, engine_errors
from ..image_names import broken
from .building import failures_remembered

_MOST_AT_ONCE = 4


def make_all(engine: Engine, makers: Mapping[str, Callable[[], str]]) -> dict[str, str]:
    """By key, a tag or else why there is none. Raises only if the engine itself fails."""
    waiting, images = iter(list(makers)), dict.fromkeys(makers, "")
    fatal: list[Exception] = []

    def work() -> None:
        try:
            while not fatal and (key := next(waiting, None)):
                images[key] = _tag_or_reason(engine, makers[key])
        except Exception as error:
            fatal.append(error)

    cpus = engine.info.get("NCPU") or os.cpu_count() or 1
    others = min(len(makers), _MOST_AT_ONCE, max(2, cpus)) - 1
    # Daemons, so that Ctrl-C does not wait for their builds.
    threads = [threading.Thread(target=work, daemon=True) for _ in range(others)]
    with failures_remembered(engine):
        for thread in threads:
            thread.start()
        try:
            work()
            for thread in threads:
                thread.join()
        except KeyboardInterrupt:
            fatal.append(InterruptedError())
            raise
    if fatal:
        raise fatal[0]
    return images


def _tag_or_reason(engine: Engine, make: Callable[[], str]) -> str:
    try:
        return make()
    except OrchestrateError as error:
        with engine_errors("make an image"):
            engine.api.ping()
        return broken(Masker().text(str(error)), error.exit_code)
