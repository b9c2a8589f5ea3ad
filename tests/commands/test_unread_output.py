"""Commands whose stdout and stderr cannot be written."""

import contextlib
import fcntl
import json
import os
import pty
import subprocess
import sys
import termios
from xml.etree import ElementTree

import pytest

from tests.support.cli import environment, orchestrate, read, results, start, wait_for
from tests.support.made_runs import write_run
from tests.support.packs import write_pack

NOISY = """
import os
import subprocess
import time

async def play(seat):
    open(os.environ["BEGUN"], "w").close()
    while os.path.exists(os.environ["HOLD"]):
        time.sleep(0.05)
    print("from the agent", flush=True)
    subprocess.run(["sh", "-c", "echo from its program >&2"], check=True)
    await seat.call("deposit", account="a", amount=1)
"""
FILES = ("results.jsonl", "summary.json", "summary.md", "report.html")


@contextlib.contextmanager
def unwritable(kind):
    """Arguments of `start` for streams of this kind."""
    if kind == "closed":
        yield {"preexec_fn": lambda: os.closerange(0, 3)}
        return
    if kind == "full":
        stream = os.open("/dev/full", os.O_WRONLY)
    else:
        reader, stream = os.pipe()
        os.close(reader)
    yield {"stdout": stream, "stderr": stream, "fresh": False}
    os.close(stream)


def start_eval(folder, *flags, **streams):
    """The agent passes one task of two."""
    pack = write_pack(folder / "pack", 2, files={"noisy.py": NOISY}, agents={"noisy": "noisy.py"})
    env = {"BEGUN": str(folder / "begun"), "HOLD": str(folder / "hold")}
    flags = ("--agent", "noisy", "--runtime", "process", "--out", "run", *flags)
    return start("eval", pack, "--junit", "junit.xml", *flags, cwd=folder, env=env, **streams)


def check_whole(folder):
    verdicts = {task: r["passed"] for task, r in results(folder / "run", "task_id").items()}
    assert verdicts == {"pay-1": True, "pay-2": False}
    assert read(folder / "run", "summary")["pass_rate"] == 0.5
    assert all((folder / "run" / name).stat().st_size for name in FILES)
    assert ElementTree.parse(folder / "junit.xml").getroot().get("tests") == "3"


@pytest.mark.parametrize(
    ("kind", "gate", "code"), [("full", 0.5, 0), ("left", 0.5, 0), ("closed", 1, 1)]
)
def test_a_run_keeps_its_scores_its_files_and_its_exit_code(tmp_path, kind, gate, code):
    with unwritable(kind) as streams:
        process = start_eval(
            tmp_path, "--min-pass-rate", gate, "--markdown", "/dev/stdout", **streams
        )
        process.communicate(timeout=120)
    assert process.returncode == code
    check_whole(tmp_path)


@pytest.mark.parametrize("kind", ["full", "closed"])
def test_our_logs_cannot_fail_a_program_that_imports_us(tmp_path, kind):
    write_pack(tmp_path / "pack")
    call = "orchestrator.evaluate('pack', runtime='process', out='run', resume=True)"
    program = f"import orchestrator; {call}; {call}"  # The second logs that it resumes.
    with unwritable(kind) as streams:
        streams.pop("fresh", None)
        done = subprocess.run(
            [sys.executable, "-c", program], cwd=tmp_path, env=environment(), **streams
        )
    assert done.returncode == 0
    assert all((tmp_path / "run" / name).stat().st_size for name in FILES)


def test_a_run_outlives_its_terminal(tmp_path):
    (tmp_path / "hold").touch()
    window, terminal = pty.openpty()
    process = start_eval(
        tmp_path,
        *("--min-pass-rate", 0.5),
        **dict.fromkeys(("stdin", "stdout", "stderr"), terminal),
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
    )
    os.close(terminal)
    os.set_blocking(window, False)

    def begun():
        with contextlib.suppress(BlockingIOError):
            os.read(window, 2**16)
        return (tmp_path / "begun").exists()

    wait_for(begun)
    os.close(window)
    (tmp_path / "hold").unlink()
    assert process.wait(120) == 0
    check_whole(tmp_path)


def test_what_an_agent_prints_reaches_stderr(tmp_path):
    stdout, stderr = start_eval(tmp_path, "--json", fresh=False).communicate(timeout=120)
    assert json.loads(stdout)["passed"] == 1
    assert stderr.count("from the agent") == stderr.count("from its program") == 2


@pytest.mark.parametrize("kind", ["full", "left"])
def test_other_commands_keep_their_exit_codes(tmp_path, kind):
    for name, mark in (("good", "P"), ("bad", "F")):
        write_run(tmp_path / name, {f"task-{n}": mark for n in range(8)})
    codes = {"show good --json": 0, "compare good good": 0, "compare good bad": 1, "show none": 2}
    with unwritable(kind) as streams:
        for command, code in codes.items():
            assert start(*command.split(), cwd=tmp_path, **streams).wait(120) == code, command


@pytest.mark.parametrize(
    ("kind", "said"),
    [
        (
            "full",
            "warning: stdout cannot be written (No space left on device), so the output is incomplete.\n",
        ),
        ("left", ""),
    ],
)
def test_an_export_that_was_lost_is_not_called_done(tmp_path, kind, said):
    run = write_run(tmp_path / "run", {"task": "PF"})
    with unwritable(kind) as streams:
        process = start("export", run, "--format", "csv", **{**streams, "stderr": subprocess.PIPE})
        assert (process.communicate(timeout=120)[1], process.returncode) == (said, 0)


def test_an_export_to_a_file_that_cannot_be_written_fails(tmp_path):
    run = write_run(tmp_path / "run", {"task": "PF"})
    orchestrate("export", run, "--format", "csv", "--out", "/dev/full", expect=3)
