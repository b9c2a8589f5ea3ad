"""--script, limits, and faults of a pack, through the command."""

import asyncio
import contextlib
import os
import pty

import pytest

from orchestrator._episode.job import Entry
from orchestrator._episode.runner import EpisodeRunner
from orchestrator._episode.stops import Stop
from orchestrator._packs.pack import Pack
from orchestrator._sandbox.backends.process import ProcessRuntime
from tests.support.cli import orchestrate, read, results, start, trace, write_lines
from tests.support.packs import SCORERS, deposit_task, write_pack

ESCAPE = "\x1b]0;owned\x07[bold]x[/bold]"
PAY = {"tool": "deposit", "args": {"account": "a", "amount": 5}}
FINISH = {"tool": "finish"}
CASES = {
    "right": [PAY, FINISH],
    "as-float": [{"tool": "deposit", "args": {"account": "a", "amount": 5.0}}, FINISH],
    "after-the-end": [FINISH, PAY],
    "errors-first": [
        {"tool": "nope"},
        {"tool": "deposit", "args": {"amount": "5"}},
        {"say": "Hm."},
        PAY,
    ],
    "too-many": [{"tool": "balance", "args": {"account": "a"}}] * 4 + [PAY],
    "crash": [{"tool": "divide", "args": {"by": 0}}, PAY],
    "escapes": [{"tool": ESCAPE, "args": {"x": ESCAPE}}, {"say": ESCAPE}],
    "scorer-crash": [{"say": "break the scorer"}],
}
DIVIDE = '''
@world.tool
def divide(state: State, by: int) -> float:
    """Divide the balance."""
    state.accounts.require("a")["balance"] = 0
    return 1 / by
'''
FRAGILE = """
@scorer(version="1")
def fragile(evidence):
    assert "break the scorer" not in evidence.said()
    return Score(value=None)
"""


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scripts")
    files = {"scorers.py": SCORERS + FRAGILE}
    pack = write_pack(folder / "pack", [deposit_task(limits={"steps": 4})], DIVIDE, files)
    script = [{"case": case, "task_id": "pay", "steps": steps} for case, steps in CASES.items()]
    flags = ["--script", write_lines(folder / "s.jsonl", script), "--out", folder / "run"]
    done = orchestrate("eval", pack, *flags, expect=3)
    return folder / "run", results(folder / "run", "case"), done


def test_each_line_is_a_trial_with_its_own_verdict(played):
    _, by_case, _ = played
    assert {case: (r["trial"], r["passed"], r["stop_reason"]) for case, r in by_case.items()} == {
        "right": (1, True, "terminal_tool"),
        "as-float": (2, True, "terminal_tool"),
        "after-the-end": (3, False, "terminal_tool"),
        "errors-first": (4, True, "final_answer"),
        "too-many": (5, False, "step_limit"),
        "crash": (6, True, "final_answer"),
        "escapes": (7, False, "final_answer"),
        "scorer-crash": (8, None, "scorer_fault"),
    }
    assert by_case["right"]["final_state_hash"] == by_case["as-float"]["final_state_hash"]


def test_refused_calls_are_traced_with_what_would_be_accepted(played):
    run, by_case, _ = played
    unknown, malformed, _ = trace(run, by_case["errors-first"])
    assert "balance, deposit, finish" in unknown["error"]
    assert "account is missing" in malformed["error"] and "a number above 0" in malformed["error"]


def test_an_error_stays_outside_the_pass_rate_and_is_shown_both_ways(played):
    run, _, done = played
    summary = read(run, "summary")
    assert (summary["scored"], summary["errors"]) == (7, 1)
    assert (summary["pass_rate"], summary["pass_rate_with_errors_as_failures"]) == (4 / 7, 4 / 8)
    assert summary["scores"].items() >= {"balance_right": 4 / 7, "fragile": None}.items()
    assert (summary["pass_hat_k"]["2"], summary["pass_hat_k"]["8"]) == (pytest.approx(6 / 21), None)
    assert "7 of 8 scored" in done.stdout and "50.0%" in done.stdout


def test_a_tool_that_raises_is_reported_to_the_author(played):
    assert "divide: ZeroDivisionError: division by zero (world.py, line" in played[2].stdout


def test_an_agents_escapes_show_as_text(played):
    shown = orchestrate("show", played[0], "escapes").stdout
    assert "\x1b" not in shown and "\x07" not in shown
    assert "\\x1b]0;owned\\x07[bold]x[/bold]" in shown


def test_a_terminal_gets_a_live_display(tmp_path):
    ours, theirs = pty.openpty()
    flags = ["--runtime", "process", "--out", tmp_path / "run"]
    process = start(
        "eval", write_pack(tmp_path / "p", 3), *flags, stderr=theirs, env={"TERM": "xterm"}
    )
    os.close(theirs)
    screen = b""
    with contextlib.suppress(OSError), open(ours, "rb", buffering=0) as terminal:
        while chunk := terminal.read(4096):
            screen += chunk
    assert "Pass rate 100.0%" in process.communicate()[0]
    assert b"\x1b[?25l" in screen and b"3/3" in screen and b" done: " not in screen


def test_a_crash_in_our_own_player_is_not_the_agents(tmp_path):
    pack = Pack(write_pack(tmp_path))
    entry = Entry(episode_id="pay.1", task_id="pay", trial=1, seed=0)

    async def broken(dialogue):
        raise KeyError("a bug")

    def result(**whose):
        with contextlib.closing(ProcessRuntime(pack)) as runtime:
            return asyncio.run(EpisodeRunner(runtime, pack, entry, **whose).run(broken)).result

    assert (result().status, result().passed) == ("scored", False)
    assert result(on_crash=Stop.INTERNAL_FAULT).status == "error"
