"""Plays both sides of a recorded conversation, and ends it as it ended then."""

from collections.abc import Sequence
from typing import cast

from orchestrator._packs.format.pack_file import Step

from .dialogue import Dialogue
from .episode import Episode
from .job import Entry
from .players import Player, steps_player
from .recorded import Recorded, RecordedMessage
from .stops import RECORDED_ENDINGS, Handling, Stop


def script_player(entry: Entry) -> Player:
    steps = entry.steps or []
    if entry.recorded:
        return _recorded_player(cast(list[RecordedMessage], steps), entry.recorded)
    return steps_player(cast(list[Step], steps))


def _recorded_player(messages: Sequence[RecordedMessage], recorded: Recorded) -> Player:
    reason = recorded.termination_reason
    stop = RECORDED_ENDINGS.get(reason, Stop.RECORDED_FAULT)
    is_normal = stop in (Stop.USER_ENDED, Stop.FINAL_ANSWER)

    async def play(dialogue: Dialogue) -> None:
        episode = dialogue.episode
        if is_normal and not messages:
            # Played, it would pass wherever doing nothing does.
            episode.stop(Stop.RECORDED_FAULT, "Its file holds none of its messages.")
            return
        # What has no score is not played, lest a limit of the pack's give it one.
        for message in messages if stop.handling is Handling.SCORE else ():
            await _play(episode, message)
        episode.stop(stop, "" if is_normal else f"Its file says that it ended with {reason}.")

    return play


async def _play(episode: Episode, message: RecordedMessage) -> None:
    if message.leaves:
        episode.recorder.said("user", message.text, leaves=True, marks=message.marks)
    elif message.role == "user" and message.calls:
        episode.recorder.reasoned("user", message.text)  # The agent never heard it.
    else:
        episode.say(message.text, message.role)
    for place, call in enumerate(message.calls):
        episode.recorder.next_is_batched = place > 0
        if call.unusable:
            episode.refuse(call.tool, None, call.unusable, call.actor)
        else:
            await episode.call(call.tool, call.args, call.actor)
