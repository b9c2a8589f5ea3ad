import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from orchestrator._analysis.summary import summarise
from orchestrator._errors import InputError
from orchestrator._eval.preparation import prepare
from orchestrator._eval.run import Outcome
from orchestrator._packs.folder import find_pack
from orchestrator._report.markdown import night_markdown
from orchestrator._report.suite_view import history_lines
from orchestrator._store.reader import RunFolder
from orchestrator._suite.file import read_suite
from orchestrator._suite.names import run_name
from orchestrator._suite.night import plan_night, run_night
from tests.support.cli import ORCHESTRATE, REPO, environment, lines, orchestrate
from tests.support.made_runs import write_run
from tests.support.model_runs import FINISH, PAY
from tests.support.model_server import ModelServer, Reply
from tests.support.packs import SCORERS, deposit_task, write_pack

WORKFLOW = REPO / "examples" / "nightly" / "workflow.yml"


def write_suite(folder, **fields):
    if not (folder / "pack").exists():
        write_pack(folder / "pack", [deposit_task(f"pay-{n}") for n in range(8)])
    suite = {"name": "nightly", "packs": ["pack"], "models": [{"agent": "noop"}], **fields}
    (folder / "suite.yaml").write_text(yaml.safe_dump(suite, sort_keys=False))
    return folder / "suite.yaml"


def night(file, name, *marks):
    """Runs a night in which each run's tasks get these marks, or the run raises this."""
    waiting = iter(marks)

    def play(settings):
        if isinstance(given := next(waiting), BaseException):
            raise given
        prepared = prepare(settings)
        tasks = prepared.pack.tasks(0)
        if not settings.folders.out.exists():
            write_run(
                settings.folders.out,
                dict(zip(tasks, given, strict=True)),
                {name: prepared.pack.task_digest(task) for name, task in tasks.items()},
                **prepared.manifest.model_dump(),
            )
        return Outcome(
            settings.folders.out, summarise(RunFolder(settings.folders.out)), False, None
        )

    return run_night(plan_night(file, file.parent / "home", name), play)


def test_the_workflows_command_runs_resumes_and_then_catches_a_regression(tmp_path):
    steps = yaml.safe_load(WORKFLOW.read_text())["jobs"]["suite"]["steps"]
    (command,) = [step["run"] for step in steps if step.get("run", "").startswith("orchestrate")]
    folder, home, calls = tmp_path / "examples/nightly", tmp_path / "runs/nightly", [PAY, FINISH]
    with ModelServer(lambda request: Reply(calls=calls)) as server:

        def run(name, **fields):
            write_suite(
                folder,
                models=[{"model": "openai-api/local/tiny", "base_url": server.url}],
                runtime="process",
                gates={"baseline": "previous"},
                **fields,
            )
            return subprocess.run(
                f"{command.replace('orchestrate', shlex.quote(ORCHESTRATE), 1)} --night {name}",
                shell=True,
                cwd=tmp_path,
                env=environment(GITHUB_STEP_SUMMARY="page.md", **server.env),
                capture_output=True,
                text=True,
            )

        stopped = run("monday", max_tokens=0)
        assert (stopped.returncode, "--night monday" in stopped.stdout) == (3, True), stopped
        assert (run("monday").returncode, len(server.requests)) == (0, 8)
        assert (run("monday").returncode, len(server.requests)) == (0, 8)
        calls.remove(PAY)
        assert run("tuesday").returncode == 1

    history = [(r["night"], r["pass_rate"], r["exit_code"]) for r in lines(home / "history.jsonl")]
    assert history == [("monday", None, 3), ("monday", 1, 0), ("tuesday", 0, 1)]
    page = (tmp_path / "page.md").read_text()
    assert "Gate baseline: failed" in page
    assert "monday 100.0%, tuesday 0.0%" in page
    assert page == (home / "tuesday/summary.md").read_text()
    assert ElementTree.parse(tmp_path / "junit.xml").getroot().get("failures") == "9"
    shown = orchestrate("show", home / "monday/bank--openai-api-local-tiny", "--json")
    assert json.loads(shown.stdout)["passed"] == 8
    trends = (home / "report.html").read_text()
    assert "monday/bank--openai-api-local-tiny/report.html" in trends.replace("\\/", "/")
    (upload,) = [step for step in steps if "upload-artifact" in step.get("uses", "")]
    published = {file for paths in upload["with"]["path"].split() for file in tmp_path.glob(paths)}
    assert published >= {home / "report.html", *home.glob("*/*/report.html")}


