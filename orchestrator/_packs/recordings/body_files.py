"""Puts into a HAR's entries the bodies that Playwright keeps in files of their own."""

import base64
import contextlib
from pathlib import Path

import structlog

from orchestrator._files import Place
from orchestrator._files.text import MAX_FILE_BYTES

from .har_format import HarContent, HarEntry
from .har_source import HarSource, MissingBody, UnusableBody

log = structlog.get_logger()

TOO_LARGE = f"with its bodies, is larger than {MAX_FILE_BYTES >> 20} MiB. Split it."


class BodyFiles:
    """Reads the files that one HAR names, and remembers which they were."""

    def __init__(self, source: HarSource) -> None:
        self._source = source
        self._bytes_read = 0
        self._has_warned = False
        self.files: set[Path] = set()

    def fill(self, entry: HarEntry, place: Place) -> None:
        """An entry that holds its own text keeps it, whatever file it names."""
        posted, content = entry.request.postData, entry.response.content
        if posted.file and not posted.text:
            data = self._read(entry, posted.file, (*place, "request", "postData", "_file"))
            # Bytes that are not text are not compared.
            with contextlib.suppress(UnicodeDecodeError):
                posted.text = (data or b"").decode()
        if content.file and not content.text:
            data = self._read(entry, content.file, (*place, "response", "content", "_file"))
            if data is not None:
                text = base64.b64encode(data).decode()
                entry.response.content = HarContent(
                    mimeType=content.mimeType, text=text, encoding="base64"
                )

    def _read(self, entry: HarEntry, name: str, place: Place) -> bytes | None:
        """None if it is missing."""
        try:
            # Even that of an entry which is left out may hold secrets, and must not be copied.
            if file := self._source.file(name):
                self.files.add(file)
            if not entry.finished:
                return b""
            data = self._source.body(name)
        except UnusableBody as problem:
            error = self._source.document.error(place, f"{name[:200]!r} {problem}")
            if not isinstance(problem, MissingBody):
                raise error from None
            if not self._has_warned:
                log.warning(f"{error} Until then, an entry whose file is missing has no body.")
            self._has_warned = True
            return None
        self._bytes_read += len(data)
        if self._bytes_read > MAX_FILE_BYTES:
            raise self._source.document.error(("log",), TOO_LARGE)
        return data
