"""Reuses model replies. It sits below Inspect, which so counts their tokens as it does any others.

Inspect's own cache would share replies between trials, and spare them the token limit.
"""

import collections
import dataclasses
import hashlib
import os
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import anyio.lowlevel
import structlog
from inspect_ai.model import ModelOutput
from pydantic import BaseModel
from pydantic_core import to_json

from orchestrator._episode.clock import AgentClock
from orchestrator._episode.job import Entry
from orchestrator._episode.results import Usage, Usages
from orchestrator._episode.stops import Ending, Handling
from orchestrator._files.writing import write_whole
from orchestrator._stalls.own_time import monotonic

from .charges import Charge
from .server import Answer, Request
from .verbatim import RawReply

log = structlog.get_logger()

current_cache: ContextVar["EpisodeCache | None"] = ContextVar("reply_cache", default=None)
_READING_VERSION = 2
"""Raise it when replies are read differently, since they are kept as they were read."""
_TRANSPORT_SETTINGS = {"max_connections", "max_retries", "timeout", "attempt_timeout"}


class _CachedReply(BaseModel):
    """A reply as it is kept on disk, with the time that the provider took over it."""

    output: ModelOutput | None = None
    failure: Ending | None = None
    """One of the model's own is kept too, or a rerun would give only failures a second chance."""
    charges: list[Charge]
    seconds: float
    raw: RawReply | None = None


@dataclasses.dataclass
class _RoleState:
    """What the agent, the user or the judge has asked and been answered in this attempt."""

    asked: collections.Counter[bytes] = dataclasses.field(default_factory=collections.Counter)
    fresh: dict[str, bytes] = dataclasses.field(default_factory=dict)
    hits: int = 0
    seconds: float = 0
    answered_at: float = 0


class EpisodeCache:
    """Serves the model calls that the current task makes from now on."""

    def __init__(self, pack: str, entry: Entry) -> None:
        home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
        self._folder = Path(home, "orchestrate", "replies")
        self._scope = [pack, entry.task_id, entry.trial, entry.seed, entry.case]
        # A variant starts as its control does, and each would replace the other's replies.
        if entry.variant:
            self._scope.append(entry.variant.id)
        if entry.fork:
            self._scope.append(f"{entry.fork.digest} from step {entry.fork.step}")
        self._roles: dict[str, _RoleState] = collections.defaultdict(_RoleState)
        self.clock: AgentClock | None = None
        current_cache.set(self)

    def begin_attempt(self) -> None:
        self._roles.clear()

    def noted_in(self, usages: Usages) -> Usages:
        def noted(usage: Usage, role: _RoleState) -> Usage:
            cached = {"cached_replies": role.hits, "cached_seconds": round(role.seconds, 3)}
            return usage.model_copy(update=cached)

        return {name: noted(usage, self._roles[name]) for name, usage in usages.items()}

    def keep(self, *roles: str) -> None:
        """Only for work that ended well, or a rerun would repeat a fault for ever."""
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            for role in roles:
                for key, reply in self._roles[role].fresh.items():
                    write_whole(self._folder / f"{key}.json", reply, mode=0o600)
        except OSError as error:
            log.warning("Replies could not be cached", folder=str(self._folder), why=error.strerror)

    async def answer(
        self, name: str, model: Any, request: Request, ask: Callable[[Request], Awaitable[Answer]]
    ) -> Answer:
        """`name` is the role's, and `model` is all that tells its model from others."""
        role = self._roles[name]
        digest = _digest(model, request)
        # A solver that asks the same thing twice wants two samples.
        role.asked[digest] += 1
        key = hashlib.sha256(to_json([self._scope, name, role.asked[digest]]) + digest).hexdigest()
        if stored := self._stored(key):
            await anyio.lowlevel.checkpoint()
            role.hits += 1
            role.seconds += stored.seconds
            if name == "agent" and self.clock:
                self.clock.spend(stored.seconds)
            if request.verbatim:
                request.verbatim.answer = stored.raw
            return Answer(stored.output, stored.failure, stored.charges)
        began = monotonic()
        answer = await ask(request)
        if answer.failure and answer.failure.stop.handling is not Handling.SCORE:
            role.asked[digest] -= 1
            return answer
        # Calls that overlap share their time.
        since = max(began, role.answered_at)
        role.answered_at = monotonic()
        role.fresh[key] = to_json(
            _CachedReply(
                output=answer.output,
                failure=answer.failure,
                charges=answer.charges[-1:],
                seconds=max(role.answered_at - since, 0),
                raw=request.verbatim.answer if request.verbatim else None,
            )
        )
        return answer

    def _stored(self, key: str) -> _CachedReply | None:
        try:
            return _CachedReply.model_validate_json((self._folder / f"{key}.json").read_bytes())
        except (OSError, ValueError):
            return None


def _digest(model: Any, request: Request) -> bytes:
    asked = [
        _READING_VERSION,
        model,
        [message.model_dump(exclude={"id", "metadata"}) for message in request.messages],
        request.tools,
        request.tool_choice,
        request.config.model_dump(exclude=_TRANSPORT_SETTINGS),
    ]
    if request.verbatim:
        asked = [_READING_VERSION, model, request.verbatim.cache_key()]
    return hashlib.sha256(ascii(asked).encode()).digest()
