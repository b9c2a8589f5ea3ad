"""What a compose file means. The expected values are those that `docker compose config` prints."""

import pytest
from inspect_ai.util import ComposeConfig, ComposeService

from orchestrator._compose import NotKnownYet
from orchestrator._errors import InputError
from orchestrator._inspect.sandbox.sources import recipe_of

ALLOW = "ORCHESTRATE_COMPOSE_NETWORK"
PROJECT = {
    "compose.yaml": """
name: shop
include: [{path: shared/servers.yaml}]
x-usual: &usual {init: true, x-note: "${NEVER_READ}"}
services:
  default: {image: not-the-agent}
  agent:
    <<: *usual
    x-default: true
    build: {context: agent, dockerfile: other.Dockerfile, target: dev, args: [A=1]}
    image: made
    shm_size: 1gb
    env_file: [one.env, {path: absent.env, required: false}]
    environment: {BOTH: file}
    networks: {front: {aliases: [client]}, outside: }
    depends_on: {seed: {condition: service_completed_successfully}}
  web:
    image: made:latest
    container_name: shop_web
    entrypoint: []
    command: serve --title 'a b'
    networks: [front, back]
    links: ["db:store"]
    healthcheck: {test: curl localhost, interval: 1m, timeout: 10s, retries: 2, start_period: 1m30s}
  debug: {image: a, profiles: [debug], privileged: true}
networks: {front: {internal: true}, outside: {driver: bridge}}
""",
    "one.env": "# A comment\nBOTH=env\nexport PLAIN=a b\nJOINED=\"${PLAIN}!\"\nRAW='${PLAIN}'\n",
    "shared/servers.yaml": """
services:
  db:
    image: db:${DB_VERSION}
    mem_limit: 1g
    volumes: ["data:/data", /scratch]
    networks: [back]
    healthcheck: {disable: true}
    restart: always
  seed: {build: ., networks: [back], depends_on: {db: {condition: service_healthy}}}
networks: {back: {internal: true}}
volumes: {data: }
""",
    "shared/.env": "MAJOR=16\nDB_VERSION=${MAJOR}.2\n",
}


@pytest.fixture(autouse=True)
def nothing_allowed(monkeypatch):
    monkeypatch.delenv(ALLOW, raising=False)
    monkeypatch.delenv("ORCHESTRATE_COMPOSE_ENV", raising=False)


def written(folder, files):
    files = {"compose.yaml": files} if isinstance(files, str) else files
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    return str(folder / "compose.yaml")


def test_a_project_of_several_files(tmp_path):
    recipe = recipe_of(written(tmp_path, PROJECT))
    agent, services = recipe.sandbox, recipe.sandbox.services
    assert (recipe.name, sorted(services)) == ("agent", ["db", "default", "seed", "web"])
    assert (agent.image, agent.dockerfile) == (None, f"{tmp_path}/agent/other.Dockerfile")
    assert (agent.build.target, agent.build.args, agent.shm_mb) == ("dev", {"A": "1"}, 1024)
    assert agent.env == {"BOTH": "file", "PLAIN": "a b", "JOINED": "a b!", "RAW": "${PLAIN}"}
    assert (agent.networks, agent.aliases) == (["front"], ["agent", "client"])

    web, db, seed = services["web"], services["db"], services["seed"]
    assert (web.dockerfile, web.build) == (agent.dockerfile, agent.build)
    assert (web.entrypoint, web.command) == ([], ["serve", "--title", "a b"])
    assert (web.ready, web.ready_seconds) == (["/bin/sh", "-c", "curl localhost"], 90 + 2 * 70)
    assert (web.after, web.aliases, web.networks) == (["db"], ["shop_web"], ["front", "back"])
    assert (db.image, db.memory_mb, db.volumes) == ("db:16.2", 1024, ["/data", "/scratch"])
    assert (db.aliases, db.ready, db.once) == (["store"], ["true"], False)
    assert (seed.build.context, seed.after, seed.once) == (f"{tmp_path}/shared", ["db"], True)

    assert [note.removeprefix(f"{tmp_path}/").split()[:4] for note in recipe.notes] == [
        ["shared/servers.yaml,", "line", "4:", "services.db.image"],
        ["shared/servers.yaml,", "line", "9:", "services.db.restart"],
        ["compose.yaml,", "line", "25:", "services.debug.profiles"],
        ["compose.yaml,", "line", "7:", "services.agent"],
        ["compose.yaml,", "line", "5:", "services"],
    ]


def online(recipe):
    everyone = {recipe.name: recipe.sandbox, **recipe.sandbox.services}
    return sorted(name for name, one in everyone.items() if one.network)


def test_the_outside_is_closed_with_a_word_until_it_is_allowed(tmp_path, monkeypatch):
    path = written(tmp_path, PROJECT)
    closed = recipe_of(path)
    [said] = [note for note in closed.notes if f"{ALLOW}=1" in note]
    assert (online(closed), "gives one to default, agent." in said) == ([], True)

    monkeypatch.setenv(ALLOW, "1")
    opened = recipe_of(path)
    assert online(opened) == ["agent", "default"]
    assert not [note for note in opened.notes if ALLOW in note]

    monkeypatch.setenv(ALLOW, "please")
    with pytest.raises(InputError, match="Set it to 1 or 0"):
        recipe_of(path)


