"""Episodes run on asyncio's own event loop, whatever policy someone has installed."""

import asyncio

import pytest

from orchestrator import Environment
from orchestrator._eval.direct import for_each
from tests.support.cli import orchestrate, results
from tests.support.packs import write_pack

AGENT = """
import asyncio

class Loop(asyncio.SelectorEventLoop): ...

class Policy(asyncio.DefaultEventLoopPolicy):
    _loop_factory = Loop

asyncio.set_event_loop_policy(Policy())

async def play(seat):
    assert type(asyncio.get_running_loop()) is asyncio.SelectorEventLoop
    await seat.call("deposit", account="a", amount=5)
"""


def test_an_agents_file_does_not_choose_the_workers_loop(tmp_path):
    pack = write_pack(tmp_path / "pack", files={"a.py": AGENT}, agents={"a": "a.py"})
    orchestrate("eval", pack, "--agent", "a", "--runtime", "process", "--out", tmp_path / "run")
    assert [result["passed"] for result in results(tmp_path / "run").values()] == [True]


class UnusableLoop(asyncio.SelectorEventLoop):
    """Stands for uvloop's."""

    def create_task(self, *_, **__):
        raise AssertionError("The installed policy's loop was used.")


class Policy(asyncio.DefaultEventLoopPolicy):
    """Stands for uvloop's."""

    _loop_factory = UnusableLoop


@pytest.fixture
def other_policy():
    before, other = asyncio.get_event_loop_policy(), Policy()
    asyncio.set_event_loop_policy(other)
    yield
    after = asyncio.get_event_loop_policy()
    asyncio.set_event_loop_policy(before)
    assert after is other


@pytest.mark.timeout(60)
def test_the_python_api_keeps_off_its_callers_policy(tmp_path, other_policy):
    with Environment(write_pack(tmp_path), runtime="process") as environment:
        environment.reset("pay")
        assert environment.step("deposit", {"account": "a", "amount": 5}).result == 15


def test_episodes_with_no_worker_keep_off_it_too(other_policy):
    for_each([0], asyncio.sleep, 1)
