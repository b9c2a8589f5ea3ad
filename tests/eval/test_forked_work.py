"""Work that is shared among copies of a process is done, or stopped, as it would be in one."""

import os
import signal
import subprocess
import sys

import pytest

from orchestrator._eval.direct import for_each
from orchestrator._eval.forked_work import forked_lines

COUNT_PROCESSES = """
import _thread, os, time
from orchestrator._eval.forked_work import open_files, usable_processes

os.sched_getaffinity = lambda _: {0, 1, 2}
before = open_files()
print(usable_processes(8, before))
with open(os.devnull):
    print(usable_processes(8, before))
_thread.start_new_thread(time.sleep, (60,))  # Like a library's, it is unknown to `threading`.
print(usable_processes(8, before))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks.")
def test_none_is_forked_while_a_pack_holds_a_file_or_a_thread():
    printed = subprocess.check_output([sys.executable, "-c", COUNT_PROCESSES], text=True)
    assert printed.split() == ["3", "1", "1"]


def test_the_share_of_one_that_cannot_be_made_is_left_to_the_caller(monkeypatch):
    def fork():
        raise BlockingIOError

    monkeypatch.setattr(os, "fork", fork)
    with forked_lines(lambda: range(4), print, processes=2) as lines:
        assert [next(lines) for _ in range(4)] == [None] * 4


def test_ctrl_c_stops_work_that_never_waits():
    done = []

    async def work(item):
        done.append(item)
        if item == 2:
            signal.raise_signal(signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            for_each(range(1000), work, 1)
    finally:
        signal.signal(signal.SIGINT, before)
    assert len(done) < 10
