"""A model call that is sent as somebody else wrote it, and is counted and judged like any other."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any, Protocol

from inspect_ai.model import ModelOutput
from pydantic import BaseModel

from .wire import Exchange


class RawReply(BaseModel):
    """A reply as the provider sent it."""

    status: int
    headers: list[tuple[str, str]]
    content: str
    """Its bytes, as Latin-1."""


class Verbatim(Protocol):
    """Takes the place of the provider's own way to make a call."""

    answer: RawReply | None
    """To the last attempt. The cache sets it when it answers instead."""

    @property
    def text(self) -> str: ...

    @property
    def can_be_repeated(self) -> bool:
        """False once some of a reply has been handed on."""

    def cache_key(self) -> Any: ...

    async def send(self, exchange: Exchange) -> ModelOutput: ...


current_verbatim: ContextVar[Verbatim | None] = ContextVar("verbatim", default=None)


@contextlib.contextmanager
def sent_as(verbatim: Verbatim) -> Iterator[None]:
    """Inside this, `Model.generate` uses its own arguments only for the log."""
    token = current_verbatim.set(verbatim)
    try:
        yield
    finally:
        current_verbatim.reset(token)
