"""What JUnit's readers ask of the files that `eval` and `suite` write."""

import re
from datetime import UTC, datetime
from xml.etree import ElementTree

import yaml

from orchestrator._analysis.gates import decide
from orchestrator._analysis.summary import summarise
from orchestrator._report.junit import night_junit, run_junit
from orchestrator._settings import Gates
from orchestrator._store.reader import RunFolder
from orchestrator._suite.night import NightReport, SuiteRun
from tests.support.cli import orchestrate, read, results
from tests.support.made_runs import write_run
from tests.support.packs import write_pack


def checked_suites(text):
    root = ElementTree.fromstring(text)
    # Jenkins's xUnit plugin refuses a root with `skipped`, and a time with four decimals.
    assert set(root.attrib) == {"tests", "failures", "errors"}
    for suite in root:
        # Surefire's schema requires `skipped` on a suite, and a time on every case.
        assert suite.get("skipped") == str(len(suite.findall("testcase/skipped")))
        for element in (suite, *suite.iter("testcase")):
            assert re.fullmatch(r"\d+\.\d{3}", element.get("time", ""))
    return list(root)


def made_run(folder):
    run = RunFolder(write_run(folder, {"task": "PFEU-"}, each={"seconds": 300.1234}))
    return run, decide(summarise(run), Gates(min_pass_rate=1))


def test_a_suites_time_is_the_sum_of_its_episodes(tmp_path):
    [suite] = checked_suites(run_junit(*made_run(tmp_path / "run")))
    times = [case.get("time") for case in suite.iter("testcase")]
    assert times == ["0.000", *["300.123"] * 4, "0.000"]
    assert (suite.get("time"), suite.get("skipped")) == ("1200.492", "1")


def test_a_run_that_never_started_has_counts_and_no_timestamp(tmp_path):
    run, decision = made_run(tmp_path / "run")
    runs = [
        SuiteRun(name="ran", run_folder=str(run.path), exit_code=3, decision=decision),
        SuiteRun(name="no-key", run_folder="none", exit_code=2, problem="No key."),
    ]
    night = NightReport(suite="n", night="monday", folder=".", exit_code=3, runs=runs)
    found = [
        (suite.get("skipped"), suite.get("time"), suite.get("timestamp"))
        for suite in checked_suites(night_junit(night))
    ]
    assert found == [("1", "1200.492", "2026-01-01T00:00:00"), ("0", "0.000", None)]


def test_the_commands_give_the_runs_start_in_utc_and_its_episodes_time(tmp_path):
    write_pack(tmp_path / "pack")
    suite = {"name": "n", "packs": ["pack"], "agent": "noop", "runtime": "process"}
    (tmp_path / "suite.yaml").write_text(yaml.safe_dump(suite))
    commands = {
        "eval pack --agent noop --runtime process --out run": "run",
        "suite suite.yaml --night monday": "runs/n/monday/bank--noop",
    }
    for command, run in commands.items():
        options = {"cwd": tmp_path, "env": {"TZ": "JST-9"}, "fresh": True}
        orchestrate(*command.split(), "--junit", "junit.xml", **options)
        [suite] = checked_suites((tmp_path / "junit.xml").read_text())
        created = datetime.fromisoformat(read(tmp_path / run, "manifest")["created"])
        assert suite.get("timestamp") == f"{created.astimezone(UTC):%Y-%m-%dT%H:%M:%S}"
        [result] = results(tmp_path / run).values()
        assert suite.get("time") == f"{result['seconds']:.3f}"
