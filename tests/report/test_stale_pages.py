"""A page or a summary is as new as the results, or is not there."""

import json
import os
import re
import signal

import pytest
import yaml

from orchestrator._analysis.gates import decide
from orchestrator._analysis.overview import write_summary
from orchestrator._report.run_files import keep_markdown, keep_report
from orchestrator._settings import Gates
from orchestrator._store import staging
from orchestrator._store.lock import RunLock
from tests.support.cli import lines, orchestrate, start, wait_for, write_lines
from tests.support.made_runs import write_run
from tests.support.packs import deposit_task, write_pack

DERIVED = {"report.html", "summary.json", "summary.md"}
STALLS = """
import asyncio

async def play(seat):
    if seat.goal.startswith("Pay 2"):
        await asyncio.sleep(600)
"""


def derived(folder):
    return DERIVED & set(os.listdir(folder))


def shown(page):
    return json.loads(re.search(r'id="data">(.*)</script>', page.read_text())[1])


def finish(run, summary):
    keep_report(run, summary)
    keep_markdown(run, summary, decide(summary, Gates()))


def test_a_resumed_night_that_is_killed_leaves_nothing_of_its_first_try(tmp_path):
    write_pack(tmp_path / "pack", 3, files={"stalls.py": STALLS}, agents={"stalls": "stalls.py"})
    suite = {"name": "n", "packs": ["pack"], "agent": "stalls", "runtime": "process", "parallel": 1}
    (tmp_path / "suite.yaml").write_text(yaml.safe_dump(suite))
    home = tmp_path / "runs/n"
    run = home / "monday/bank--stalls"

    def stop_after(scored, how):
        process = start("suite", "suite.yaml", "--night", "monday", cwd=tmp_path)
        try:
            wait_for((run / "episodes/pay-2.1").exists)
            wait_for(lambda: (run / "results.jsonl").read_bytes().count(b"\n") == scored)
        finally:
            process.send_signal(how)
            process.communicate(timeout=120)

    stop_after(1, signal.SIGTERM)
    assert derived(run) == DERIVED
    assert [point["scored"] for point in shown(home / "report.html")["runs"]] == [1]
    assert derived(home / "monday") == {"summary.md"}
    stop_after(2, signal.SIGKILL)  # A resume plays the untried third task first.
    assert derived(run) == derived(home / "monday") == derived(home) == set()


def test_the_page_of_a_run_in_progress_has_another_name(tmp_path):
    run = write_run(tmp_path / "run", {"task": "PF"})
    with RunLock(run):
        page = json.loads(orchestrate("report", run, "--json").stdout)["report"]
    assert (page, derived(run)) == (str(run / "report-so-far.html"), set())
    assert len(shown(run / "report-so-far.html")["episodes"]) == 2
    finish(run, write_summary(run))
    assert [file.name for file in run.glob("*.html")] == ["report.html"]


def test_a_command_that_was_overtaken_writes_no_page(tmp_path):
    run = write_run(tmp_path / "run", {"task": "PF"})
    both = lines(run / "results.jsonl")
    write_lines(run / "results.jsonl", both[:1])
    earlier = write_summary(run)
    with RunLock(run):
        finish(run, earlier)
        write_lines(run / "results.jsonl", both)
        write_summary(run)
    finish(run, earlier)
    assert derived(run) == {"summary.json"}


def test_new_scores_that_are_half_moved_in_have_no_old_page(tmp_path):
    run = write_run(tmp_path / "run", {"task": "PF"})
    finish(run, write_summary(run))
    assert derived(run) == DERIVED
    (run / "in-the-way").mkdir()
    with pytest.raises(IsADirectoryError), staging.replacement_of(run) as staged:
        write_run(staged, {"task": "FF"})
        (staged / "in-the-way").touch()
    assert derived(run) == set()


def suite_with_a_night(folder):
    """The agent does nothing, and fails the one task."""
    write_pack(folder / "pack")
    suite = {"name": "n", "packs": ["pack"], "agent": "noop", "runtime": "process", "out": "home"}
    (folder / "suite.yaml").write_text(yaml.safe_dump(suite))
    orchestrate("suite", "suite.yaml", "--night", "monday", cwd=folder)
    return folder / "home", folder / "home/monday/bank--noop"


def trends(home):
    runs = shown(home / "report.html")["runs"]
    return [(run["pass_rate"], "changed since" in str(run["problems"])) for run in runs]


def test_the_trends_follow_a_run_that_eval_scored_again(tmp_path):
    home, run = suite_with_a_night(tmp_path)
    assert trends(home) == [(0, False)]
    easier = deposit_task(criteria={"reward_basis": ["balance_right"], "balance": 10})
    write_pack(tmp_path / "pack", [easier])
    (tmp_path / "link").symlink_to(run)
    flags = ("--agent", "noop", "--runtime", "process", "--out", "link", "--resume")
    orchestrate("eval", "pack", *flags, cwd=tmp_path)
    assert trends(home) == [(1, True)]
    assert shown(home / "report.html")["name"] == "n"
    assert derived(home / "monday") == set()

    (run / "summary.json").unlink()  # As a resume that was killed leaves it.
    orchestrate("suite", "suite.yaml", "--night", "tuesday", cwd=tmp_path)
    assert trends(home) == [(1, True), (1, False)]
    assert "monday 100.0%" in (home / "tuesday/summary.md").read_text()
    orchestrate("suite", "suite.yaml", "--night", "monday", cwd=tmp_path)
    assert trends(home) == [(1, False), (1, False)]


def test_there_are_no_trends_while_a_run_of_theirs_is_written(tmp_path):
    home, run = suite_with_a_night(tmp_path)
    orchestrate("rescore", run, "--out", home / "monday/unlisted")
    assert (derived(home), derived(home / "monday")) == ({"report.html"}, {"summary.md"})
    with RunLock(run):
        orchestrate("suite", "suite.yaml", "--night", "tuesday", cwd=tmp_path)
        assert derived(home) == set()
    finish(run, write_summary(run))
    assert trends(home) == [(0, False), (0, False)]


def test_a_resume_waits_for_a_page_that_is_being_drawn(tmp_path):
    write_pack(tmp_path / "pack", 40)
    command = ("eval", "pack", "--runtime", "process", "--out", "run", "--resume")
    orchestrate(*command, cwd=tmp_path)
    page = tmp_path / "run/report.html"
    assert page.stat().st_size > 2**16  # More than a pipe holds.
    page.unlink()
    os.mkfifo(page)  # So that `report` draws for as long as nobody reads the page.
    report = start("report", "run", cwd=tmp_path)
    with page.open() as drawn:
        resume = start(*command, cwd=tmp_path)
        said = resume.stderr.readline()
        drawn.read()
    for process in (report, resume):
        process.communicate(timeout=120)
    assert "Waiting for another command to finish reading run" in said
    assert (report.returncode, resume.returncode, page.is_file()) == (0, 0, True)
