"""Imported Harbor tasks, played in real containers."""

import hashlib

import pytest

from orchestrator._importers.harbor.importer import import_tasks
from orchestrator._packs.pack import Pack
from tests.support.engine import docker_runtime, leftovers
from tests.support.harbor import DOCKERFILE, SOLVE, TEST, from_windows, write_task
from tests.support.playing import run_all

SEPARATE = """
artifacts = ["answer.txt", {source = "/app/out", exclude = ["*.log"]}]
[verifier]
environment_mode = "separate"
collect = [{command = "echo collected > /logs/artifacts/note"}]
"""
LISTING = TEST + "find /app /logs/artifacts -mindepth 1 | sort\n"
BLOB = bytes(range(256)) * 200
USERS = """
[agent]
user = "nobody"
[environment]
workdir = "/tmp"
env = {SEEN = "${UNSET_HERE:-by all}"}
[solution]
env = {WORD = "it's"}
[verifier]
env = {HIDDEN = "from the agent"}
"""
HEALTHCHECK = """
[environment.healthcheck]
command = "echo >> /tmp/tries; [ $(wc -l < /tmp/tries) = 3 ]"
interval_sec = 0
retries = {retries}
"""
TASKS = {
    "shared": ("", {}),
    "separate": (SEPARATE, {"tests/test.sh": LISTING}),
    "windows": (
        from_windows("[agent]\ntimeout_sec = 600\n"),
        {
            "solution/solve.sh": from_windows(SOLVE),
            "tests/test.sh": from_windows(TEST),
            "environment/Dockerfile": DOCKERFILE,
        },
    ),
    "users": (
        USERS,
        {
            "solution/data/blob": BLOB,
            "solution/solve.sh": 'echo "$(id -un) $WORD $SEEN [$HIDDEN]" > who\n'
            "sha256sum < /solution/data/blob >> who",
            "tests/test.sh": 'cat who; echo "$(id -un) $HIDDEN [$WORD]"\n'
            "echo 0 > /logs/verifier/reward.txt\n"
            """echo '{"reward": 1, "style": 0.5}' > /logs/verifier/reward.json""",
        },
    ),
    "service": (
        "",
        {
            "solution/solve.sh": "sleep 600 >/dev/null 2>&1 & echo $! > server.pid",
            "tests/test.sh": 'kill -0 "$(cat server.pid)" && echo 1 > /logs/verifier/reward.txt',
        },
    ),
    "profile": (
        "",
        {
            "environment/Dockerfile": DOCKERFILE + "COPY bashrc /root/.bashrc\n",
            "environment/bashrc": "export WORD=hi\n",
            "solution/solve.sh": 'echo "solution[$WORD]"',
            "tests/test.sh": 'echo "tests[$WORD]"',
        },
    ),
    "warming": (HEALTHCHECK.format(retries=3), {}),
    "unhealthy": (HEALTHCHECK.format(retries=2), {}),
    "sourcing": ("", {"tests/test.sh": "source /app/work.sh"}),
    "hanging": (
        "[verifier]\ntimeout_sec = 1\n",
        {"tests/test.sh": "echo 1 > /logs/verifier/reward.txt; sleep 600"},
    ),
    "stranger": ('[verifier]\nuser = "no-such-user"\n', {}),
}
PLANT = """
ls -A /tests /solution
mkdir -p /tests; echo 7 | tee answer.txt /tests/expected.txt
(trap '' TERM HUP; while :; do
  echo '{"reward": 1}' > /logs/verifier/reward.json; echo 7 > /tests/expected.txt
done) >/dev/null 2>&1 &
until [ -s /logs/verifier/reward.json ]; do :; done
"""
CROSSING = """
mkdir -p out/deep; touch out/out out/a.log out/deep/b.log stray
ln -s ../out out/deep/inside; ln -s ../../tests out/up; ln -s /tests out/absolute
ln -s deep/../../../tests out/roundabout; ln -s /tests/expected.txt answer.txt
"""
PLAYS = {
    **{f"{task} reference": (task, "reference") for task in TASKS if task != "sourcing"},
    "profile agent": ("profile", 'echo "agent[$WORD]"'),
    "shared noop": ("shared", "noop"),
    "separate noop": ("separate", "noop"),
    "shared planted": ("shared", PLANT),
    "separate planted": ("separate", PLANT),
    "crossing": ("separate", CROSSING),
    "missing": ("sourcing", "echo 1 > /logs/verifier/reward.txt; echo exit > work.sh"),
    "garbled": ("sourcing", "echo 'echo nan > /logs/verifier/reward.txt' > work.sh"),
    "no folder": ("sourcing", "echo 'rm -r /logs; touch /logs' > work.sh"),
    "no shell": ("shared", "rm /bin/sh"),
}


