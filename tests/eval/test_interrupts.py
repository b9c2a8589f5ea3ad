"""Stopping a run on real containers."""

import os
import signal

import psutil
import pytest

from tests.support.cli import read, results, start, wait_for
from tests.support.engine import containers_of, leftovers
from tests.support.packs import write_pack

STALLS_AFTER_THREE = """
import asyncio

async def play(seat):
    amount = int(seat.goal.split()[1])
    await seat.call("deposit", account="a", amount=amount)
    if amount > 3:
        await asyncio.sleep(600)
"""


@pytest.fixture
def stalled(tmp_path):
    """A run with three episodes finished, four in flight and three not begun."""
    files = {"stall.py": STALLS_AFTER_THREE}
    pack = write_pack(tmp_path / "pack", 10, files=files, agents={"stall": "stall.py"})
    run = tmp_path / "run"
    flags = ["--agent", "stall", "--parallel", 4, "--out", run]
    process = start("eval", pack, *flags, start_new_session=True)
    wait_for(lambda: sum(t.stat().st_size > 0 for t in run.glob("episodes/*/trace.jsonl")) == 7)
    run_id = read(run, "manifest")["run_id"]
    wait_for(lambda: len(containers_of(run_id)) == 4)
    yield process, run, run_id
    process.kill()
    process.communicate()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_keeps_finished_episodes_and_leaves_no_container(stalled, number):
    process, run, run_id = stalled
    os.killpg(process.pid, number)
    stdout, stderr = process.communicate(timeout=90)
    assert process.returncode == 130
    assert "Traceback" not in stderr
    assert "3 of 10" in stdout
    assert sorted(results(run, "task_id")) == ["pay-1", "pay-2", "pay-3"]
    assert read(run, "summary")["partial"]
    assert not leftovers(run_id)


def test_containers_go_by_themselves_when_their_owner_is_killed(stalled):
    process, _, run_id = stalled
    for victim in [psutil.Process(process.pid), *psutil.Process(process.pid).children()]:
        victim.kill()
    wait_for(lambda: not leftovers(run_id))
