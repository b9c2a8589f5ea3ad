"""Takes a fresh episode to where a stored one stood, and checks each step on the way."""

from pydantic import BaseModel

from orchestrate_scorers.evidence import Evidence, Message, TraceLine, in_order

from .episode import Episode
from .seat import reply_text


class Prefix(BaseModel, frozen=True):
    """What was done and said in a stored episode before one of its steps."""

    first_hash: str
    trace: list[TraceLine]
    conversation: list[Message]
    """Without the system prompt, which the new episode has for itself."""

    @classmethod
    def before(cls, step: int, evidence: Evidence, first_hash: str) -> "Prefix":
        """A command's requests come before it in the trace, and are left out with it."""
        trace = [line for line in evidence.trace if (line.parent_step or line.step) < step]
        said = [message for message in evidence.conversation if message.role != "system"]
        said = [message for message in said if message.after_step <= len(trace)]
        return cls(first_hash=first_hash, trace=trace, conversation=said)


class Diverged(Exception):
    """The first place at which a replay is not as its record. Step 0 is the starting state."""

    def __init__(self, step: int, what: str, recorded: str | None, replayed: str | None) -> None:
        super().__init__(f"step {step}: {what} differs")
        self.step, self.what, self.recorded, self.replayed = step, what, recorded, replayed


async def replay_prefix(episode: Episode, prefix: Prefix, *, same_replies: bool = True) -> None:
    """Raises `Diverged`. Only its reply shows that a command went otherwise: it changes no hash."""
    if prefix.first_hash != (first := episode.recorder.first.hash):
        raise Diverged(0, "the starting state", prefix.first_hash, first)
    checked = 0
    for item in in_order(prefix.conversation, prefix.trace):
        if isinstance(item, Message):
            say_again(episode, item)
        elif not item.via:  # A request from the container is made again by its command.
            await call_again(episode, item)
            for recorded in prefix.trace[checked : item.step]:
                _check(recorded, episode.recorder.trace, same_replies)
            checked = item.step


def say_again(episode: Episode, message: Message) -> None:
    placed = {"after_step": len(episode.recorder.trace)}
    episode.recorder.conversation.append(message.model_copy(update=placed))


async def call_again(episode: Episode, line: TraceLine) -> TraceLine:
    episode.recorder.next_is_batched = line.batched
    # An agent's own framework may have refused a call that the world would take.
    if line.error_kind in ("bad_arguments", "unknown_tool"):
        return episode.refuse(line.tool, line.args, line.error or "", line.actor)
    return await episode.call(line.tool, line.args, line.actor)


def _check(recorded: TraceLine, trace: list[TraceLine], same_replies: bool) -> None:
    step, tool = recorded.step, recorded.tool
    line = trace[step - 1] if step <= len(trace) else None
    if line is None or line.tool != tool:
        raise Diverged(step, "the call", tool, line.tool if line else None)
    if line.state_after_hash != recorded.state_after_hash:
        what = f"the state after {tool}"
        raise Diverged(step, what, recorded.state_after_hash, line.state_after_hash)
    if same_replies and (line.result, line.error) != (recorded.result, recorded.error):
        raise Diverged(step, f"the reply of {tool}", reply_text(recorded), reply_text(line))
