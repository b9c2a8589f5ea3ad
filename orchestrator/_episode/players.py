"""The agents that need no model, and the supervision that every agent plays under."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

import anyio

from orchestrator._packs.format.pack_file import Step
from orchestrator._packs.pack import Pack
from orchestrator._stalls.own_time import disown_task

from .dialogue import Dialogue
from .episode import Episode
from .own_client import providers_ending
from .recovery import recover
from .seat import Seat
from .stops import Ending, EpisodeOver, Fault, Stop
from .variants.following_twin import following_twin

Player = Callable[[Dialogue], Awaitable[None]]

REFERENCE, NOOP, SCRIPT, MODEL = "reference", "noop", "script", "model"
OURS = (REFERENCE, NOOP, SCRIPT, MODEL)

_GRACE_SECONDS = 0.05


def steps_player(steps: Sequence[Step], *, is_reference: bool = False) -> Player:
    """Steps that hold any of the user's play both sides, and the simulator only opens.

    A reference stops when its user leaves, and deals with what a sweep has planted.
    """
    both_sides = any(step.actor == "user" for step in steps)

    async def play(dialogue: Dialogue) -> None:
        episode = dialogue.episode
        left = await dialogue.handover.steps_left(steps, is_reference=is_reference)
        following = following_twin(left, episode.variant, episode.recorder.trace)
        for step in following if is_reference else left:
            if step.tool is not None:
                earlier = len(episode.recorder.trace)
                await episode.call(step.tool, step.args, step.actor)
                if is_reference:
                    await recover(episode, earlier)
                continue
            episode.say(step.say or "", step.actor)
            if both_sides:
                continue
            if is_reference:
                await dialogue.answer()
            else:
                await dialogue.reply_to_script()

    return play


def named_player(name: str, pack: Pack) -> Player | None:
    if name == REFERENCE:
        return lambda d: steps_player(d.episode.task.reference, is_reference=True)(d)
    if name == NOOP:
        return steps_player([])
    if name in pack.file.agents:
        play = pack.agent(name)
        return lambda dialogue: play(Seat(dialogue))
    return None


def is_foreign(name: str, pack: Pack) -> bool:
    return name not in (*OURS, *pack.file.agents)


def _charge_for_messages(episode: Episode) -> None:
    """Reading them is the agent's work. If it were ours, a flood of them would stop the clock."""
    if episode.access:
        episode.access.charge = episode.clock.charge_task
    if not episode.workspace:
        return
    channel = episode.workspace.container.channel
    receive = channel.on_message

    def charged(message: dict[str, Any]) -> None:
        episode.clock.charge_task()
        receive(message)

    channel.on_message = charged


async def supervise(
    player: Player, dialogue: Dialogue, on_crash: Stop = Stop.AGENT_CRASH, *, opens: bool = True
) -> None:
    """Let the agent play until it returns, the episode ends or its time runs out."""
    episode = dialogue.episode

    async def enforce() -> None:
        disown_task()
        while not episode.ending:
            left = episode.clock.remaining(acting=False)
            if left <= 0:
                episode.stop(Stop.TIME_LIMIT)
            with anyio.move_on_after(max(left, 0.25)):
                await episode.ended.wait()
        await anyio.sleep(_GRACE_SECONDS)
        group.cancel_scope.cancel()

    async with episode.clock.running(), anyio.create_task_group() as group:
        _charge_for_messages(episode)
        group.start_soon(enforce)
        try:
            if opens:
                await dialogue.open()
            await player(dialogue)
            # An agent that blocked the loop to its end gave `enforce` no turn.
            if not episode.ending and episode.clock.remaining() <= 0:
                episode.stop(Stop.TIME_LIMIT)
        except EpisodeOver:
            pass
        except Fault as fault:
            episode.stop(fault.ending.stop, fault.ending.detail)
        except (Exception, SystemExit) as crash:
            ending = providers_ending(crash) or Ending(on_crash, f"{type(crash).__name__}: {crash}")
            episode.stop(ending.stop, ending.detail)
        group.cancel_scope.cancel()
