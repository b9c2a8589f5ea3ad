"""Takes a fresh episode to where a stored one stood, and checks each step on the way."""

import contextlib
import json
import re
from collections.abc import Sequence
from typing import Any, TypeVar

from orchestrate_scorers.evidence import Message, TraceLine
from orchestrator._packs.pack import Pack
from orchestrator._redaction.masking import Masker
from orchestrator._redaction.tokens import TOKEN

from .episode import Episode
from .seat import reply_text
from .stops import EpisodeOver

M = TypeVar("M", Message, TraceLine)

_DURATION = re.compile(r"(?<![\d.])\d{1,6}\.\d{1,9} ?(?:ms|s|secs?|seconds)\b")
"""As in a test runner's "in 0.031s", which differs at every run and says nothing of the state."""


class Diverged(Exception):
    """The first place at which a replay is not as its record. Step 0 is the starting state."""

    def __init__(self, step: int, what: str, recorded: str | None, replayed: str | None) -> None:
        super().__init__(f"step {step}: {what} differs")
        self.step, self.what, self.recorded, self.replayed = step, what, recorded, replayed


class Replayer:
    """Makes a record's calls one by one, and raises `Diverged` at the first that goes otherwise.

    Only its reply shows that a command went otherwise, since it changes no hash. A request from the
    container is not to be given to `call`: its command makes it again.

    With a masker, the record is a masked one. The masker learns the values that the world makes
    up again, so those are put back as well as the pack's own.
    """

    def __init__(
        self,
        episode: Episode,
        trace: Sequence[TraceLine],
        *,
        same_replies: bool = True,
        any_output: bool = False,
        masker: Masker | None = None,
    ) -> None:
        """`any_output`: of a command's reply, only how it ended must be the same."""
        self._episode, self._trace = episode, trace
        self._same_replies, self._any_output, self._masker = same_replies, any_output, masker
        self._checked = 0

    def check_start(self, first_hash: str) -> None:
        if first_hash != (first := self._episode.recorder.first.hash):
            raise Diverged(0, "the starting state", first_hash, first)

    def say(self, message: Message) -> Message:
        say_again(self._episode, self.real(message))
        return self._episode.recorder.conversation[-1]

    async def call(self, recorded: TraceLine) -> TraceLine:
        with contextlib.suppress(EpisodeOver):  # The check then finds the step missing.
            await self.call_unchecked(recorded)
        self.check_to(recorded.step)
        return self._episode.recorder.trace[recorded.step - 1]

    async def call_unchecked(self, recorded: TraceLine) -> None:
        trace = self._episode.recorder.trace
        earlier = len(trace)
        await call_again(self._episode, self.real(recorded))
        if self._masker:
            for line in trace[earlier:]:
                self._masker.line(line)

    def check_to(self, step: int) -> None:
        for recorded in self._trace[self._checked : step]:
            self._check(recorded)
        self._checked = step

    def real(self, item: M) -> M:
        """With the masked values that are known put back."""
        return type(item)(**self._masker.unmasked(item.model_dump())) if self._masker else item

    def _check(self, recorded: TraceLine) -> None:
        step, tool = recorded.step, recorded.tool
        trace = self._episode.recorder.trace
        line = trace[step - 1] if step <= len(trace) else None
        if self._same_replies and (line is None or line.tool != self.real(recorded).tool):
            raise Diverged(step, "the call", tool, line.tool if line else None)
        if line is None or line.state_before_hash != recorded.state_before_hash:
            before = line.state_before_hash if line else None
            raise Diverged(step, f"the state before {tool}", recorded.state_before_hash, before)
        if line.state_after_hash != recorded.state_after_hash:
            what = f"the state after {tool}"
            raise Diverged(step, what, recorded.state_after_hash, line.state_after_hash)
        if not self._same_replies or self._reply(line) == self._reply(self.real(recorded)):
            return
        shown = self._masker.line(line) if self._masker else line
        if self._reply(shown) != self._reply(recorded):
            raise Diverged(step, f"the reply of {tool}", reply_text(recorded), reply_text(shown))

    def _reply(self, line: TraceLine) -> tuple[Any, str | None]:
        is_command = line.tool in self._episode.pack.shell_tools and isinstance(line.result, dict)
        if not is_command:
            return line.result, line.error
        output = "" if self._any_output else _DURATION.sub("", str(line.result.get("output")))
        return {**line.result, "output": output}, line.error


def say_again(episode: Episode, message: Message) -> None:
    placed = {"after_step": len(episode.recorder.trace)}
    episode.recorder.conversation.append(message.model_copy(update=placed))


async def call_again(episode: Episode, line: TraceLine) -> TraceLine:
    episode.recorder.next_is_batched = line.batched
    # An agent's own framework may have refused a call that the world would take.
    if line.error_kind in ("bad_arguments", "unknown_tool"):
        return episode.refuse(line.tool, line.args, line.error or "", line.actor)
    return await episode.call(line.tool, line.args, line.actor)


def why_inexact(trace: Sequence[TraceLine], pack: Pack) -> str | None:
    """A call that cannot be made as it was explains any difference after it."""
    for line in (line for line in trace if not line.via):
        if TOKEN.search(json.dumps(line.args)):
            return f"step {line.step} passed a masked value that the pack does not hold"
        if line.error_kind == "interrupted" and line.tool in pack.shell_tools:
            return f"step {line.step} was cut short by the episode's end"
        spec = pack.shell_tools.get(line.tool)
        extras = spec and line.error is None and line.args.keys() - spec.parameters["properties"]
        if extras or (line.tool.startswith("sandbox:") and line.error is None):
            return f"step {line.step} used Inspect's sandbox in a way that no tool can repeat"
    return None
