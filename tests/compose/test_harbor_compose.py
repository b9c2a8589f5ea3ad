"""Harbor tasks with a docker-compose.yaml."""

import contextlib
import os

import pytest

from orchestrator._importers.harbor.importer import import_tasks
from orchestrator._packs.pack import Pack
from orchestrator._sandbox.docker.engine import Engine
from orchestrator._sandbox.images.base_image import base_image
from tests.support.engine import docker_runtime, leftovers
from tests.support.harbor import DOCKERFILE, write_task
from tests.support.playing import run_all

COMPOSE = "environment/docker-compose.yaml"
# As Harbor's own converter writes it.
MAIN = """
services:
  main:
    build: {context: "${CONTEXT_DIR}"}
    image: ${MAIN_IMAGE_NAME}
    environment: ["TEST_DIR=${TEST_DIR}", BOTH=compose]
    volumes: ["${HOST_VERIFIER_LOGS_PATH}:${ENV_VERIFIER_LOGS_PATH}"]
    deploy: {resources: {limits: {cpus: "${CPUS}", memory: "${MEMORY}"}}}
"""
WEB = """
services:
  main:
    command: [python3, -m, http.server, "8000"]
    healthcheck: {test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/8000"]}
  web:
    build: web
    command: sh -c 'echo ${ANSWER:-42} >index.html; exec python3 -m http.server 80'
    healthcheck: {test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/80"]}
"""
GET = "python3 -c 'import sys, urllib.request as r; print(r.urlopen(sys.argv[1]).read().decode())'"
SERVED = {
    COMPOSE: WEB,
    "environment/web/Dockerfile": DOCKERFILE,
    "solution/solve.sh": f"{GET} http://web/ >answer.txt; [ -e checked ] || rm answer.txt",
    "tests/test.sh": f"""
        want=$({GET} http://web/) && echo 0 >/logs/verifier/reward.txt || exit
        [ "$({GET} http://main:8000/answer.txt)" = "$want" ] && echo 1 >/logs/verifier/reward.txt
    """,
}


def imported(tmp_path, toml, files, **options):
    write_task(tmp_path / "source/one", toml, files)
    write_task(tmp_path / "source/plain")
    report = import_tasks(tmp_path / "source", tmp_path / "pack", **options)
    notes = {note.setting: note.note for note in report.notes if "one" in note.tasks}
    return Pack(tmp_path / "pack").tasks(0).get("one"), notes, report.refused.get("one")


def test_the_file_lies_between_harbors_base_and_the_tasks_variables(tmp_path):
    toml = '[environment]\ncpus = 3\nmemory_mb = 700\nenv = {BOTH = "toml", VERSION = "16"}'
    others = """
  db: {image: "db:${VERSION}", environment: {PASSWORD: $PASSWORD}}
  worker: {image: "${MAIN_IMAGE_NAME}", command: work, ports: [80]}
"""
    task, notes, _ = imported(tmp_path, toml, {COMPOSE: MAIN + others}, env=["PASSWORD=abc"])
    sandbox, db = task.sandbox, task.sandbox.services["db"]
    assert (sandbox.cpus, sandbox.memory_mb, sandbox.aliases) == (3, 700, ["main"])
    assert sandbox.env == {"TEST_DIR": "/tests", "BOTH": "toml", "VERSION": "16"}
    assert (db.image, db.env) == ("db:16", {"PASSWORD": "abc"})
    assert sandbox.dockerfile == sandbox.services["worker"].dockerfile
    assert sandbox.dockerfile == "tasks/one/environment/Dockerfile"
    assert "stored as plain text" in notes[f"{COMPOSE} $PASSWORD"]
    assert "--allow-network" in notes[f"{COMPOSE} services.main"]
    assert "not published" in notes[f"{COMPOSE} services.worker.ports"]
    assert not task.workspace.setup


def test_an_agent_that_the_file_keeps_offline_gets_no_allowed_host(tmp_path):
    toml = '[environment]\nnetwork_mode = "allowlist"\nallowed_hosts = ["example.com"]'
    offline, _, _ = imported(tmp_path / "a", toml, {COMPOSE: MAIN + "    network_mode: none"})
    usual, _, _ = imported(tmp_path / "b", toml, {COMPOSE: MAIN})
    assert (offline.sandbox.allow_hosts, usual.sandbox.allow_hosts) == ([], ["example.com"])


