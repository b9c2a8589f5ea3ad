"""A run says that it is rate-limited while it is, in a terminal and in a log."""

import contextlib
import os
import pty
import re
import threading

import pytest

from tests.support.cli import start, wait_for
from tests.support.model_server import KEY, ModelServer, call, http_error
from tests.support.packs import write_pack

TALKER = """
async def play(seat):
    print("a line of the agent's", flush=True)
"""


@contextlib.contextmanager
def watched(pair, *arguments, env):
    """What the command has written on stderr so far. It ends before the block does."""
    (ours, theirs), seen = pair, bytearray()

    def read():
        with contextlib.suppress(OSError), open(ours, "rb", buffering=0) as stream:
            while chunk := stream.read(4096):
                seen.extend(chunk)

    env = {**env, "TERM": "xterm", "COLUMNS": "80"}
    process = start(*arguments, "--runtime", "process", stderr=theirs, env=env, fresh=False)
    os.close(theirs)
    reader = threading.Thread(target=read)
    reader.start()
    try:
        yield seen
        process.communicate(timeout=120)
    finally:
        process.kill()
        reader.join()
    assert process.returncode == 0, seen


@pytest.mark.parametrize("opened", [pty.openpty, os.pipe])
def test_a_rate_limit_shows_before_any_episode_ends(tmp_path, opened):
    go_on = threading.Event()

    def respond(request):
        if len(server.requests) == 1:
            return http_error(429, f"Slow down, {KEY}.")
        go_on.wait(120)
        return [call("finish")]

    with ModelServer(respond) as server:
        command = "eval", write_pack(tmp_path / "pack"), "--out", tmp_path / "run"
        with watched(opened(), *command, *server.flags(), env=server.env) as seen:
            try:
                wait_for(lambda: b"1 waiting to retry after HTTP 429: Slow down" in seen)
                assert not (tmp_path / "run/results.jsonl").read_text()
            finally:
                go_on.set()
    assert set(re.findall(rb"retries: ([\w ;]+)", seen)) == {b"1 request; 1 rate limit"}
    assert b"pass rate 0.0% so far, cost unknown (110 tokens)" in seen
    assert b"failed pay.1: balance_right" in seen
    assert KEY.encode() not in seen


def test_what_an_agent_prints_lands_above_the_view(tmp_path):
    pack = write_pack(tmp_path / "pack", files={"a.py": TALKER}, agents={"a": "a.py"})
    command = "eval", pack, "--agent", "a", "--out", tmp_path / "run"
    with watched(pty.openpty(), *command, env={}) as seen:
        pass
    # The view is erased first, and drawn again below.
    assert b"\x1b[2Ka line of the agent's\r\n" in seen
