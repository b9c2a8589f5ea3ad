"""Shares work that needs only the CPU among copies of this process."""

import contextlib
import itertools
import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import BinaryIO, NoReturn, TypeVar

T = TypeVar("T")


def open_files() -> set[str] | None:
    """None where the system does not say."""
    try:
        return set(os.listdir("/proc/self/fd"))
    except OSError:
        return None


def usable_processes(most: int, files_before: set[str] | None) -> int:
    """One, if a pack's code has left a file open or a thread running, which copies cannot share."""
    if sys.platform != "linux" or files_before is None or open_files() != files_before:
        return 1
    # Python does not count a library's own threads, for which a copy would wait for ever.
    if len(os.listdir("/proc/self/task")) > 1:
        return 1
    return min(most, len(os.sched_getaffinity(0)))


@contextlib.contextmanager
def forked_lines(
    items: Callable[[], Iterable[T]], work: Callable[[Iterable[T], BinaryIO], None], processes: int
) -> Iterator[Iterator[bytes | None]]:
    """For each of `items` in turn, the line that `work` wrote for it in a copy.

    None stands for an item that is left to the caller: its own share, and the rest of the share of
    a copy that failed or could not be made. So an error is met again, and raised, in this process.
    """
    with contextlib.ExitStack() as stack:
        pipes: list[BinaryIO] = []
        sys.stdout.flush()
        for share in range(1, processes):
            reading, writing = os.pipe()
            pipes.append(stack.enter_context(open(reading, "rb")))
            with open(writing, "wb") as out, contextlib.suppress(OSError):
                if not (child := os.fork()):
                    _work_and_exit(work, items, slice(share, None, processes), out, pipes)
                stack.callback(_end, child)
        yield (_whole_line(pipe) for pipe in itertools.cycle([None, *pipes]))


def _work_and_exit(
    work: Callable[[Iterable[T], BinaryIO], None],
    items: Callable[[], Iterable[T]],
    share: slice,
    out: BinaryIO,
    parents_pipes: list[BinaryIO],
) -> NoReturn:
    try:
        for pipe in parents_pipes:  # So that a write fails once the parent has gone.
            pipe.close()
        work(itertools.islice(items(), share.start, None, share.step), out)
    finally:
        os._exit(0)


def _whole_line(pipe: BinaryIO | None) -> bytes | None:
    line = pipe.readline() if pipe else b""
    return line if line.endswith(b"\n") else None


def _end(child: int) -> None:
    with contextlib.suppress(ProcessLookupError, ChildProcessError):
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
