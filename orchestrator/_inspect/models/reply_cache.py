"""Reuses model replies. It sits below Inspect, which so counts their tokens as it does any others.

Inspect's own cache would share replies between trials, and spare them the token limit.
"""

import collections
import dataclasses
import hashlib
import os
import time
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import anyio.lowlevel
import structlog
from inspect_ai.model import ChatMessage, GenerateConfig, Model, ModelOutput
from pydantic import BaseModel
from pydantic_core import to_json

from orchestrator._episode.clock import AgentClock
from orchestrator._episode.job import Entry
from orchestrator._episode.results import Usage, Usages
from orchestrator._files.writing import write_whole
from orchestrator._settings import ModelSettings

from .. import compat
from .provider_faults import UnreadableOutput

log = structlog.get_logger()

_current: ContextVar["EpisodeCache | None"] = ContextVar("reply_cache", default=None)
_TRANSPORT_SETTINGS = {"max_connections", "max_retries", "timeout", "attempt_timeout"}


class _CachedReply(BaseModel):
    """A reply as it is kept on disk, with the time that the provider took over it."""

    output: ModelOutput | None = None
    unreadable: str = ""
    """Kept too, or a rerun would give only the failures a second chance."""
    seconds: float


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
        self._roles: dict[str, _RoleState] = collections.defaultdict(_RoleState)
        self.clock: AgentClock | None = None
        _current.set(self)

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

    async def reply(self, name: str, request: bytes, send: Callable[[], Awaitable[Any]]) -> Any:
        role = self._roles[name]
        digest = hashlib.sha256(request).digest()
        # A solver that asks the same thing twice wants two samples.
        role.asked[digest] += 1
        key = hashlib.sha256(to_json([self._scope, name, role.asked[digest]]) + digest).hexdigest()
        if stored := self._stored(key):
            await anyio.lowlevel.checkpoint()
            role.hits += 1
            role.seconds += stored.seconds
            if name == "agent" and self.clock:
                self.clock.spend(stored.seconds)
            if stored.output is None:
                raise UnreadableOutput(stored.unreadable)
            return stored.output
        began = time.monotonic()

        def note(**reply: Any) -> None:
            # Calls that overlap share their time.
            since = max(began, role.answered_at)
            role.answered_at = time.monotonic()
            role.fresh[key] = to_json(_CachedReply(seconds=role.answered_at - since, **reply))

        try:
            result = await send()
        except UnreadableOutput as error:
            note(unreadable=str(error).removeprefix(f"{error.PREFIX}: "))
            raise
        except Exception:
            role.asked[digest] -= 1
            raise
        output = result[0] if isinstance(result, tuple) else result
        if isinstance(output, ModelOutput) and output.choices:
            note(output=output)
        else:
            role.asked[digest] -= 1
        return result

    def _stored(self, key: str) -> _CachedReply | None:
        try:
            return _CachedReply.model_validate_json((self._folder / f"{key}.json").read_bytes())
        except (OSError, ValueError):
            return None


def cache_traffic(model: Model, settings: ModelSettings, role: str) -> None:
    identity = [settings.name, model.api.base_url, settings.args]

    async def cached(
        generate: compat.ProviderGenerate,
        input: list[ChatMessage],
        tools: Any,
        tool_choice: Any,
        config: GenerateConfig,
    ) -> Any:
        def send() -> Awaitable[Any]:
            return generate(input=input, tools=tools, tool_choice=tool_choice, config=config)

        if (cache := _current.get()) is None:
            return await send()
        messages = [message.model_dump(exclude={"id", "metadata"}) for message in input]
        asked = [
            identity,
            messages,
            tools,
            tool_choice,
            config.model_dump(exclude=_TRANSPORT_SETTINGS),
        ]
        return await cache.reply(role, ascii(asked).encode(), send)

    compat.wrap_generate(model, cached)
