"""A setting is declared once, and is then a flag, a key of a suite and a keyword."""

import dataclasses
import inspect
import json
import pickle
from pathlib import Path, PurePath

import pytest
import typer
import yaml
from typer.testing import CliRunner

from orchestrator import GateError, InputError, evaluate
from orchestrator._cli import app
from orchestrator._settings import Settings, declarations
from orchestrator._suite.file import read_suite
from orchestrator._suite.night import plan_night
from tests.support.cli import orchestrate, results, write_lines
from tests.support.packs import write_pack

# Each differs from its default. A new setting needs a line here.
SAMPLES = {
    "model": "a/one",
    "model_base_url": "http://agent.test",
    "model_args": {"top_k": 4},
    "temperature": 0.5,
    "reasoning_effort": "high",
    "max_output_tokens": 777,
    "generate": {"top_p": 0.5},
    "model_retries": 1,
    "model_timeout": 9,
    "agent": "react",
    "agent_settings": "set-up",
    "script": "script.jsonl",
    "system_prompt": "prompt.md",
    "tool_descriptions": "tools.yaml",
    "listen": "127.0.0.1:9000",
    "advertise": "tools.test",
    "user_model": ["b/two", "b/three"],
    "guided_user": True,
    "user_temperature": 0.5,
    "user_base_url": "http://user.test",
    "judge_model": "c/four",
    "judge_base_url": "http://judge.test",
    "prices": "prices.yaml",
    "tasks": ["pay-*"],
    "split": "test",
    "limit": 2,
    "trials": 3,
    "seed": 4,
    "persona": ["terse", "confused"],
    "shard": "1/2",
    "step_limit": 5,
    "token_limit": 6,
    "time_limit": 7.5,
    "parallel": 2,
    "attempts": 1,
    "cache": True,
    "skip_reference_check": True,
    "runtime": "process",
    "base_image": "python:3",
    "oci_runtime": "runsc",
    "allow_host": ["one.test", "two.test=127.0.0.1:8443"],
    "allow_verifier_host": ["three.test"],
    "workers": 2,
    "ray": "auto",
    "max_cost": 1.5,
    "max_tokens": 10,
    "out": "run",
    "resume": True,
    "reuse": "old",
    "audit": "audit.json",
    "min_pass_rate": 0.5,
    "must_pass": ["pay-1", "pay-2*"],
    "gate": ["pass_rate>=0.5", "cost_usd<=2"],
    "baseline": "last",
    "accept_upper_bound": True,
    "junit": "junit.xml",
    "markdown": "page.md",
}
OF_A_SWEEP = {
    "faults": True,
    "hazards": True,
    "hazard_file": ["ours.yaml", "theirs.yaml"],
    "sample": 7,
    "routes_from": "monday",
}
SAMPLES |= OF_A_SWEEP
DECLARED = declarations(Settings)


class Asked(Exception):
    """Carries the settings out, in place of a run."""


@pytest.fixture
def asked(monkeypatch, tmp_path):
    def stop(settings, watcher=None, fork=None):
        raise Asked(settings)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr("orchestrator._logs.configure", lambda: None)
    for module in ("_eval.run", "_api.evaluation"):
        monkeypatch.setattr(f"orchestrator.{module}.run_eval", stop)


def by_keyword(group):
    """Each setting's value, with a path as its text."""
    found = {}
    for field in dataclasses.fields(group):
        value = getattr(group, field.name)
        if dataclasses.is_dataclass(value):
            found |= by_keyword(value)
        elif declared := field.metadata.get("setting"):
            found[declared.keyword or field.name] = json.loads(json.dumps(value, default=str))
    return found


def as_flags(samples):
    for keyword, value in samples.items():
        flag = "--model-arg" if keyword == "model_args" else f"--{keyword.replace('_', '-')}"
        if isinstance(value, dict):
            value = [f"{key}={json.dumps(one)}" for key, one in value.items()]
        for one in value if isinstance(value, list) else [value]:
            yield flag if one is True else f"{flag}={one}"


def suite_file(folder, **keys):
    (folder / "suite.yaml").write_text(yaml.safe_dump({"name": "n", "packs": ["pack"], **keys}))
    return folder / "suite.yaml"


def test_the_three_ways_in_have_the_same_settings():
    commands = typer.main.get_command(app).commands
    of_eval, of_sweep = ({one.name for one in commands[name].params} for name in ("eval", "sweep"))
    keywords = set(inspect.signature(evaluate).parameters)
    assert of_sweep - {"as_json", "dry_run"} == keywords == {"pack", *SAMPLES}
    assert of_eval == of_sweep - {"dry_run", *OF_A_SWEEP}


def test_each_flag_arrives(asked):
    with pytest.raises(Asked) as caught:
        CliRunner().invoke(app, ["sweep", "pack", *as_flags(SAMPLES)], catch_exceptions=False)
    assert by_keyword(caught.value.args[0]) == SAMPLES


