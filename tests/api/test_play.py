"""`orchestrate play`, through a pipe and in a terminal."""

import os
import pty
import select

import orchestrator
from tests.support.cli import lines, orchestrate, results, start
from tests.support.packs import write_pack

TAG = '''
from typing import Literal

@world.tool
def tag(state: State, colour: Literal["red", "green"], code: str, notes: list[str]) -> str:
    """Tag the account."""
    state.accounts.require("a")["tag"] = [colour, code, *notes]
    return "Tagged."
'''

TYPED = """\
# A comment.
tag colour=red code=007 notes=["a b", "c"]
tag code="two words" notes=[] colour=green
deposit {"account": "a", "amount": -1}
deposit account=a amount=5
/say Paid.
deposit account=a amount=5
"""


def test_saved_steps_reproduce_the_episode(tmp_path):
    pack, script = write_pack(tmp_path / "bank", more_tools=TAG), tmp_path / "script.jsonl"
    script.write_text('{"task_id": "pay", "steps": []}')
    shown = orchestrate(
        *("play", pack, "--task", "pay", "--seed", 3, "--runtime", "process"),
        *("--save", script, "--out", tmp_path / "played"),
        stdin=TYPED,
    ).stdout
    for part in ("Pay 5 into account a.", "/accounts/a/balance = 15", "PASSED", "balance_right"):
        assert part in shown
    assert lines(script)[1]["steps"] == [
        {"tool": "tag", "args": {"colour": "red", "code": "007", "notes": ["a b", "c"]}},
        {"tool": "tag", "args": {"colour": "green", "code": "two words", "notes": []}},
        {"tool": "deposit", "args": {"account": "a", "amount": -1}},
        {"tool": "deposit", "args": {"account": "a", "amount": 5}},
        {"say": "Paid."},
    ]

    summary = orchestrator.evaluate(pack, script=script, runtime="process", out=tmp_path / "again")
    assert (summary.scored, summary.pass_rate) == (2, 0.5)
    assert {"report.html", "summary.md"} < {file.name for file in (tmp_path / "again").iterdir()}
    played, again = results(tmp_path / "played")["pay.1"], results(tmp_path / "again")["pay.2"]
    for key in ("seed", "passed", "scores", "final_state_hash", "stop_reason"):
        assert played[key] == again[key]


def test_a_slip_in_a_pipe_stops_play_and_saves_nothing(tmp_path):
    done = orchestrate(
        *("play", write_pack(tmp_path / "bank"), "--task", "pay", "--runtime", "process"),
        *("--save", tmp_path / "script.jsonl"),
        stdin='balance account=a\ndeposit account="a\n',
        expect=2,
    )
    assert "stdin, line 2" in done.stderr
    assert not (tmp_path / "script.jsonl").exists()


def test_tab_completes_tools_arguments_and_choices(tmp_path):
    pack, script = write_pack(tmp_path / "bank", more_tools=TAG), tmp_path / "script.jsonl"
    ours, theirs = pty.openpty()
    process = start(
        *("play", pack, "--task", "pay", "--runtime", "process", "--save", script),
        env={"TERM": "dumb", "INPUTRC": os.devnull},
        stdin=theirs,
        stdout=theirs,
    )

    def type_at_prompt(keys):
        shown = b""
        while not shown.endswith(b"\n> "):
            assert select.select([ours], [], [], 120)[0], shown
            shown += os.read(ours, 4096)
        os.write(ours, keys)
        return shown.decode()

    try:
        type_at_prompt(b"deposti\n")
        assert "Did you mean 'deposit'?" in type_at_prompt(b"ta\tcol\tg\tc\tx n\t[]\n")
        type_at_prompt(b"/do\t\n")
        _, stderr = process.communicate(timeout=120)
    finally:
        process.kill()
        os.close(ours)
        os.close(theirs)
    assert process.returncode == 0, stderr
    assert lines(script)[0]["steps"] == [
        {"tool": "tag", "args": {"colour": "green", "code": "x", "notes": []}}
    ]
