"""A function that is handed to `evaluate()`."""

import asyncio
import functools
import subprocess
import sys
import threading
import time

import pytest

import orchestrator
from orchestrator.agents import ProviderDown
from tests.support.agent_runs import named_pack
from tests.support.cli import environment, results

pytestmark = pytest.mark.whole_command


def evaluate(folder, agent, names, limits=None, **settings):
    pack = named_pack(folder, names, limits)
    orchestrator.evaluate(pack, agent=agent, out=folder / "run", runtime="process", **settings)
    found = results(folder / "run", by="task_id")
    return {name: (result["stop_reason"], result["passed"]) for name, result in found.items()}


def test_a_closure_plays_among_the_callers_objects_and_blocks_no_neighbour(tmp_path):
    names, seen, all_begun = [f"t{n}" for n in range(12)], [], threading.Barrier(12)

    def agent(seat):
        all_begun.wait(90)
        seen.append(seat.goal)
        seat.call("deposit", account="a", amount=5)

    assert set(evaluate(tmp_path, agent, names, parallel=12).values()) == {("final_answer", True)}
    assert sorted(seen) == sorted(names)


def test_async_episodes_share_a_loop_and_only_the_one_that_blocks_it_is_charged(tmp_path):
    all_begun, has_blocked = asyncio.Barrier(3), asyncio.Event()

    async def leave():
        sys.exit(1)

    async def agent(seat):
        await all_begun.wait()
        if seat.goal == "blocks":
            time.sleep(7)
            has_blocked.set()
        await has_blocked.wait()
        if seat.goal == "exits":
            await asyncio.gather(leave())
        await seat.call("deposit", account="a", amount=5)

    assert evaluate(tmp_path, agent, ["blocks", "waits", "exits"], time_limit=5) == {
        "blocks": ("time_limit", False),
        "waits": ("final_answer", True),
        "exits": ("agent_crash", False),
    }


def test_an_episode_that_blocks_the_loop_for_good_fails_no_other(tmp_path):
    both_begun, released = threading.Event(), threading.Event()

    async def agent(seat):
        if seat.goal == "stuck":
            await asyncio.to_thread(both_begun.wait, 60)
            released.wait(200)
        elif not both_begun.is_set():
            both_begun.set()
            await asyncio.Event().wait()
        await seat.call("deposit", account="a", amount=5)

    try:
        ended = evaluate(tmp_path, agent, ["stuck", "other"], {"stuck": {"seconds": 3}})
    finally:
        released.set()
    assert ended == {"stuck": ("time_limit", False), "other": ("final_answer", True)}


def test_a_run_resumes_with_the_same_function_but_not_with_another_prompt(tmp_path):
    down = {"b"}

    def agent(seat, prompt):
        if seat.goal in down:
            raise ProviderDown
        seat.call("deposit", account="a", amount=5)

    def resumed(prompt):
        playing = functools.partial(agent, prompt=prompt)
        return evaluate(tmp_path, playing, ["a", "b"], attempts=1, resume=True)

    assert resumed("Be brief.")["b"] == ("provider_outage", None)
    down.clear()
    with pytest.raises(orchestrator.InputError, match="cannot be resumed"):
        resumed("Be kind.")
    assert resumed("Be brief.")["b"] == ("final_answer", True)


def test_a_script_with_no_main_guard_runs_once_and_can_be_edited_to_resume(tmp_path):
    named_pack(tmp_path, ["a"])

    def run(amount, more):
        (tmp_path / "nightly.py").write_text(
            "import orchestrator\n"
            f"def play(seat): seat.call('deposit', account='a', amount={amount})\n"
            f"print(orchestrator.evaluate('pack', agent=play, out='run', runtime='process'{more}).passed)"
        )
        command = [sys.executable, "nightly.py"]
        return subprocess.run(
            command, cwd=tmp_path, env=environment(), capture_output=True, text=True
        )

    assert run(5, "").stdout == "1\n"
    assert run(5, ", resume=True").stdout == "1\n"
    assert "cannot be resumed" in run(6, ", resume=True").stderr


def test_what_cannot_play_is_refused_before_the_run(tmp_path):
    with pytest.raises(orchestrator.InputError, match="must take one argument"):
        evaluate(tmp_path, lambda: None, ["a"])
    with pytest.raises(orchestrator.InputError, match="calls its own model"):
        evaluate(tmp_path, lambda seat: None, ["a"], model="mockllm/model")
    assert not (tmp_path / "run").exists()


def test_an_async_client_outlives_a_run_and_a_closures_number_is_part_of_the_agent(tmp_path):
    loops, calls = set(), 0

    def paying(amount):
        async def agent(seat):
            nonlocal calls
            calls += 1
            loops.add(asyncio.get_running_loop())
            await seat.call("deposit", account="a", amount=amount)

        return agent

    assert evaluate(tmp_path / "one", paying(5), ["a"]) == {"a": ("final_answer", True)}
    with pytest.raises(orchestrator.InputError, match="agent digest"):
        evaluate(tmp_path / "two", paying(6), ["a"], reuse=tmp_path / "one/run")
    evaluate(tmp_path / "three", paying(5), ["a", "b"], reuse=tmp_path / "one/run")
    assert (calls, len(loops)) == (2, 1)
