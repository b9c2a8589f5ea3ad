"""Plays a fork's recording into a fresh episode, as far as it is asked to."""

from orchestrate_scorers.evidence import Message, TraceLine
from orchestrator._packs.masks import task_masker

from ..dialogue import Dialogue
from ..fork_point import ForkPoint, Recording
from ..handover import Item
from ..prefix import Diverged, Replayer
from ..stops import Fault, Stop
from .divergence import explained
from .places import Places, has_opening, items_of


class Playback:
    """Checks each call, and brings the simulated user along. None of its time is the agent's."""

    def __init__(self, dialogue: Dialogue, recording: Recording, point: ForkPoint) -> None:
        self.dialogue, self.recording = dialogue, recording
        self._episode = episode = dialogue.episode
        masker = task_masker(episode.pack, episode.task)
        self._replayer = Replayer(episode, recording.trace, masker=masker, any_output=point.inexact)
        self._items = items_of(recording)
        self.places = Places.near(point.step, self._items)
        self.played: list[Item] = []
        """With real values in place of masked ones."""
        self._count = 0

    async def start(self, *, opens: bool) -> None:
        """`opens`: the user is to speak first, though in the recording nobody did."""
        try:
            self._replayer.check_start(self.recording.first_hash)
        except Diverged as diverged:
            raise self._fault(diverged) from None
        if opens and not has_opening(self._items):
            await self.dialogue.open()
            self.played += [m for m in self._episode.recorder.conversation if m.role == "user"]

    async def play_to(self, place: int) -> None:
        try:
            with self._episode.clock.paused():
                for item in self._items[self._count : place]:
                    self.played.append(await self._again(item))
                    self._count += 1
        except Diverged as diverged:
            raise self._fault(diverged) from None

    async def play_to_the_end(self) -> None:
        """From the fork's step on it is a script like any other, and is held to nothing."""
        await self.play_to(self.places.after_user)
        for item in self._items[self._count :]:
            if isinstance(item, Message):
                self._replayer.say(item)
            else:
                await self._replayer.call_unchecked(item)
        self._episode.stop(self.recording.stop, self.recording.detail)

    def calls_from_step(self) -> list[TraceLine]:
        later = self._items[self.places.before_step :]
        return [self._replayer.real(item) for item in later if isinstance(item, TraceLine)]

    async def _again(self, item: Item) -> Item:
        if isinstance(item, TraceLine):
            return await self._replayer.call(item)
        if item.role == "user":
            await self.dialogue.recall(self._replayer.real(item))
        return self._replayer.say(item)

    def _fault(self, diverged: Diverged) -> Fault:
        """Recorded as well as raised, since an agent may swallow the exception."""
        recorded = [self._replayer.real(line) for line in self.recording.trace]
        detail = explained(diverged, self._episode, recorded)
        self._episode.stop(Stop.PREFIX_DIVERGED, detail)
        return Fault(Stop.PREFIX_DIVERGED, detail)
