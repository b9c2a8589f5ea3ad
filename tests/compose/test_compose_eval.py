"""Compose files with several services, under Inspect's own command."""

import subprocess
import sys

import pytest
from inspect_ai.log import read_eval_log

from orchestrator._sandbox.docker.engine import Engine
from orchestrator._sandbox.images.base_image import base_image
from tests.support.cli import REPO, environment
from tests.support.engine import leftovers

SEVERAL = """
x-server: &server
  image: BASE
  init: true
  working_dir: /site
  volumes: [/site]
  command: sh -c 'echo $$WORD >index.html; exec python3 -m http.server 80'
  healthcheck: {test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/80"]}
services:
  web:
    <<: *server
    environment: {WORD: "${SAMPLE_METADATA_WORD}"}
    networks: [front, back]
  vault: {<<: *server, environment: {WORD: hidden}, networks: [back]}
  seed: {image: BASE, command: "true", network_mode: none}
  player:
    <<: *server
    x-default: true
    environment: {WORD: mine}
    shm_size: 100m
    networks: [front, outside]
    depends_on: {seed: {condition: service_completed_successfully}}
networks: {front: {internal: true}, back: {internal: true}, outside: {}}
"""
BROKEN = "services: {default: {image: BASE, command: sh -c 'echo no licence; exit 3'}}"
TASK = """
import docker
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.solver import solver
from inspect_ai.util import sandbox

GET = "import sys, urllib.request as r; print(r.urlopen(sys.argv[1], timeout=60).read().decode())"

async def fetch(name, host):
    ran = await sandbox(name).exec(["python3", "-c", GET, f"http://{host}/"])
    return ran.stdout.strip() if ran.success else None

@solver
def look():
    async def solve(state, generate):
        api = docker.from_env().api
        found = api.inspect_container((await sandbox().connection()).container)
        if state.sample_id == "entrypoint":
            state.metadata["started"] = await sandbox().read_file("/tmp/started")
            await sandbox().exec(["true"], user="nobody")
            return state
        pairs = [(None, "web"), (None, "vault"), ("web", "vault"), ("web", "player")]
        try:
            sandbox("seed")
        except ValueError:
            state.metadata["seed"] = "no sandbox"
        state.metadata.update(
            fetched=[await fetch(*pair) for pair in pairs],
            read=[await sandbox("vault").read_file(name) for name in ("index.html", "/tmp/given")],
            shm=found["HostConfig"]["ShmSize"],
            internal=[api.inspect_network(n)["Internal"] for n in found["NetworkSettings"]["Networks"]],
            run=found["Config"]["Labels"]["orchestrate.run"],
        )
        return state
    return solve

@task
def several():
    dataset = [
        Sample("", id="several", metadata={"word": "hello"}, files={"vault:/tmp/given": "a file"},
               sandbox=("docker", "several-compose.yaml")),
        Sample("", id="broken", sandbox=("docker", "broken-compose.yaml")),
        Sample("", id="entrypoint", sandbox=("docker", "image/Dockerfile")),
    ]
    return Task(dataset, solver=look(), fail_on_error=False)
"""
ENTRYPOINT = """FROM BASE
ENTRYPOINT ["sh", "-c", "echo $0 $@ >/tmp/started; exec $0 $@"]
HEALTHCHECK CMD test -s /tmp/started
"""


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    """The samples by id, and what the command printed."""
    folder, base = tmp_path_factory.mktemp("compose"), base_image(Engine())
    (folder / "image").mkdir()
    files = {
        "several-compose.yaml": SEVERAL,
        "broken-compose.yaml": BROKEN,
        "image/Dockerfile": ENTRYPOINT,
        "task.py": TASK,
    }
    for name, text in files.items():
        (folder / name).write_text(text.replace("BASE", base))
    command = [
        "eval",
        "task.py",
        "--model",
        "none",
        "--display",
        "plain",
        "--sandbox",
        "orchestrate",
    ]
    done = subprocess.run(
        [sys.executable, "-m", "inspect_ai._cli.main", *command],
        cwd=folder,
        env=environment(PYTHONPATH=str(REPO), COLUMNS="1000"),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=True,
    )
    [path] = (folder / "logs").glob("*.eval")
    log = read_eval_log(path, resolve_attachments=True)
    assert log.status == "success", log.error
    return {sample.id: sample for sample in log.samples}, done.stdout


@pytest.fixture
def seen(ran):
    sample = ran[0]["several"]
    assert not sample.error, sample.error
    return sample.metadata


def test_services_reach_only_those_on_their_networks(seen):
    assert seen["fetched"] == ["hello", None, "hidden", "mine"]
    assert seen["internal"] == [True]


def test_each_running_service_is_a_sandbox(seen):
    assert seen["read"] == ["hidden\n", "a file"]
    assert (seen["seed"], seen["shm"]) == ("no sandbox", 100 * 2**20)


def test_the_closed_network_is_said_on_the_screen_and_in_the_log(ran):
    samples, printed = ran
    said = "several-compose.yaml, line 16: services.player has no network to the outside"
    assert said in printed
    [note] = [event.data for event in samples["several"].events if event.event == "info"]
    assert said in note
    assert "ORCHESTRATE_COMPOSE_NETWORK=1" in note


def test_an_eval_that_may_need_sudo_is_warned(ran):
    assert ran[1].count("Commands run as") == ran[1].count("Commands run as nobody") == 1
    [note] = [event.data for event in ran[0]["entrypoint"].events if event.event == "info"]
    assert note.startswith("Commands run as nobody")


def test_an_images_entrypoint_runs(ran):
    assert ran[0]["entrypoint"].metadata["started"] == "tail -f /dev/null\n"


def test_a_command_that_fails_is_an_error_and_not_a_score(ran):
    message = ran[0]["broken"].error.message
    assert "no licence" in message
    assert "exited with 3" in message


def test_nothing_is_left(seen):
    assert leftovers(seen["run"]) == []
