"""orchestrator.Environment"""

import json
from pathlib import Path
from typing import Any, Self

from orchestrator._episode.results import Result
from orchestrator._errors import InputError

from .driven import DrivenEpisode, Observation, Opening
from .driver import Driver


class Environment:
    """A pack's episodes, played step by step and one at a time.

    Every method blocks, and may be called whether or not an event loop is running. A fault that
    is not the agent's raises EpisodeError.

    Args:
        pack: A folder, or a bundled pack's name.
        runtime: `docker`, or `process`, which needs no engine and isolates nothing.
        out: A new or empty folder in which to record the episodes as a run.
        oci_runtime: Such as `runsc`, for gVisor. Replaces the pack's.
        allow_host: Hosts that episodes may reach, each as `NAME` or `NAME=HOST:PORT`.
        allow_verifier_host: The same, for a task's tests alone.
        user_model: A model to play the user, such as `openai/gpt-4.1`.
        user_base_url: Its server.
        user_temperature: Its temperature.
    """

    def __init__(
        self,
        pack: str | Path,
        *,
        runtime: str = "docker",
        out: str | Path | None = None,
        oci_runtime: str | None = None,
        allow_host: str | list[str] | None = None,
        allow_verifier_host: str | list[str] | None = None,
        user_model: str | None = None,
        user_base_url: str | None = None,
        user_temperature: float | None = None,
    ) -> None:
        self._driver = Driver(
            pack,
            runtime,
            agent="python",
            oci_runtime=oci_runtime,
            allow_host=allow_host,
            allow_verifier_host=allow_verifier_host,
            user_model=user_model,
            user_base_url=user_base_url,
            user_temperature=user_temperature,
        )
        self.tasks: list[str] = list(self._driver.pack.tasks(0))
        """The tasks' ids, which are the same for every seed."""
        if out is not None:
            self._driver.record_in(Path(out))

    def reset(self, task_id: str, *, seed: int = 0) -> Opening:
        """Start an episode in a fresh world. One still in play is first scored as it stands."""
        episode = self._driver.begin(task_id, seed)
        opening = episode.opening()
        episode.start_clock()
        return opening

    def step(
        self, tool: str | None = None, args: Any = None, *, say: str | None = None
    ) -> Observation:
        """Call a tool, or speak. Words alone end the agent's turn; words beside a call do not.

        `args` is a dict, or JSON text as a model wrote it. A bad call is the agent's mistake: it
        is traced, and comes back as the observation's `error`.
        """
        episode = self._episode()
        if (tool is None and say is None) or not all(
            isinstance(text, str | None) for text in (tool, say)
        ):
            raise InputError('step takes a name or words: step("tool", {...}) or step(say="...").')
        words = say or ""
        if tool is None:
            return episode.say(words)
        if isinstance(args, str):
            try:
                args = json.loads(args.strip() or "{}")
            except (ValueError, RecursionError) as error:
                return episode.refuse(tool, f"The arguments are not JSON: {error}", words)
        return episode.call(tool, {} if args is None else args, words)

    def score(self) -> Result:
        """End the episode if it is still in play, and give its line of results.jsonl."""
        return self._episode().finish()

    def close(self) -> None:
        """Score an episode still in play, write the summary and remove the containers."""
        self._driver.close(score=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        # An exception may be a provider's outage or Ctrl-C, which must not count against the agent.
        self._driver.close(score=kind is None)

    def _episode(self) -> DrivenEpisode:
        if self._driver.episode is None:
            raise InputError("No episode has begun. Call reset(task_id) first.")
        return self._driver.episode