def test_each_keyword_arrives(asked):
    with pytest.raises(Asked) as caught:
        evaluate("pack", **SAMPLES)
    assert by_keyword(caught.value.args[0]) == SAMPLES


def test_each_key_of_a_suite_arrives(asked):
    file = suite_file(Path(), **SAMPLES)
    suite, _ = read_suite(file)
    of_night = {key: str(value) for key, value in suite.night_keywords(Path()).items()}
    assert by_keyword(suite.run_settings(suite.packs[0], None, file, {})) | of_night == SAMPLES


@pytest.mark.parametrize(
    ("keyword", "value"),
    [
        ("trials", 0),
        ("seed", 2**63),
        ("parallel", "many"),
        ("temperature", -1),
        ("runtime", "podman"),
        ("persona", ["rude"]),
        ("shard", "3/2"),
        ("min_pass_rate", 90),
    ],
)
def test_a_bad_value_is_refused_by_name_on_every_way_in(asked, keyword, value):
    with pytest.raises(InputError, match=f"^{keyword}: "):
        evaluate("pack", **{keyword: value})
    with pytest.raises(InputError, match=rf"suite.yaml, line \d+: {keyword}"):
        read_suite(suite_file(Path(), **{keyword: value}))
    done = CliRunner().invoke(app, ["eval", "pack", *as_flags({keyword: value})])
    code = getattr(done.exception, "exit_code", done.exit_code)
    assert (code, DECLARED[keyword].flags[0] in f"{done.output}{done.exception}") == (2, True)


def test_python_takes_the_forms_that_are_natural_to_it(asked):
    with pytest.raises(Asked) as caught:
        evaluate(
            Path("pack"), tasks="a", user_model="", out=PurePath("run"), model=None, temperature=3
        )
    found = by_keyword(caught.value.args[0])
    assert [found[key] for key in ("tasks", "user_model", "out", "model")] == [["a"], [], "run", ""]
    with pytest.raises(TypeError, match="Did you mean 'trials'"):
        evaluate("pack", trails=2)
    with pytest.raises(InputError, match="trials"):
        evaluate("pack", trials=True)


def test_a_model_entry_outranks_its_pack_and_the_pack_its_suite(tmp_path):
    write_pack(tmp_path / "pack")
    file = suite_file(
        tmp_path,
        temperature=0.1,
        judge_model={"model": "j/one", "base_url": "http://one.test"},
        packs=["pack", {"pack": "pack", "label": "p", "temperature": 0.2, "judge_model": "j/two"}],
        models=["a/one", {"model": "a/two", "temperature": 0.3}, {"agent": "noop"}],
    )
    runs = [run.settings for run in plan_night(file, tmp_path / "home", "a").runs]
    assert [run.model.temperature for run in runs] == [0.1, 0.3, None, 0.2, 0.3, None]
    judges = [run.helpers.judge(run.model) for run in runs[::3]]
    assert [(j.name, j.base_url) for j in judges] == [("j/one", "http://one.test"), ("j/two", None)]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "names nobody"),
        ({"model": "a/b", "models": ["a/c"]}, "both `model` and `models`"),
        ({"models": [{"agent": "noop", "temperature": 1}]}, "temperature needs `model`"),
        ({"agent": "noop", "baseline": "a", "gates": {"baseline": "b"}}, "baseline both"),
        ({"agent": "noop", "shard": "1/2", "baseline": "previous"}, "only part of a run"),
        ({"agent": "noop", "packs": [{"pack": "pack", "out": "a"}]}, "out: is not a known key"),
    ],
)
def test_keys_that_clash_are_refused(tmp_path, keys, message):
    write_pack(tmp_path / "pack")
    with pytest.raises(InputError, match=message):
        plan_night(suite_file(tmp_path, **keys), tmp_path / "home")


def test_a_suite_plays_a_script_and_python_gates_the_same(tmp_path):
    pack = write_pack(tmp_path / "pack")
    steps = [{"tool": "balance", "args": {"account": "a"}}] * 2
    script = write_lines(tmp_path / "steps.jsonl", [{"task_id": "pay", "steps": steps}])
    keys = {"runtime": "process", "step_limit": 1, "min_pass_rate": 0.5}
    file = suite_file(tmp_path, script=script.name, out="home", junit="night.xml", **keys)
    orchestrate("suite", file, "--night", "a", expect=1)
    run = tmp_path / "home/a/bank--steps.jsonl"
    assert results(run)["pay.1"]["stop_reason"] == "step_limit"
    assert "<failure" in (tmp_path / "night.xml").read_text()

    with pytest.raises(GateError, match="0 of 1 passed, which is below 50%") as caught:
        evaluate(pack, script=script, out=run, resume=True, junit=tmp_path / "run.xml", **keys)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.exit_code, error.summary.scored) == (1, 1)
    assert "<failure" in (tmp_path / "run.xml").read_text()
