"""Passes what a worker prints on to our stderr, without ever making the worker wait."""

import codecs
import os
import sys
import threading

from orchestrator._streams import try_write

_CHUNK_BYTES = 2**16
_MOST_BYTES_HELD = 8 * 2**20
_SECONDS_FOR_LAST_OUTPUT = 1


class Relay:
    """Empties a pipe as fast as it fills, and holds the newest of it for a reader that lags.

    Given our own stderr, an agent would crash when that failed, and run out of time when it paused.
    """

    def __init__(self, pipe: int) -> None:
        self._held = bytearray()
        self._dropped = 0
        self._closed = False
        self._changed = threading.Condition()
        self._reader = threading.Thread(target=self._read, args=(pipe,), daemon=True)
        self._writer = threading.Thread(target=self._write, daemon=True)
        self._reader.start()
        self._writer.start()

    def close(self) -> None:
        """Once the worker has ended. Waits until stderr has taken what is held."""
        # Not for ever: a process that an agent started may still hold the pipe.
        self._reader.join(_SECONDS_FOR_LAST_OUTPUT)
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._writer.join()

    def _read(self, pipe: int) -> None:
        while printed := os.read(pipe, _CHUNK_BYTES):
            with self._changed:
                if not self._closed:
                    self._hold(printed)
                    self._changed.notify()
        os.close(pipe)

    def _hold(self, printed: bytes) -> None:
        self._held += printed
        # The oldest goes, since the end is where a crash is explained.
        excess = max(0, len(self._held) - _MOST_BYTES_HELD)
        del self._held[:excess]
        self._dropped += excess

    def _write(self) -> None:
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        while chunk := self._next_chunk():
            # A live view has taken stderr's place, and would draw over what went past it.
            if hasattr(stream := sys.stderr, "rich_proxied_file"):
                stream.write(decoder.decode(chunk))
            elif sys.__stderr__:  # If it began closed, its number is now some file's.
                try_write(2, chunk)

    def _next_chunk(self) -> bytes:
        """Empty once the relay is closed and holds nothing."""
        with self._changed:
            self._changed.wait_for(lambda: self._held or self._closed)
            chunk = bytes(self._held[:_CHUNK_BYTES])
            del self._held[:_CHUNK_BYTES]
            dropped, self._dropped = self._dropped, 0
        if dropped:
            gap = (
                f"\nwarning: stderr was read too slowly, so {dropped:,} bytes are left out here.\n"
            )
            return gap.encode() + chunk
        return chunk