@pytest.mark.parametrize("second_attempt", [False, True])
def test_the_workflow_keeps_seven_nights_with_tonight(tmp_path, second_attempt):
    steps = yaml.safe_load(WORKFLOW.read_text())["jobs"]["suite"]["steps"]
    prune, suite = [step["run"] for step in steps if "runs/nightly" in step.get("run", "")]
    assert suite.startswith("orchestrate")
    home, nights = tmp_path / "runs/nightly", [f"2030-01-0{day}" for day in range(1, 10)]
    (tmp_path / "date").write_text(f"#!/bin/sh\necho {nights[-1]}\n")
    (tmp_path / "date").chmod(0o755)
    env = environment(PATH=f"{tmp_path}:{os.environ['PATH']}")
    subprocess.run(["bash", "-ec", prune], cwd=tmp_path, env=env, check=True)
    for name in nights if second_attempt else nights[:-1]:
        (home / name / "run").mkdir(parents=True)
    (home / "history.jsonl").touch()
    subprocess.run(["bash", "-ec", prune], cwd=tmp_path, env=env, check=True)
    assert (home / nights[-1]).exists() == second_attempt
    (home / nights[-1]).mkdir(exist_ok=True)
    assert sorted(path.name for path in home.iterdir()) == [*nights[2:], "history.jsonl"]


@pytest.mark.parametrize(
    ("baseline", "codes"), [("previous", [0, 3, 1, 0]), ("last-passed", [0, 3, 1, 1])]
)
def test_an_outage_is_never_the_baseline(tmp_path, baseline, codes):
    file = write_suite(tmp_path, gates={"baseline": baseline})
    nights = {"a": "P" * 8, "b": "F" * 7 + "E", "c": "F" * 8, "d": "F" * 8}
    assert [night(file, name, marks).exit_code for name, marks in nights.items()] == codes
    assert night(file, "a", nights["a"]).runs[0].decision.gates[0].status == "skipped"
    assert len(lines(tmp_path / "home/history.jsonl")) == 4


@pytest.mark.parametrize(("harder", "code", "status"), [(7, 0, "passed"), (8, 3, "undecided")])
def test_a_harder_pack_starts_a_new_line_of_history(tmp_path, harder, code, status):
    file = write_suite(tmp_path, gates={"baseline": "previous"})
    night(file, "a", "P" * 8)
    edited = [deposit_task(f"pay-{n}", 99 if n < harder else 5) for n in range(8)]
    write_pack(tmp_path / "pack", edited, version="2")
    with pytest.raises(InputError, match="--night NAME"):
        night(file, "a")
    (run,) = night(file, "b", ("F" * harder).ljust(8, "P")).runs
    assert (run.exit_code, run.decision.gates[0].status) == (code, status)
    assert [line[:9] for line in history_lines(run)] == ["On bank 1", "On bank 2"]
    assert night(file, "c", "F" * 7 + "P").exit_code == 0


@pytest.mark.parametrize("baseline", ["previous", "last-passed"])
def test_a_renamed_run_is_undecided_for_one_night(tmp_path, baseline):
    night(write_suite(tmp_path, baseline=baseline), "a", "P" * 8)
    file = write_suite(tmp_path, baseline=baseline, models=[{"agent": "noop", "label": "new"}])
    for _ in range(2):  # Repeating the night must not turn it into a first one.
        [run] = night(file, "b", "P" * 8).runs
        assert (run.exit_code, run.decision.gates[0].status) == (3, "undecided")
    assert "No earlier night has a run named bank--new" in run.decision.gates[0].why
    assert night(file, "c", "F" * 8).exit_code == 1


@pytest.mark.parametrize(
    ("first", "code", "why"), [("F" * 8, 1, "failed a gate"), ("P" * 7 + "E", 3, "has a score")]
)
def test_a_suite_with_no_good_night_recovers_after_an_undecided_one(tmp_path, first, code, why):
    file = write_suite(tmp_path, baseline="last-passed", min_pass_rate=0.5)
    nights = [night(file, *each) for each in (("a", first), ("b", "P" * 8), ("c", "P" * 8))]
    assert [report.exit_code for report in nights] == [code, 3, 0]
    assert why in nights[1].runs[0].decision.gates[-1].why


