"""Logs go to stderr: as text, or as JSON lines with ORCHESTRATE_LOG_FORMAT=json."""

import contextlib
import logging
import os
import sys
from typing import Any

import structlog

from orchestrator._streams import try_write
from orchestrator._terminal import inert


class _Stderr:
    """Looks stderr up each time, so that lines land above a live display that has replaced it."""

    def write(self, text: str) -> None:
        # A program that imports us keeps its own streams, and these may be full or closed.
        with contextlib.suppress(OSError, ValueError):
            stream = sys.stderr
            if stream is sys.__stderr__ and stream:
                # Past the buffer, or what it still held would fail the program as it exits.
                stream.flush()
                try_write(stream.fileno(), text.encode(stream.encoding, "backslashreplace"))
            elif stream:
                stream.write(text)
                stream.flush()

    def flush(self) -> None:
        """Each line is flushed as it is written."""


def _as_text(_: object, level: str, fields: Any) -> str:
    event, trace = fields.pop("event"), fields.pop("exception", "")
    details = "".join(f" {key}={value}" for key, value in fields.items())
    prefix = "" if level == "info" else f"{level}: "
    return inert(f"{prefix}{event}{details}\n{trace}".rstrip())


def configure() -> None:
    as_json: list[Any] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.JSONRenderer(),
    ]
    wants_json = os.environ.get("ORCHESTRATE_LOG_FORMAT") == "json"
    level = os.environ.get("ORCHESTRATE_LOG_LEVEL", "info").upper()
    structlog.configure(
        processors=as_json if wants_json else [_as_text],
        wrapper_class=structlog.make_filtering_bound_logger(
            logging.getLevelNamesMapping().get(level, logging.INFO)
        ),
        logger_factory=structlog.WriteLoggerFactory(_Stderr()),  # type: ignore[arg-type]
    )
