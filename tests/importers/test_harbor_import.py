"""`orchestrate import harbor`, and the scorer of what a test script wrote."""

import json
import os

import pytest

from orchestrate_scorers.builtin import BUILT_IN
from orchestrate_scorers.evidence import Evidence
from orchestrate_scorers.workspace import Observation
from orchestrator._errors import InputError
from orchestrator._importers.harbor.importer import import_tasks
from orchestrator._packs.pack import Pack
from tests.support.cli import orchestrate
from tests.support.harbor import DOCKERFILE, from_windows, write_task

FULL = """
version = "1.0"
colour = "red"
[metadata]
category = "files"
[agent]
timeout_sec = 90
user = 1000
[verifier]
timeout_sec = 30
retries = 2
[environment]
cpus = 2
memory = "1.5G"
storage = "10G"
gpus = 1
workdir = "/srv"
mcp_servers = [{name = "search"}]
healthcheck = {command = "true"}
"""


def imported(tmp_path, toml="", files=None, **options):
    """(pack, task, notes by setting)"""
    source = write_task(tmp_path / "one", toml, files)
    report = import_tasks(source, tmp_path / "pack", **options)
    pack = Pack(tmp_path / "pack")
    return pack, pack.tasks(0)["one"], {note.setting: note.note for note in report.notes}


@pytest.mark.parametrize("saved", [str, from_windows])
def test_settings_are_carried_over_or_listed(tmp_path, saved):
    instruction = saved("<!-- Canary 1 -->\n# canary 2\n\n# Feed\nthe canary.\n")
    files = {"instruction.md": instruction, "environment/Dockerfile": saved(DOCKERFILE)}
    pack, task, notes = imported(tmp_path, saved(FULL), files)
    box = pack.sandbox(task)
    assert (box.profile, box.memory_mb, box.cpus, box.network) == ("loose", 1536, 2, False)
    assert (box.user, box.workdir, task.family) == ("1000", "/srv", "files")
    assert (task.limits.seconds, task.criteria.reward["seconds"]) == (90, 30)
    assert task.goal == "# Feed\nthe canary."
    lacking = ("storage", "gpus", "mcp_servers", "network_mode")
    assert notes.keys() == {
        *("profile", "limits", "keep_processes", "colour", "verifier.retries"),
        *(f"environment.{key}" for key in lacking),
    }
    assert not list(pack.root.rglob("solve.sh"))


@pytest.mark.parametrize(
    ("toml", "on", "said"),
    [
        ("", True, "is on"),
        ("environment.allow_internet = false", False, ""),
        ('environment.network_mode = "allowlist"', True, "is loosened"),
        ('agent.network_mode = "no-network"', True, "is loosened"),
    ],
)
def test_the_network_goes_only_to_tasks_that_ask(tmp_path, toml, on, said):
    pack, task, notes = imported(tmp_path, toml, allow_network=True)
    assert pack.sandbox(task).network is on
    assert said in notes.get("environment.network_mode", "")


LISTED = 'environment = {network_mode = "allowlist", allowed_hosts = ["A.org.", "10.0.0.0/8"]}\n'
FOR_TESTS = 'verifier = {network_mode = "allowlist", allowed_hosts = ["*.b.org"]}\n'
DOWNLOADING = {
    "environment/Dockerfile": "FROM ubuntu:24.04\n",
    "solution/solve.sh": "# wget https://old.org\ngit clone \\\n https://git.org/a.git\n",
    "tests/test.sh": "npm ci; curl http://localhost/ https://git.org/b\necho https://said.org\n",
}


@pytest.mark.parametrize(
    ("toml", "agent", "verifier", "flags"),
    [
        (LISTED, ["a.org"], ["a.org"], "--allow-host a.org"),
        (
            LISTED + FOR_TESTS,
            ["a.org"],
            ["*.b.org"],
            "--allow-host a.org --allow-verifier-host '*.b.org'",
        ),
        (
            LISTED + 'agent.network_mode = "no-network"',
            [],
            ["a.org"],
            "--allow-verifier-host a.org",
        ),
        (FOR_TESTS, [], ["*.b.org"], "--allow-host git.org --allow-verifier-host '*.b.org'"),
        ("", [], [], "--allow-host git.org --allow-verifier-host registry.npmjs.org"),
        ('environment.network_mode = "no-network"', [], [], None),
    ],
)
def test_listed_hosts_are_asked_for_and_guessed_ones_only_reported(
    tmp_path, toml, agent, verifier, flags
):
    report = import_tasks(write_task(tmp_path / "one", toml, DOWNLOADING), tmp_path / "pack")
    pack = Pack(tmp_path / "pack")
    task = pack.tasks(0)["one"]
    assert pack.sandbox(task).allow_hosts == agent
    assert task.criteria.reward.get("allow_hosts", []) == verifier
    assert report.network_flags.get("one") == flags
    assert ("10.0.0.0/8" in "".join(report.lines())) is (LISTED in toml)


def test_the_hosts_variables_are_read_only_when_named(tmp_path, monkeypatch):
    for name in "ABC":
        monkeypatch.setenv(name, f"host's {name}")
    toml = 'environment.env = {a = "${A:-default}", b = "${B}", c = "${C}"}'
    with pytest.raises(InputError, match="--env B"):
        imported(tmp_path, toml)
    pack, task, notes = imported(tmp_path, toml, env=["B", "C=x=y"])
    assert pack.sandbox(task).env == {"a": "default", "b": "host's B", "c": "x=y"}
    assert "this machine's value of B is stored" in notes["environment.env.b"]
    assert "host's" not in (pack.root / "README.md").read_text()


