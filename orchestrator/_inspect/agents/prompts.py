"""The system prompts that an episode's model calls really carried."""

import contextlib
from collections.abc import Iterator

from orchestrator._episode.episode import Episode

from ..models.calls import ModelCalls


@contextlib.contextmanager
def prompts_noted(episode: Episode) -> Iterator[None]:
    calls = ModelCalls()
    try:
        yield
    finally:
        for call in calls.events():
            texts = [message.text for message in call.input if message.role == "system"]
            for text in texts or [""]:
                episode.recorder.prompted(text)
