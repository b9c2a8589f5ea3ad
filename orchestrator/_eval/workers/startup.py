"""Shortens a worker's start-up, most of which is Inspect's imports."""

import contextlib
import gc
import sys
from collections.abc import Iterable, Iterator

from orchestrator._collector import collect_rarely
from orchestrator._episode.job import Models

_SDKS = {"openai", "anthropic"}
_SDK_OF_PROVIDER = {"openai": "openai", "openai-api": "openai", "anthropic": "anthropic"}


def unneeded_sdks(models: Models, foreign_agent: bool) -> list[str]:
    needed = {_SDK_OF_PROVIDER.get(model.name.split("/")[0]) for model in models.by_role().values()}
    if foreign_agent or None in needed:
        return []
    return sorted(_SDKS - needed)


@contextlib.contextmanager
def quick_start(unneeded: Iterable[str]) -> Iterator[None]:
    """Import Inspect inside this.

    Inspect notes which providers' SDKs are installed, and then loads them all in the first
    sample, which takes seconds. So we hide from it those that the job cannot need.
    """
    hidden = set(unneeded) - set(sys.modules)
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    gc.disable()
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]
        gc.freeze()
        collect_rarely()
        gc.enable()
