"""Says in words where a fork's replay left its record."""

from collections.abc import Sequence

from orchestrate_scorers.evidence import TraceLine

from ..episode import Episode
from ..prefix import Diverged, why_inexact

_CHARACTERS_BEFORE, _CHARACTERS_SHOWN = 30, 110


def explained(diverged: Diverged, episode: Episode, recorded: Sequence[TraceLine]) -> str:
    where = f"Step {diverged.step} no longer replays"
    if diverged.step == 0:
        where = "The episode no longer starts as it did"
    if episode.ending and diverged.replayed is None:
        return f"{where}: the episode has ended by then, with {episode.ending.stop}."
    was, now = diverged.recorded or "", diverged.replayed or ""
    differing = (n for n, (old, new) in enumerate(zip(was, now, strict=False)) if old != new)
    start = max(next(differing, min(len(was), len(now))) - _CHARACTERS_BEFORE, 0)
    said = (
        f"{where}: {diverged.what} differs. "
        f"Recorded: {_excerpt(was, start)}. Now: {_excerpt(now, start)}."
    )
    if why := why_inexact(recorded[: diverged.step], episode.pack):
        said += f" That may be because {why}."
    if diverged.step:
        is_command = diverged.what in (f"the reply of {tool}" for tool in episode.pack.shell_tools)
        said += f" {ways_round(diverged.step, is_command=is_command)}"
    return said


def ways_round(step: int, *, is_command: bool) -> str:
    earlier = f"Fork it at step {step} or earlier."
    if not is_command:
        return earlier
    return f"{earlier} Or, if only the likes of a time differ, add --inexact."


def _excerpt(text: str, start: int) -> str:
    end = start + _CHARACTERS_SHOWN
    return "…" * bool(start) + (text[start:end] or "nothing") + "…" * (end < len(text))
