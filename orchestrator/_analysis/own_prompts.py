"""How two runs differ in a system prompt that the agent keeps in its own code."""

import contextlib
import itertools

from orchestrator._episode.given_prompt import system_prompt
from orchestrator._errors import InputError
from orchestrator._store.reader import RunFolder

from .comparison import PromptChange
from .prompt_changes import SYSTEM_PROMPT
from .text_diff import text_diff

_OFFERED = "{instructions}"
_MOST_TRIED = 5


def with_own_prompts(
    offered: list[PromptChange], first: RunFolder, second: RunFolder, paired: set[str]
) -> list[PromptChange]:
    """Read from a few episodes of each, since the manifest knows only what was offered."""
    pairs = _own_prompts(first, second, paired)
    changes = list(offered)
    if pairs and not any(_OFFERED in prompt for pair in pairs for prompt in pair):
        unused = {"of": f"{SYSTEM_PROMPT} that was offered, which the agent did not use"}
        changes = [c.model_copy(update=unused) if c.of == SYSTEM_PROMPT else c for c in offered]
    if diff := next(filter(None, itertools.starmap(text_diff, pairs)), None):
        changes.append(PromptChange(of=f"the agent's own {SYSTEM_PROMPT}", diff=diff))
    return changes


def _own_prompts(first: RunFolder, second: RunFolder, paired: set[str]) -> list[tuple[str, str]]:
    answered = [_answered(run, paired) for run in (first, second)]
    pairs = []
    for task_id in sorted(answered[0].keys() & answered[1].keys())[:_MOST_TRIED]:
        with contextlib.suppress(InputError):  # A run that has lost its evidence still compares.
            was, now = _own(first, answered[0][task_id]), _own(second, answered[1][task_id])
            if was is not None and now is not None:
                pairs.append((was, now))
    return pairs


def _answered(run: RunFolder, paired: set[str]) -> dict[str, str]:
    """For each task, an episode in which the agent got as far as acting, and so had its prompt."""
    episodes: dict[str, str] = {}
    for result in run.results():
        has_acted = result.steps or result.stop_reason == "final_answer"
        if result.task_id in paired and result.status == "scored" and has_acted:
            earlier = episodes.get(result.task_id, result.episode_id)
            episodes[result.task_id] = min(earlier, result.episode_id)
    return episodes


def _own(run: RunFolder, episode_id: str) -> str | None:
    """With a placeholder for what was offered, whose changes are shown apart."""
    if not (evidence := run.stored_evidence(episode_id)):
        return None
    if evidence.offered_prompt is None:
        return _OFFERED
    given = system_prompt(evidence.conversation)
    if offered := evidence.offered_prompt.strip():
        return given.replace(offered, _OFFERED)
    return given