@pytest.mark.parametrize("damage", ["history", "both"])
def test_a_lost_history_does_not_make_a_first_night(tmp_path, damage):
    file, history = write_suite(tmp_path, baseline="previous"), tmp_path / "home/history.jsonl"
    night(file, "a", "P" * 8)
    history.unlink()
    if damage == "both":
        history.write_text('{"night": "a", "na')
        shutil.rmtree(tmp_path / "home/a")
    assert [night(file, name, "F" * 8).exit_code for name in "bbc"] == [3, 3, 0]


def test_an_edited_prompt_is_held_against_the_night_before(tmp_path):
    (tmp_path / "prompt.md").write_text("Pay.")
    night(write_suite(tmp_path, baseline="previous", system_prompt="prompt.md"), "a", "P" * 8)
    (tmp_path / "prompt.md").write_text("Rest.")
    [run] = night(tmp_path / "suite.yaml", "b", "F" * 8).runs
    assert (run.name, run.exit_code) == ("bank--noop", 1)
    assert run.decision.comparison.prompt_changes[0].diff == ["- Pay.", "+ Rest."]


def test_every_model_meets_every_prompt(tmp_path):
    texts = {"terse.md": "Be terse.", "tools.yaml": "finish: Stop.", "agent.py": "def play(): ..."}
    for name, text in texts.items():
        (tmp_path / name).write_text(text)

    def planned(**fields):
        runs = plan_night(write_suite(tmp_path, **fields), tmp_path / "home").runs
        return {run.name: prepare(run.settings) for run in runs}

    runs = planned(
        models=["a/one", {"agent": "agent.py@play", "label": "ours"}],
        prompts=["default", "terse.md", {"tool_descriptions": "tools.yaml", "label": "short"}],
    )
    told = {"": (None, {}), "--terse": ("Be terse.", {}), "--short": (None, {"finish": "Stop."})}
    assert {name: tuple(dict(run.prompts).values()) for name, run in runs.items()} == {
        f"bank--{who}{prompt}": told[prompt] for who in ("a-one", "ours") for prompt in told
    }
    assert runs["bank--ours"].manifest.agent_files == {}
    runs = planned(models=["a/one", {"model": "a/one", "system_prompt": "terse.md"}])
    assert {name: run.prompts.system_prompt for name, run in runs.items()} == {
        "bank--a-one": None,
        "bank--a-one--terse": "Be terse.",
    }


@pytest.mark.parametrize(
    ("url", "label"),
    [
        ("http://localhost:8000/v1/chat/", "localhost-8000-v1-chat"),
        ("a2a+https://ann:p@ss@agents.test/?key=a@b&token=secret#more", "agents.test"),
        ("http://agents.test/hook/9f8a7b6c5d4e3f2a1b0c/run.py", "agents.test-hook-run.py"),
        ("http://[::1]:8000", "1-8000"),
    ],
)
def test_a_service_is_named_by_its_address_less_any_credential(tmp_path, url, label):
    file = write_suite(tmp_path, models=[{"agent": url}])
    suite, _ = read_suite(file)
    settings = suite.run_settings(suite.packs[0], suite.models[0], file, {})
    assert settings.agent.name == url
    assert run_name("bank", suite.models[0], None, settings) == f"bank--{label}"


def test_a_changed_scorer_leaves_one_night_undecided_where_the_evidence_is_gone(tmp_path):
    file = write_suite(tmp_path, gates={"baseline": "previous"})
    night(file, "a", "P" * 8)
    (tmp_path / "pack/scorers.py").write_text(SCORERS.replace('"1"', '"2"'))
    assert [night(file, name, "F" * 8).exit_code for name in "bc"] == [3, 0]


def test_a_torn_line_of_history_spoils_no_other(tmp_path):
    file = write_suite(tmp_path, gates={"baseline": "previous"})
    night(file, "a", "F" * 8)
    with (tmp_path / "home/history.jsonl").open("a") as history:
        history.write('{"night": "b", "na')
    assert [night(file, n, mark * 8).exit_code for n, mark in ("bP", "cF")] == [0, 1]