@pytest.mark.parametrize(
    ("mode", "is_open", "is_open_if_allowed", "warns"),
    [(None, False, True, True), ("none", False, False, False), ("bridge", True, True, False)],
)
def test_one_service_keeps_the_network_that_it_had(
    monkeypatch, mode, is_open, is_open_if_allowed, warns
):
    config = ComposeConfig(services={"a": ComposeService(image="a", network_mode=mode)})
    recipe = recipe_of(config)
    assert (recipe.sandbox.network, bool(recipe.notes)) == (is_open, warns)
    monkeypatch.setenv(ALLOW, "1")
    assert recipe_of(config).sandbox.network == is_open_if_allowed


def with_value(folder, value):
    service = f"{{image: a, network_mode: none, environment: {{V: '{value}'}}}}"
    return written(folder, f"services: {{default: {service}}}")


@pytest.mark.parametrize(
    ("value", "filled"),
    [
        ("$SET/${SET}x", "yes/yesx"),
        ("$$SET $${SET} $$$SET", "$SET ${SET} $yes"),
        ("5$ $1 $(date)", "5$ $1 $(date)"),
        ("${EMPTY:-a}|${EMPTY-a}|${UNSET-a}|${SET:-a}", "a||a|yes"),
        ("${EMPTY:+a}|${EMPTY+a}|${UNSET+a}|${SET:+a}", "|a||a"),
        ("${UNSET:-${EMPTY:-${SET}}}!", "yes!"),
        ("${SET:?needed}${EMPTY?needed}", "yes"),
        ("${UNSET:-a:-b}", "a:-b"),
    ],
)
def test_variables(tmp_path, value, filled):
    (tmp_path / ".env").write_text("SET=yes\nEMPTY=\n")
    assert recipe_of(with_value(tmp_path, value)).sandbox.env == {"V": filled}


def test_the_hosts_variables_are_read_only_when_named(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKEN", "secret")
    with pytest.raises(InputError, match="set ORCHESTRATE_COMPOSE_ENV=TOKEN"):
        recipe_of(with_value(tmp_path, "$TOKEN"))
    path = with_value(tmp_path, "${TOKEN:-none}")
    unnamed = recipe_of(path)
    assert unnamed.sandbox.env == {"V": "none"}
    assert "ORCHESTRATE_COMPOSE_ENV=TOKEN" in unnamed.notes[0]
    monkeypatch.setenv("ORCHESTRATE_COMPOSE_ENV", "OTHER, TOKEN")
    assert recipe_of(path).sandbox.env == {"V": "secret"}


def test_a_samples_variables_wait_for_it_but_refusals_do_not(tmp_path):
    path = with_value(tmp_path, "${SAMPLE_METADATA_MY_LEVEL}/${SAMPLE_METADATA_ABSENT}")
    with pytest.raises(NotKnownYet):
        recipe_of(path)
    assert recipe_of(path, {"my level": 3}).sandbox.env == {"V": "3/"}
    path = written(tmp_path, "services: {a: {image: $SAMPLE_METADATA_IMAGE, privileged: true}}")
    with pytest.raises(InputError, match="privileged"):
        recipe_of(path)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[]", "must be a mapping"),
        ("services: {a: {image: a}, b: {image: a}}", "services: has a, b, and none is the agent's"),
        (
            "services: {default: {image: a}, a: {image: a, depends_on: [b]}, "
            "b: {image: a, depends_on: [a]}}",
            "depends_on: makes a circle: a, b, a",
        ),
        (
            "services: {default: {image: a}, "
            "a: {image: a, depends_on: {default: {condition: service_healthy}}}}",
            "services.a.depends_on: waits for default, which starts last",
        ),
        (
            "services: {default: {image: a, volumes: ['vv:/a']}, b: {image: a, volumes: ['vv:/b']}}"
            "\nvolumes: {vv: }",
            "services.b.volumes: shares the volume vv with default",
        ),
        (
            "services: {a: {image: a}}\nvolumes: {v: {driver_opts: {o: bind, device: /}}}",
            "line 2: volumes.v: has the key driver_opts",
        ),
        (
            "services: {a: {image: a}}\nnetworks: {default: {external: true}}",
            "line 2: networks.default: has the key external",
        ),
        ("services: {default: {image: a}, b: {image: a, runtime: runsc}}", "b.runtime: differs"),
        ("include: [compose.yaml]\nservices: {a: {image: a}}", "services.a: is also defined in"),
        ("include: [absent.yaml]\nservices: {a: {image: a}}", "include[0]: names "),
        ("services: {a: {image: a}}\nsecrets: {}", "line 2: secrets: is not supported"),
    ],
)
def test_what_cannot_be_run_as_it_was_meant_is_refused(tmp_path, text, said):
    with pytest.raises(InputError) as caught:
        recipe_of(written(tmp_path, text))
    assert said in str(caught.value)
