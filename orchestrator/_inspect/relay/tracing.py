"""Puts what a program's model says and asks for into the episode's evidence."""

from dataclasses import dataclass
from typing import Any

from inspect_ai.model import ChatMessageAssistant
from inspect_ai.tool import ToolCall

from orchestrator._episode.episode import Episode
from orchestrator._episode.plain_values import UnusableArguments, plain_json, plain_text
from orchestrator._packs.format.sandbox import Shell

from ..models.reasoning import reasoning_of
from ..sandbox.episode_sandbox import clipped
from .outline import Outline
from .planted_results import PlantedResults
from .speakers import OpenCall, Speaker, Speakers

_SHORTEST_SUMMARY = 20


@dataclass(frozen=True)
class _Words:
    """The text of a reply that asked for no call."""

    speaker: Speaker
    text: str


class Tracer:
    """A call is traced once the program reports its result, or gives up on it."""

    def __init__(self, episode: Episode) -> None:
        self.speakers = Speakers()
        self._planted = PlantedResults(episode.planting)
        self._has_asked_for_calls = False
        self._episode = episode
        self._output_size = (episode.pack.file.shell or Shell()).output_bytes
        self._undecided: list[_Words] = []
        """Only the next request shows whether these were for the user, or for the program itself."""

    def is_the_programs(self, outline: Outline) -> bool:
        """Whether a request shows that it does not come from a command which the model ran."""
        waiting = (one.call.id for speaker in self.speakers.all for one in speaker.open_calls)
        return not self._has_asked_for_calls or not outline.results.keys().isdisjoint(waiting)

    def plant(self, body: dict[str, Any], *, reaches_model: bool) -> None:
        """Add a variant's text to a request. One that only counts tokens meets nothing new."""
        waiting = [one.call for speaker in self.speakers.all for one in speaker.open_calls]
        self._planted.edit(body, waiting if reaches_model else [])

    def requested(self, headers: dict[str, str], outline: Outline, response: str) -> Speaker:
        is_new = not self.speakers.knows(outline)
        speaker = self.speakers.of(headers, outline, response)
        if speaker is self.speakers.main:
            for words in self._take_undecided():
                is_summary = is_new and _sums_up(words.text, outline)
                self._record(words, is_heard=words.speaker is speaker and not is_summary)
        self._close(speaker, speaker.open_calls, outline.results)
        return speaker

    def replied(self, speaker: Speaker, message: ChatMessageAssistant) -> None:
        """Raises `EpisodeOver` if the reply is past a limit, and must be withheld."""
        episode, calls = self._episode, message.tool_calls or []
        episode.recorder.reasoned("agent", reasoning_of(message), speaker.name)
        episode.say("")  # Checks the time.
        words = _Words(speaker, message.text)
        if calls or speaker.is_declared:
            self._record(words, is_heard=speaker is self.speakers.main)
        else:
            self._undecided.append(words)
        for _ in calls:
            episode.begin_step()
        self._has_asked_for_calls |= bool(calls)
        speaker.open_calls += [OpenCall(call, episode.activity.position) for call in calls]

    def hand_over(self, tool: str) -> str | None:
        """A pack's tool is being called, which counts its own step. Returns whose call it is."""
        waiting = [(s, one) for s in self.speakers.all for one in s.open_calls if one.holds_step]
        # A program puts the server's name before the tool's. Code may call it under any name.
        named = [pair for pair in waiting if f"_{pair[1].call.function}".endswith(f"_{tool}")]
        if not waiting:
            return None
        speaker, open_call = (named or waiting[::-1])[0]
        open_call.holds_step = False
        self._episode.give_back_step()
        if named:
            speaker.open_calls.remove(open_call)
        return speaker.name

    def finish_turn(self) -> None:
        """A conversation that the main agent never came back from has become the main one."""
        for speaker in self.speakers.all:
            self._close(speaker, speaker.open_calls, {})
        undecided = self._take_undecided()
        has_answered = any(words.speaker is self.speakers.main for words in undecided)
        for words in undecided:
            self._record(words, is_heard=words.speaker is self.speakers.main or not has_answered)

    def _take_undecided(self) -> list[_Words]:
        undecided, self._undecided = self._undecided, []
        return undecided

    def _record(self, words: _Words, *, is_heard: bool) -> None:
        if is_heard:
            self._episode.recorder.said("agent", words.text)
        else:
            self._episode.recorder.reasoned("agent", words.text, words.speaker.name)

    def _close(self, speaker: Speaker, calls: list[OpenCall], results: dict[str, str]) -> None:
        episode, speaker.open_calls = self._episode, []
        for one in calls:
            said = results.get(one.call.id)
            output = None if said is None else clipped(said, self._output_size)
            episode.recorder.called(
                actor="agent",
                result={"output": output},
                subagent=speaker.name,
                planted=self._planted.shows_text(one.call.id, said),
                **_line(one.call),
            )
            step = len(episode.recorder.trace)
            episode.activity.asked(step, one.since, episode.activity.position)
        if any(other.open_calls for other in self.speakers.all):
            episode.recorder.expect_children()


def _sums_up(text: str, outline: Outline) -> bool:
    """A program trims a summary before it starts afresh from it, so one line is enough."""
    lines = sorted((line.strip() for line in text.splitlines()), key=len)[-20:]
    opening = "\n".join(outline.opening)
    return any(len(line) >= _SHORTEST_SUMMARY and line in opening for line in lines)


def _line(call: ToolCall) -> dict[str, Any]:
    """The prefix keeps a call that the program merely reports from passing as one of the pack's."""
    try:
        args = plain_json(call.arguments)
    except UnusableArguments:
        args = {"unreadable": clipped(str(call.arguments), 2**20)}
    if call.function.lower() == "bash" and isinstance(args.get("command"), str):
        return {"tool": "bash", "args": args}
    return {"tool": f"program:{plain_text(call.function[:200])}", "args": args}