@pytest.mark.parametrize(
    ("first", "second", "codes", "exit_code"),
    [
        (InputError("No key."), "F" * 8, [2, 1], 3),
        (InputError("No key."), InputError("No key."), [2, 2], 2),
        (KeyboardInterrupt(), "P" * 8, [130, 130], 130),
        ("P" * 8, "F" * 8, [0, 1], 1),
    ],
)
def test_only_an_interrupt_stops_the_other_runs(tmp_path, first, second, codes, exit_code):
    file = write_suite(tmp_path, models=["a/one", "b/two"], gates={"min_pass_rate": 0.5})
    report = night(file, "a", first, second)
    assert ([run.exit_code for run in report.runs], report.exit_code) == (codes, exit_code)


def test_every_pack_meets_every_model_with_its_own_settings(tmp_path):
    few = {"pack": "pack", "label": "few", "limit": 2, "trials": 1, "gates": {"min_pass_rate": 1}}
    file = write_suite(
        tmp_path,
        packs=["pack", few],
        models=["a/one", {"model": "a/one", "label": "hot", "temperature": 1}],
        trials=3,
        gates={"min_pass_rate": 0.5, "accept_upper_bound": True},
    )
    runs = plan_night(file, Path("home"), "a", ray="auto").runs
    assert [
        (r.name, r.settings.plan.trials, r.settings.model.temperature, r.gates.min_pass_rate)
        for r in runs
    ] == [
        ("bank--a-one", 3, None, 0.5),
        ("bank--hot", 3, 1, 0.5),
        ("few--a-one", 1, None, 1),
        ("few--hot", 1, 1, 1),
    ]
    assert all(r.settings.placement.ray == "auto" and r.gates.accept_upper_bound for r in runs)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"trails": 2}, "Did you mean 'trials'"),
        ({"models": []}, "models: is empty"),
        ({"models": [{"label": "x"}]}, "names nobody"),
        ({"models": [{"modle": "a/b"}]}, "Did you mean 'model'"),
        ({"models": ["a/b", "A/b"]}, "Give one a `label`"),
        ({"prompts": []}, "prompts: is empty"),
        ({"prompts": ["absent.md"]}, "absent.md: cannot be read"),
        ({"prompts": ["default", {}]}, "Give one a `label`"),
        ({"prompts": [{"system_promt": "a.md"}]}, "Did you mean 'system_prompt'"),
        (
            {"prompts": ["a.md"], "models": [{"model": "a/b", "system_prompt": "b.md"}]},
            "both in `models` and in `prompts`",
        ),
        ({"packs": ["pack", "intak"]}, r"packs\[1\].*Did you mean 'intake'"),
        ({"packs": [{"pack": "pack", "label": "../x"}]}, "label"),
        ({"gates": {"min_pass_rate": 90}}, "a share from 0 to 1"),
        ({"gates": {"baseline": "previuos"}}, "is not a run folder"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(tmp_path, fields, message):
    with pytest.raises(InputError, match=rf"suite.yaml, line \d+: .*{message}"):
        plan_night(write_suite(tmp_path, **fields), tmp_path / "home")


@pytest.mark.parametrize("file", ["examples/nightly/suite.yaml", "compose/suite/suite.yaml"])
def test_the_shipped_suites_read(file):
    assert all(find_pack(entry.pack).is_dir() for entry in read_suite(REPO / file)[0].packs)


@pytest.mark.parametrize(
    ("agent", "budget", "is_warned"),
    [
        ("own.py:play", {"max_tokens": 1000}, True),
        ("own.py:play", {}, False),
        ("noop", {"max_tokens": 1000}, False),
    ],
)
def test_a_nights_summary_says_when_a_budget_does_not_count_the_agent(
    tmp_path, agent, budget, is_warned
):
    (tmp_path / "own.py").write_text("async def play(seat):\n    pass\n")
    file = write_suite(tmp_path, models=[{"agent": agent}], runtime="process", **budget)
    page = night_markdown(night(file, "monday", "PPPPPPPF"))
    assert ("reported no usage" in page) == is_warned
