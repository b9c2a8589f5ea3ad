"""Shortens a worker's start-up, most of which is Inspect's imports."""

import contextlib
import gc
from collections.abc import Iterable, Iterator

from orchestrator._collector import collect_rarely
from orchestrator._episode.job import Models
from orchestrator._inspect.compat import hide_sdks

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
    gc.disable()
    try:
        with hide_sdks(unneeded):
            yield
    finally:
        gc.freeze()
        collect_rarely()
        gc.enable()
