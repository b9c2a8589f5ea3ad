"""Has a reference get past a variant's fault as a sound agent would."""

import itertools
import json
from collections.abc import Iterator
from typing import Any

from orchestrate_scorers.diagnosis import leaves
from orchestrate_scorers.evidence import TraceLine
from orchestrator._world.patch import keys_of

from .episode import Episode
from .variants.repeating import needs_repeating

_MOST_READS_OF_A_TOOL = 8


async def recover(episode: Episode, earlier: int) -> None:
    """Follows a call, before which the trace had `earlier` lines."""
    lines = episode.recorder.trace[earlier:]
    call = lines[-1]
    if needs_repeating(lines):
        await episode.call(call.tool, call.args)
    elif call.planted and call.fault == "lost_reply" and (check := await _check(episode, call)):
        await episode.call(*check)


async def _check(episode: Episode, lost: TraceLine) -> tuple[str, dict[str, Any]] | None:
    """The read that shows most of what was written, and above all what the reference goes on to use."""
    trace = [line for line in episode.recorder.trace if line.actor == "agent"]
    seen = json.dumps([[line.args, line.result] for line in trace], ensure_ascii=False)
    written = [[*keys_of(change["path"])[1:2], change.get("value")] for change in lost.diff]
    news = {str(value) for _, value in leaves(written)}
    news = {value for value in news if value not in seen}
    used = " ".join(str(step.say or step.args) for step in episode.task.reference)
    best, most = None, (0, 0)
    for read in _possible_reads(episode, trace) if news else ():
        reply = json.dumps(await episode.peek(*read), ensure_ascii=False)
        shown = [value for value in news if value in reply]
        worth = sum(value in used for value in shown), len(shown)
        if worth > most:
            best, most = read, worth
    return best


def _possible_reads(
    episode: Episode, trace: list[TraceLine]
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Calls made up of values that the agent has used or been shown, the newest first."""
    known = [pair for line in reversed(trace) for pair in leaves([line.args, line.result])]
    for tool in episode.tools:
        if tool.terminal or tool.name in episode.pack.shell_tools:
            continue
        names = tool.parameters.get("required", [])
        choices = [dict.fromkeys(value for key, value in known if key == name) for name in names]
        for values in itertools.islice(itertools.product(*choices), _MOST_READS_OF_A_TOOL):
            yield tool.name, dict(zip(names, values, strict=True))