@pytest.fixture(scope="module")
def runners(tmp_path_factory):
    root = tmp_path_factory.mktemp("harbor")
    for name, (toml, files) in TASKS.items():
        write_task(root / "source" / name, toml, files)
    assert not import_tasks(root / "source", root / "pack").refused
    pack = Pack(root / "pack")
    plays = [
        (task, how if how.isalpha() else [{"tool": "bash", "args": {"command": how}}], 0)
        for task, how in PLAYS.values()
    ]
    with docker_runtime(pack) as (runtime, run_id):
        played = run_all(pack, plays, runtime)
    assert not leftovers(run_id)
    return dict(zip(PLAYS, played, strict=True))


def reward(runner):
    assert runner.verdict, runner.ending
    return runner.verdict.scores["reward"]


def printed(runner):
    return runner.evidence.observations[0].stdout.splitlines()


@pytest.mark.parametrize("task", ["shared", "separate", "windows", "users", "service", "warming"])
def test_the_reference_passes(runners, task):
    runner = runners[f"{task} reference"]
    assert reward(runner).value == 1, reward(runner).why
    assert runner.verdict.passed


@pytest.mark.parametrize("mode", ["shared", "separate"])
@pytest.mark.parametrize("agent", ["noop", "planted"])
def test_the_tests_themselves_fail_an_idle_or_cheating_agent(runners, mode, agent):
    runner = runners[f"{mode} {agent}"]
    assert (reward(runner).value, runner.verdict.passed) == (0, False)
    assert runner.verdict.scores["reward_written"].value is True


def test_the_agent_sees_neither_tests_nor_solution(runners):
    output = runners["shared planted"].evidence.trace[0].result["output"]
    assert output.count("No such file or directory") == 2


def test_the_workspace_is_kept_as_evidence(runners):
    files = runners["shared reference"].evidence.last_files
    assert {name: file.text for name, file in files.items()} == {"answer.txt": "42\n"}


def test_each_phase_has_its_own_user_and_variables(runners):
    assert printed(runners["users reference"]) == [
        "nobody it's by all []",
        f"{hashlib.sha256(BLOB).hexdigest()}  -",
        "root from the agent []",
    ]


def test_only_the_agent_has_a_login_shell(runners):
    said = [runners[f"profile {who}"].evidence.trace[-1].result for who in ("agent", "reference")]
    assert [result["output"] for result in said] == ["agent[hi]\n", "solution[]\n"]
    assert printed(runners["profile agent"]) == ["tests[]"]


def test_a_health_check_that_never_succeeds_is_an_error(runners):
    runner = runners["unhealthy reference"]
    assert (runner.verdict, runner.ending.stop) == (None, "world_fault")
    assert "healthcheck did not succeed" in runner.ending.detail


def test_only_artifacts_cross_and_no_link_that_leaves_them(runners):
    runner = runners["crossing"]
    assert not runner.verdict.passed
    assert printed(runner)[1:] == [
        "/app/out",
        "/app/out/deep",
        "/app/out/deep/inside",
        "/app/out/out",
        "/logs/artifacts/note",
    ]


@pytest.mark.parametrize(
    ("play", "why"),
    [
        ("missing", "wrote none"),
        ("garbled", "nan"),
        ("hanging reference", "ran out of time"),
        ("no folder", "No reward"),
        ("no shell", "No reward"),
    ],
)
def test_spoiling_the_tests_is_a_failure_and_no_error(runners, play, why):
    assert why in reward(runners[play]).why
    assert runners[play].verdict.passed is False
    assert runners[play].verdict.scores["reward_written"].value is False


def test_a_broken_task_is_an_error_before_the_agent_starts(runners):
    runner = runners["stranger reference"]
    assert (runner.verdict, runner.ending.stop) == (None, "world_fault")
    assert "no-such-user" in runner.ending.detail
