"""A reader of stderr that pauses, as `2>&1 | less` does, never holds up an agent."""

import re
import subprocess

from tests.support.cli import results, start, wait_for
from tests.support.packs import write_pack

AGENT = """
import asyncio
import os
from pathlib import Path

async def until(condition):
    while not condition():
        await asyncio.sleep(0.05)

async def prints(seat):
    for number in range(int(os.environ["LINES_TO_PRINT"])):
        print(f"line {number} " + "x" * 1000, flush=True)
    await seat.call("deposit", account="a", amount=1)

async def calls(seat):
    # By then the command is stuck on the line of progress for the other episode.
    await until(lambda: Path(os.environ["RESULTS"]).stat().st_size)
    for _ in range(900):
        await seat.call("balance", account="a")
    await seat.call("deposit", account="a", amount=2)

async def play(seat):
    folder, task = Path(os.environ["MARKS"]), seat.goal.split()[1]
    (folder / f"begun-{task}").touch()
    await until(lambda: len(list(folder.glob("begun-*"))) == int(os.environ["TASKS"]))
    await (prints if task == "1" else calls)(seat)
    (folder / f"done-{task}").touch()
"""


def output_after_a_pause(folder, tasks, lines):
    """Nothing is read until every agent has done its work."""
    pack = write_pack(folder / "pack", tasks, files={"a.py": AGENT}, agents={"a": "a.py"})
    env = {
        "MARKS": str(folder),
        "RESULTS": str(folder / "run/results.jsonl"),
        "TASKS": str(tasks),
        "LINES_TO_PRINT": str(lines),
    }
    flags = ("--agent", "a", "--runtime", "process", "--out", "run", "--step-limit", 1000)
    process = start("eval", pack, *flags, cwd=folder, env=env, stderr=subprocess.STDOUT)
    try:
        wait_for(lambda: len(list(folder.glob("done-*"))) == tasks)
    finally:
        output = process.communicate(timeout=300)[0]
    assert process.returncode == 0
    assert [result["passed"] for result in results(folder / "run").values()] == [True] * tasks
    return output


def test_agents_print_and_call_on_and_nothing_is_lost(tmp_path):
    output = output_after_a_pause(tmp_path, tasks=2, lines=1000)
    assert "left out" not in output
    assert output.count("x") >= 1000 * 1000


def test_of_a_flood_the_end_is_kept_and_the_gap_is_marked(tmp_path):
    output = output_after_a_pause(tmp_path, tasks=1, lines=20_000)
    assert re.search(r"read too slowly, so [\d,]+ bytes are left out here", output)
    assert len(output) < 9 * 2**20
    # Our own lines may land in the middle of an agent's.
    assert "line 19999 " in output or "line 19998 " in output
