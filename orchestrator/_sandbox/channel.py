"""The host's end of the one stream that carries everything to and from a world."""

import asyncio
import itertools
from collections.abc import AsyncIterator, Callable
from typing import Any

from orchestrator._stalls.deadlines import patient_timeout
from orchestrator._world import frames

REPLY_SECONDS = 300.0


class ChannelClosed(Exception):
    """The world is gone, or no longer makes sense."""

    def __init__(
        self, why: str, *, unresponsive: bool = False, bug: Exception | None = None
    ) -> None:
        super().__init__(why)
        self.unresponsive = unresponsive
        """The stream is there, but brings nothing or nonsense."""
        self.bug = bug
        """What our own code raised as it read the stream. The world was not at fault."""


class WorldFailure(Exception):
    """The world could not do what the host asked. No tool's error ever comes this way."""


class Channel:
    """Sends requests to a world, and matches each reply to its request."""

    def __init__(self, received: AsyncIterator[bytes], write: Callable[[bytes], object]) -> None:
        self.on_message: Callable[[dict[str, Any]], None] = lambda _: None
        """Sees every message in the world's order, even one whose requester has given up.

        It raises `FrameError` at one that makes no sense. Anything else is taken for its own bug.
        """
        self._write = write
        self._ids = itertools.count(frames.EVENT_ID + 1)
        self._waiting: dict[int, asyncio.Future[tuple[dict[str, Any], bytes] | None]] = {}
        self._unanswered = 0
        self._closed: ChannelClosed | None = None
        self._reader = asyncio.create_task(self._read(received))

    @property
    def is_open(self) -> bool:
        return self._closed is None

    @property
    def is_idle(self) -> bool:
        """Whether the world has answered every request."""
        return not self._unanswered

    async def request(
        self, op: str, data: bytes = b"", *, deadline: float | None = REPLY_SECONDS, **fields: Any
    ) -> tuple[dict[str, Any], bytes]:
        if self._closed:
            raise self._closed
        message_id = next(self._ids)
        self._waiting[message_id] = asyncio.get_running_loop().create_future()
        pending = self._waiting[message_id]
        self._unanswered += 1
        try:
            for frame in frames.encode(message_id, {"op": op, **fields}, data):
                self._write(frame)
            async with patient_timeout(deadline):
                reply = await pending
            self._unanswered -= 1
        except TimeoutError:
            raise ChannelClosed(
                f"no answer came within {deadline:g} s", unresponsive=True
            ) from None
        finally:
            del self._waiting[message_id]
        if reply is None:
            raise self._closed or ChannelClosed("the channel closed")
        if "failure" in reply[0]:
            raise WorldFailure(f"{op} failed in the world: {reply[0]['failure']}")
        return reply

    async def ended(self, seconds: float) -> bool:
        """Whether the stream ends within this time. If not, stop listening to it."""
        done, _ = await asyncio.wait([self._reader], timeout=seconds)
        self._reader.cancel()
        return bool(done)

    async def _read(self, received: AsyncIterator[bytes]) -> None:
        decoder = frames.Decoder()
        why = ChannelClosed("the world closed the channel")
        try:
            async for chunk in _unbroken(received):
                for message_id, fields, data in decoder.feed(chunk):
                    self.on_message(fields)
                    pending = self._waiting.get(message_id)
                    if pending and not pending.done():
                        pending.set_result((fields, data))
        except ChannelClosed as broken:
            why = broken
        except frames.FrameError as nonsense:
            why = ChannelClosed(f"the channel broke: {nonsense}", unresponsive=True)
        except Exception as bug:
            why = ChannelClosed(f"the channel's reader failed: {bug}", bug=bug)
        finally:
            self._closed = why
            for pending in self._waiting.values():
                if not pending.done():
                    pending.set_result(None)


async def _unbroken(received: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """Tells the stream's own `OSError` from a callback's."""
    try:
        async for chunk in received:
            yield chunk
    except OSError as error:
        raise ChannelClosed(f"the channel broke: {error}") from error
