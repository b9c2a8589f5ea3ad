"""A function as an agent, at the worker's end of the socket."""

import asyncio
import contextlib
import socket
from collections.abc import AsyncIterator
from typing import Protocol

import structlog

from orchestrator._episode.episode import Episode
from orchestrator._episode.stops import Ending, EpisodeOver, Stop

from ..queued_seat import QueuedSeat
from .messages import (
    FROM_FUNCTION,
    Answer,
    Call,
    Ended,
    Informed,
    Opening,
    Prompted,
    Say,
    Used,
    Waited,
)

log = structlog.get_logger()

_LONGEST_LINE = 2**30


class Lease(Protocol):
    """A place where the function waits to play one episode."""

    link: socket.socket

    async def why_lost(self) -> Ending:
        """Asked when the socket has closed before the function ended."""

    def release(self, *, is_idle: bool) -> None:
        """`is_idle` is false where the function may still be running."""


class FunctionHost(Protocol):
    """Where a function runs."""

    async def lease(self) -> Lease: ...

    def close(self) -> None: ...


class FunctionAgent:
    """Makes the moves that a function sends, and sends back what comes of them."""

    def __init__(self, host: FunctionHost) -> None:
        self._host = host
        self._has_warned = False

    async def play(self, seat: QueuedSeat) -> None:
        with seat.episode.clock.paused():
            lease = await self._host.lease()
        ended = None
        try:
            ended = await _serve(seat, lease.link)
            if ended is None:
                lost = await lease.why_lost()
                ended = Ended(stop=lost.stop, detail=lost.detail)
        finally:
            lease.release(is_idle=ended is not None and ended.is_idle)
        if not ended.read_instructions and ended.stop is Stop.FINAL_ANSWER:
            self._warn_of_unread_prompt(seat.episode)
        await seat.go_live(speaks=bool(ended.answer))
        if ended.answer and not _has_just_said(seat, ended.answer):
            seat.episode.say(ended.answer)
        if seat.episode.clock.remaining() > 0:  # Otherwise its time ran out first.
            seat.episode.stop(ended.stop, ended.detail)

    def close(self) -> None:
        self._host.close()

    def _warn_of_unread_prompt(self, episode: Episode) -> None:
        if not self._has_warned and episode.instructions != episode.pack.instructions(episode.task):
            self._has_warned = True
            log.warning(
                "--system-prompt has no effect on an agent that does not read `seat.instructions`."
            )


async def _serve(seat: QueuedSeat, link: socket.socket) -> Ended | None:
    """None if the function's end of the socket closed."""
    reader, writer = await asyncio.open_unix_connection(sock=link, limit=_LONGEST_LINE)
    given = seat.seat
    with contextlib.closing(writer):
        opening = Opening(
            instructions=given.instructions,
            goal=given.goal,
            tools=given.tools,
            history=seat.handover.chat(),
        )
        writer.write(opening.line())
        async for line in _whole_lines(reader):
            match message := FROM_FUNCTION.validate_json(line):
                case Call() | Say():
                    writer.write((await _answer(seat, message)).line())
                case Used():
                    given.report_usage(**message.usage.model_dump())
                case Prompted():
                    given.report_prompt(message.text)
                case Informed():
                    seat.handover.note_informed()
                case Waited():
                    seat.episode.clock.excused = message.seconds.__float__
                case Ended():
                    return message
    return None


async def _whole_lines(reader: asyncio.StreamReader) -> AsyncIterator[bytes]:
    with contextlib.suppress(ConnectionError, asyncio.IncompleteReadError):
        while True:
            yield await reader.readuntil(b"\n")


async def _answer(seat: QueuedSeat, move: Call | Say) -> Answer:
    try:
        if isinstance(move, Say):
            return Answer(result=await seat.say(move.text))
        if move.unusable:
            line = await seat.refuse(move.tool, move.unusable)
        else:
            line = await seat.call(move.tool, move.args)
    except EpisodeOver:
        return Answer(is_over=True)
    return Answer(result=line.result, error=line.error)


def _has_just_said(seat: QueuedSeat, text: str) -> bool:
    """A function may well say its answer and then return it."""
    recorder = seat.episode.recorder
    last = next((one for one in reversed(recorder.conversation) if one.role == "agent"), None)
    return last is not None and (last.text, last.after_step) == (text, len(recorder.trace))
