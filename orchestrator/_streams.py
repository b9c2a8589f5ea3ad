"""Standard streams that cannot fail, so that an exit code and a score never depend on a reader."""

import io
import os
import select
import sys
from typing import Any


class _Sink(io.FileIO):
    """A descriptor that drops what it cannot write."""

    failure: OSError | None = None

    def write(self, data: Any, /) -> int:
        # A log may go on once there is room again. A document is better short than with a hole.
        if not self.failure or self.fileno() == 2:
            self.failure = try_write(self.fileno(), bytes(data))
        return memoryview(data).nbytes


def protect_streams() -> None:
    """For a process of our own, before it opens any file."""
    for number in (0, 1, 2):
        try:
            os.fstat(number)
        except OSError:
            # Or the next file to be opened would take its number, and get what is printed.
            # Writing to this fails as it would have done, so the loss is still noticed.
            os.set_inheritable(os.open(os.devnull, os.O_RDONLY), True)
    if sys.stdin is None:
        sys.stdin = os.fdopen(0, closefd=False)
    for number, name in ((1, "stdout"), (2, "stderr")):
        old = getattr(sys, name)
        new = io.TextIOWrapper(
            _Sink(number, "w", closefd=False),
            encoding=old.encoding if old else "utf-8",
            errors="backslashreplace",
            line_buffering=bool(old and old.line_buffering),
            write_through=bool(old and old.write_through),
        )
        setattr(sys, name, new)
        setattr(sys, f"__{name}__", new)


def stdout_failure() -> OSError | None:
    """Why some of what has been printed did not arrive."""
    sys.stdout.flush()
    return getattr(sys.stdout.buffer, "failure", None)


def try_write(descriptor: int, data: bytes) -> OSError | None:
    """Write all of it, or return why not."""
    view = memoryview(data)
    while view:
        try:
            view = view[os.write(descriptor, view) :]
        except BlockingIOError:  # Whoever shares a pipe can make it non-blocking.
            select.select([], [descriptor], [])
        except OSError as error:
            return error
    return None