def test_a_named_image_gets_the_environments_files(tmp_path):
    files = {"environment/Dockerfile": None, "environment/run.sh": "#!/bin/sh\r\n"}
    pack, task, _ = imported(tmp_path, 'environment.docker_image = "some:1"', files)
    assert pack.sandbox(task).image == "some:1"
    assert (pack.root / task.workspace.folder / "run.sh").read_bytes() == b"#!/bin/sh\r\n"


def test_tests_with_a_dockerfile_get_an_image_of_their_own(tmp_path):
    files = {"tests/Dockerfile": DOCKERFILE + "COPY . /tests\n"}
    pack, task, _ = imported(tmp_path, "verifier.environment.memory_mb = 300", files)
    assert [(box.dockerfile, box.memory_mb) for box in pack.sandboxes(task)] == [
        ("tasks/one/environment/Dockerfile", 2048),
        ("tasks/one/tests/Dockerfile", 300),
    ]


def test_editing_a_test_changes_the_tasks_digest(tmp_path):
    pack, task, _ = imported(tmp_path)
    before = pack.task_digest(task)
    (pack.root / "tasks/one/tests/expected.txt").write_text("43\n")
    assert Pack(pack.root).task_digest(task) != before


def test_bad_tasks_are_refused_by_name_and_the_rest_imported(tmp_path):
    source, secret = tmp_path / "source", tmp_path / "secret"
    secret.write_text("not for the pack")
    compose = {"environment/docker-compose.yaml": "services: {main: {}, db: {}}"}
    cases = {
        "steps": ('[[steps]]\nname = "a"', {}, "multi-step"),
        "services": ("", compose, "line 1: services.db: needs an image or a build"),
        "windows": ('environment.os = "windows"', {}, "only Linux"),
        "syntax": ("\ncpus = = 1", {}, "line 2"),
        "size": ('environment.memory = "lots"', {}, "environment.memory: must be a size"),
        "untested": ("", {"tests/test.sh": None}, "test.sh: is missing"),
        "volume": ("", {"environment/Dockerfile": DOCKERFILE + "VOLUME /data"}, "VOLUME"),
        "wide": ('artifacts = ["/"]\n[verifier.environment]', {}, "replace the tests"),
        "pipe": ("", {}, "wrong kind of file"),
    }
    for name, (toml, files, _) in cases.items():
        write_task(source / name, toml, files)
    os.mkfifo(source / "pipe/tests/pipe")
    links = {
        "tests/data": (secret, "links outside"),
        "instruction.md": (secret, "links outside"),
        "environment/peek": ("../tests", "links outside"),
        "tests/peek": ("../solution", "links to the solution"),
        "tests/loop": (".", "folder that holds it"),
    }
    for index, (place, (target, _)) in enumerate(links.items()):
        (write_task(source / f"link{index}", "", {place: None}) / place).symlink_to(target)
    (source / "elsewhere").symlink_to(write_task(tmp_path / "outside"))
    (write_task(source / "nested/good") / "tests/same").symlink_to("expected.txt")

    done = orchestrate("import", "harbor", source, "--out", tmp_path / "pack", "--json")
    report = json.loads(done.stdout)
    expected = {name: reason for name, (*_, reason) in cases.items()} | {"elsewhere": "is a link"}
    expected |= {f"link{index}": reason for index, (_, reason) in enumerate(links.values())}
    assert report["tasks"] == ["nested/good"]
    assert report["refused"].keys() == expected.keys()
    for name, reason in expected.items():
        assert reason in report["refused"][name]
    assert [path.name for path in (tmp_path / "pack/tasks").iterdir()] == ["nested-good"]
    assert (tmp_path / "pack/tasks/nested-good/tests/same").read_text() == "42\n"


def test_with_nothing_to_import_nothing_is_written(tmp_path):
    source = write_task(tmp_path / "one", "[[steps]]")
    done = orchestrate("import", "harbor", source, "--out", tmp_path / "pack", expect=2)
    assert "one: It is a multi-step task" in done.stderr
    assert not (tmp_path / "pack").exists()


@pytest.mark.parametrize(
    ("suffix", "text", "value", "met"),
    [
        ("txt", " 1\n", 1, True),
        ("txt", "0.99", 0.99, False),
        ("txt", "-3", -3, False),
        ("json", '{"reward": 2, "other": 0}', 2, True),
        ("json", '{"a": 1, "b": 0.5}', 0.5, False),
        *[("txt", text, None, False) for text in ("", "inf", "1 1", "passed")],
        *[("json", text, None, False) for text in ("", "{}", "1", "[1]", '{"reward": "1"}')],
        ("json", '{"reward": 1, "other": NaN}', None, False),
        pytest.param("json", '{"reward": 1' + "0" * 400 + "}", None, False, id="huge"),
        pytest.param("json", "[" * 60_000, None, False, id="deep"),
    ],
)
def test_rewards(suffix, text, value, met):
    seen = [
        Observation(name="/tests/test.sh", exit_code=1),
        Observation(name=f"/logs/verifier/reward.{suffix}", exit_code=0, stdout=text),
    ]
    evidence = Evidence("one", 0, "final_answer", [], [], {}, {}, observations=seen)
    scores = BUILT_IN["script_reward"](evidence, {"reward": {}})
    assert (scores["reward"].value, scores["reward"].passes) == (value or 0, met)
    assert scores["reward_written"].value is (value is not None)
