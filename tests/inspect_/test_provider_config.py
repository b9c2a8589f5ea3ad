"""What the Inspect sandbox refuses, before any container starts."""

import asyncio
import contextlib
import subprocess
import sys

import pytest
from inspect_ai.util import ComposeConfig, ComposeService, SandboxEnvironmentSpec

from orchestrator._errors import EngineError, InputError
from orchestrator._inspect.sandbox.config import SandboxConfig
from orchestrator._inspect.sandbox.plugin import OrchestrateSandbox
from orchestrator._inspect.sandbox.sources import recipe_of
from orchestrator._packs.pack import Pack
from tests.support.packs import deposit_task, write_pack


def compose(tmp_path, *lines, after=""):
    path = tmp_path / "compose.yaml"
    body = "".join(f"    {line}\n" for line in ("image: absent.invalid/none", *lines))
    path.write_text(f"services:\n  default:\n{body}{after}")
    return str(path)


def refusal(config):
    with pytest.raises(InputError) as caught:
        recipe_of(config)
    return str(caught.value)


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("privileged: true", "privileged: asks for a privilege"),
        ("cap_add: [NET_RAW]", "cap_add: asks for a privilege"),
        ("security_opt: [seccomp=unconfined]", "security_opt: asks for a privilege"),
        ("volumes: ['./a:/a']", "volumes: asks for the host volume ./a"),
        ("volumes: [{type: bind, source: ab, target: /a}]", "volumes: asks for the host volume ab"),
        ("ports: ['80']", "ports: asks for a published port"),
        ("gpus: all", "gpus: asks for a GPU"),
        ("runtime: nvidia", "runtime: asks for a GPU"),
        ("build: {context: ., ssh: a}", "build.ssh: is not supported"),
        ("build: https://absent.invalid/a.git", "build: names https://"),
        (
            "deploy: {resources: {reservations: {devices: [{count: 1}]}}}",
            "deploy.resources.reservations.devices: asks for a GPU",
        ),
        ("deploy: 3", "deploy: must be a mapping"),
        ("network_mode: host", "network_mode: 'host' is not supported"),
        ("networks: [other]", "networks: names other, which is not among"),
        ("networks: {default: {ipv4_address: 10.0.0.2}}", "networks: has the key ipv4_address"),
        ("depends_on: [db]", "depends_on: names db, which is not started"),
        ("healthcheck: {test: [curl, a]}", "healthcheck: needs a test"),
        ("healthcheck: {interval: 5}", "healthcheck: must give times with their units"),
        ("env_file: absent.env", "env_file: names "),
        ("command: echo 'a", "command: has a quote that is not closed"),
        ("command: echo ${A", "command: has a ${ that is not closed"),
        ("environment: [TOKEN]", "environment: would take TOKEN from the host"),
        ("environment: {A: '${TOKEN}'}", "environment: uses the variable TOKEN"),
        ("mem_limit: lots", "mem_limit: must be a size"),
        ("mem_limit: 1m", "mem_limit: as memory_mb"),
        ("pids_limit: -1", "pids_limit: must be a positive number"),
        ("user: [a]", "user: must be a single value"),
    ],
)
def test_a_refusal_names_the_file_the_line_and_the_key(tmp_path, line, said):
    assert f"compose.yaml, line 4: services.default.{said}" in refusal(compose(tmp_path, line))


def test_no_key_that_inspect_knows_is_dropped_without_a_word(tmp_path):
    without_effect = {"expose", "stop_grace_period", "stop_signal", "labels", "logging"}
    without_effect |= {"mem_reservation", "x_default"}
    plain = recipe_of(compose(tmp_path))
    for key in ComposeService.model_fields.keys() - without_effect - {"image"}:
        with contextlib.suppress(InputError):
            assert recipe_of(compose(tmp_path, f"{key}: ab")) != plain, key


def test_other_refusals(tmp_path):
    clash = compose(tmp_path, "cpus: 1", "deploy: {resources: {limits: {cpus: '2'}}}")
    assert "disagrees" in refusal(clash)
    model = ComposeConfig(services={"a": ComposeService(image="a", ports=[80])})
    assert "ComposeConfig: services.a.ports: asks for a published port" in refusal(model)
    assert "needs an image" in refusal(ComposeConfig(services={"a": ComposeService()}))
    assert "missing.yaml" in refusal(str(tmp_path / "missing.yaml"))
    assert "cannot use" in refusal(str(tmp_path))


@pytest.mark.parametrize(
    ("size", "megabytes"), [("2g", 2048), ("0.5gb", 512), ("64M", 64), (2**26, 64), ("65536k", 64)]
)
def test_sizes(tmp_path, size, megabytes):
    assert recipe_of(compose(tmp_path, f"mem_limit: {size}")).sandbox.memory_mb == megabytes


def test_the_network_is_off_unless_asked_for(tmp_path):
    assert not recipe_of(compose(tmp_path)).sandbox.network
    assert recipe_of(compose(tmp_path, "network_mode: bridge")).sandbox.network


def test_what_only_the_engine_knows_is_refused_too(tmp_path):
    def start(config):
        asyncio.run(OrchestrateSandbox.task_init("refused", config))

    with pytest.raises(InputError, match="x-local"):
        start(compose(tmp_path, "x-local: true"))
    with pytest.raises(EngineError, match="no OCI runtime 'absent'"):
        start(SandboxConfig(oci_runtime="absent"))


def test_our_config_survives_a_log():
    spec = SandboxEnvironmentSpec("orchestrate", SandboxConfig(profile="strict", env={"A": "b"}))
    assert {SandboxEnvironmentSpec.model_validate_json(spec.model_dump_json())} == {spec}


def test_the_entry_point_loads_neither_docker_nor_packs():
    code = "import sys, orchestrator._inspect.sandbox.plugin; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "inspect_ai" in loaded
    assert not {"docker", "structlog", "orchestrator._packs"} & set(loaded)


def test_a_sink_is_refused_where_nothing_records():
    with pytest.raises(ValueError, match="sink is for a pack"):
        SandboxConfig(sink=True)


def test_a_disk_limit_that_the_loose_profile_cannot_enforce_is_refused(tmp_path):
    with pytest.raises(ValueError, match="disk_mb cannot be enforced"):
        SandboxConfig(disk_mb=10)
    assert SandboxConfig(profile="strict", disk_mb=10).disk_mb == 10

    sandbox = {"profile": "loose", "disk_mb": 10}
    write_pack(tmp_path, [deposit_task(reference=[])], shell={}, sandbox=sandbox)
    (tmp_path / "world.py").unlink()
    with pytest.raises(
        InputError, match=r"pack.yaml, line \d+: sandbox.disk_mb: cannot be enforced"
    ):
        Pack(tmp_path).tasks(0)


def test_a_compose_files_variables_stay_as_they_were_written(tmp_path):
    config = compose(tmp_path, "environment: {A: 1.10, B: no, C: 012345, D: 12:30}", "cpus: 1.50")
    recipe = recipe_of(config)
    assert recipe.sandbox.env == {"A": "1.10", "B": "no", "C": "012345", "D": "12:30"}
    assert recipe.sandbox.cpus == 1.5