@pytest.mark.parametrize(
    ("toml", "allowed", "online"),
    [
        ("", False, False),
        ("", True, True),
        ('environment.network_mode = "no-network"', True, False),
    ],
)
def test_the_outside_needs_the_task_the_file_and_the_user(tmp_path, toml, allowed, online):
    text = """
services:
  main: {networks: [inner]}
  proxy: {image: a, networks: [inner, default]}
  bridged: {image: a, network_mode: bridge}
networks: {inner: {internal: true}}
"""
    task, _, _ = imported(tmp_path, toml, {COMPOSE: text}, allow_network=allowed)
    assert not task.sandbox.network
    assert [service.network for service in task.sandbox.services.values()] == [online, online]


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("image: a, privileged: true", "line 9: services.db.privileged: asks for a privilege"),
        ("image: $HOME", "Give --env HOME"),
        ("build: ../solution", "names ../solution, which is outside environment/"),
        ("build: {dockerfile: ../tests/test.sh}", "which is outside environment/"),
        ("image: a, env_file: ../tests/expected.txt", "which is outside environment/"),
        ("build: absent", "absent/Dockerfile: is missing"),
        ("image: a, volumes: ['../solution:/a']", "asks for the host volume ../solution"),
        ("image: a, volumes: ['/etc:/a:ro']", "asks for the host volume /etc"),
        ("image: a, volumes: ['./absent:/a']", "asks for the host volume ./absent"),
        ("build: ., volumes: ['.:/a']", "mounts files in an image that is built"),
        ("image: a, volumes: ['.:/$$a']", "'/$a' cannot stand in the Dockerfile"),
        (
            "image: a, volumes: ['.:/a']}\n  b: {image: a, volumes: ['./Dockerfile:/a:ro']",
            "services.b.volumes: shares Dockerfile with db",
        ),
        ("image: a, deploy: {replicas: 0}", "deploy.replicas: is not supported"),
    ],
)
def test_a_task_is_refused_by_name(tmp_path, keys, said):
    _, _, refusal = imported(tmp_path, "", {COMPOSE: f"{MAIN}  db: {{{keys}}}"})
    assert said in refusal


def test_a_lone_service_is_still_imported_whatever_it_asks_for(tmp_path):
    task, notes, _ = imported(tmp_path, "", {COMPOSE: MAIN + "    dns: [a]\n    user: nobody"})
    assert (task.sandbox.user, task.criteria.reward["user"]) == ("nobody", "nobody")
    assert notes[f"{COMPOSE} services.main.dns"].startswith("is left out")


@pytest.mark.parametrize("dockerfile", ["absent", "../tests/test.sh"])
def test_a_lone_service_that_cannot_be_built_gets_the_tasks_dockerfile(tmp_path, dockerfile):
    text = f"services: {{main: {{build: {{dockerfile: {dockerfile}}}}}}}"
    task, notes, _ = imported(tmp_path, "", {COMPOSE: text})
    assert task.sandbox.dockerfile == "tasks/one/environment/Dockerfile"
    assert notes[COMPOSE].startswith("is not honoured at all")


@pytest.mark.parametrize(
    ("stages", "build", "started"),
    [
        ('FROM a AS one\nENTRYPOINT ["first"]\nfrom one\n', "", "first"),
        ('FROM a\nENTRYPOINT ["first"]\nfrom b\n', "", None),
        ('FROM a AS one\nENTRYPOINT ["first"]\nFROM b\nENTRYPOINT ["b"]\n', "target: one", "first"),
        ("FROM a\nENTRYPOINT serve \\\n# why\n now\n", "", "/bin/sh -c 'serve  now'"),
        ('FROM a\nCOPY <<END /a\nENTRYPOINT ["text"]\nEND\n', "", None),
    ],
)
def test_main_starts_the_entrypoint_that_its_image_will_have(tmp_path, stages, build, started):
    text = f"services: {{main: {{build: {{{build}}}}}}}"
    task, _, _ = imported(tmp_path, "", {COMPOSE: text, "environment/Dockerfile": stages})
    assert f"exec {started} sh -c" in task.workspace.setup if started else not task.workspace.setup


@pytest.mark.slow
def test_a_service_gets_a_copy_of_the_tasks_files_that_it_mounts(tmp_path):
    with contextlib.closing(Engine()) as engine:
        base = base_image(engine)
    text = f"""
services:
  web:
    image: {base}
    user: nobody
    working_dir: /site
    volumes: ["./answer:/site/pages/a.txt:ro", "own:/site", "./pages:/site/pages/"]
    command: python3 -m http.server 8000
    healthcheck: {{test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/8000"]}}
volumes: {{own: }}
"""
    pages = "http://web:8000/pages"
    files = {
        COMPOSE: text,
        "environment/.dockerignore": "*",
        "environment/answer": "4",
        "environment/pages/a.txt": "under the other mount",
        "environment/pages/deep/b.txt": "2",
        "solution/solve.sh": f"echo $({GET} {pages}/a.txt)$({GET} {pages}/deep/b.txt) >answer.txt",
    }
    umask = os.umask(0o077)
    try:
        _, notes, _ = imported(tmp_path, "", files)
    finally:
        os.umask(umask)
    assert "are copied" in notes[f"{COMPOSE} services.web.volumes"]
    pack = Pack(tmp_path / "pack")
    with docker_runtime(pack) as (runtime, _):
        [played] = run_all(pack, [("one", "reference", 0)], runtime)
    assert played.verdict.passed


def test_a_task_is_played_and_tested_against_its_services(tmp_path):
    imported(tmp_path, '[environment.healthcheck]\ncommand = "touch checked"', SERVED)
    pack = Pack(tmp_path / "pack")
    with docker_runtime(pack) as (runtime, run_id):
        played = run_all(pack, [("one", "reference", 0), ("one", "noop", 0)], runtime)
    assert [runner.verdict.passed for runner in played] == [True, False]
    assert played[1].verdict.scores["reward_written"].value is True
    assert not leftovers(run_id)
