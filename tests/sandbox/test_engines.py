"""Engines other than a plain local Docker. `make test-engine` tries the real ones."""

import asyncio
import contextlib
import hashlib
import json
import os
import signal

import docker
import psutil
import pytest

from orchestrator._episode.episode import open_episode
from orchestrator._episode.job import Entry
from orchestrator._episode.runner import EpisodeRunner
from orchestrator._errors import EngineError
from orchestrator._packs.format.sandbox import Sandbox
from orchestrator._packs.format.services import Service
from orchestrator._packs.pack import Pack
from orchestrator._sandbox.confinement.hardening import (
    ContainerSpec,
    container_config,
    require_limits,
)
from orchestrator._sandbox.docker.engine import Engine
from orchestrator._sandbox.docker.podman_spec import podman_spec
from orchestrator._sandbox.docker.service_container import service_config
from orchestrator._sandbox.shell import Command
from tests.support import ssh_stand_in
from tests.support.engine import api, docker_runtime
from tests.support.engine_proxy import EngineProxy, engine_socket
from tests.support.shell_packs import FIX, FIXED, outcome, repair_task, runners_of, write_shell_pack

TURNED_AWAY = (255, "kex_exchange_identification: read: Connection reset by peer")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_shell_pack(tmp_path_factory.mktemp("pack"), [repair_task()])


@pytest.fixture
def use_ssh(tmp_path, monkeypatch):
    def use(url="ssh://box", refusals=()):
        monkeypatch.setenv("PATH", ssh_stand_in.install(tmp_path, engine_socket(), refusals))
        monkeypatch.setenv("DOCKER_HOST", url)

    return use


def write_context(folder, name, host):
    meta = folder / "contexts" / "meta" / hashlib.sha256(name.encode()).hexdigest()
    meta.mkdir(parents=True)
    context = {"Name": name, "Metadata": {}, "Endpoints": {"docker": {"Host": host}}}
    (meta / "meta.json").write_text(json.dumps(context))
    (folder / "config.json").write_text(json.dumps({"currentContext": name}))


def cut_ssh(tmp_path):
    ours = {child.pid for child in psutil.Process().children()}
    for pid in ours & {pid for pid, _ in ssh_stand_in.calls(tmp_path)}:
        os.kill(pid, signal.SIGKILL)


def test_an_episode_is_scored_over_ssh_and_no_ssh_is_left(folder, tmp_path, use_ssh):
    use_ssh("ssh://me@BuildBox:2222/run/user/7/docker.sock", [TURNED_AWAY] * 2)
    assert outcome(runners_of(folder, {"fix": [FIX]})["fix"]) == ("final_answer", True)
    calls = ssh_stand_in.calls(tmp_path)
    assert " ".join(calls[0][1]).endswith(
        "-l me -p 2222 -- BuildBox docker --host unix:///run/user/7/docker.sock system dial-stdio"
    )
    assert not [pid for pid, _ in calls if psutil.pid_exists(pid)]


def test_a_context_is_followed_and_leaves_the_port_to_sshs_settings(tmp_path, use_ssh, monkeypatch):
    use_ssh()
    write_context(tmp_path, "remote", "ssh://box")
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    monkeypatch.delenv("DOCKER_HOST")
    monkeypatch.delenv("DOCKER_CONTEXT", raising=False)
    with contextlib.closing(Engine()) as engine:
        for name in "abc":
            assert not engine.api.containers(filters={"name": f"absent-{name}"})
    [(_, arguments)] = ssh_stand_in.calls(tmp_path)  # One login serves every request.
    assert arguments[-5:] == ["--", "box", "docker", "system", "dial-stdio"]
    assert "-p" not in arguments
    monkeypatch.setenv("DOCKER_CONTEXT", "remot")
    with pytest.raises(EngineError, match="no Docker context 'remot'"):
        Engine()


@pytest.mark.parametrize(
    ("code", "said", "advice"),
    [
        (255, "me@box: Permission denied (publickey)", "without a question"),
        (127, "sh: docker: command not found", "on that host's PATH"),
        (1, "dial unix /var/run/docker.sock: connect: permission denied", "`docker ps` must work"),
    ],
)
def test_a_failed_login_is_explained_and_not_repeated(tmp_path, use_ssh, code, said, advice):
    use_ssh(refusals=[(code, said)])
    with pytest.raises(EngineError) as refusal:
        Engine()
    assert all(part in str(refusal.value) for part in ("ssh://box", said, advice))
    assert len(ssh_stand_in.calls(tmp_path)) == 1


def test_a_lost_ssh_connection_is_not_the_agents_failure(folder, tmp_path, use_ssh):
    pack = Pack(folder)

    async def player(dialogue):
        episode = dialogue.episode
        await episode.call("write_file", {"path": "calc.py", "content": FIXED})
        container = episode.workspace.container
        # It ends well, but what it says last is lost.
        slow = Command(["sh", "-c", "touch began; until [ -e cut ]; do sleep 0.1; done"])
        running = asyncio.create_task(container.engine_shell.run(slow))
        await episode.call("bash", {"command": "until [ -e began ]; do sleep 0.1; done"})
        cut_ssh(tmp_path)
        [failure] = await asyncio.gather(running, return_exceptions=True)
        failures.append(failure)
        await episode.call("bash", {"command": "true"})

    failures = []
    use_ssh()
    with docker_runtime(pack) as (runtime, _):
        entry = Entry(episode_id="e", task_id="repair", trial=1, seed=0)
        result = asyncio.run(EpisodeRunner(runtime, pack, entry).run(player)).result
    assert "ssh connection to the engine was lost" in str(failures[0])
    assert (result.status, result.passed, result.stop_reason) == ("error", None, "container_lost")


@pytest.mark.containment
def test_commands_and_captures_are_the_same_on_every_engine(folder):
    pack, big, zeros = Pack(folder), os.urandom(3 * 2**20), bytes(4 * 2**20)
    commands = {
        "cat >/dev/null; sleep 0.2; echo late": (b"x", 0, b"late\n"),
        "head -c 4M /dev/zero; cat": (big, 0, zeros + big),
        "head -c 4M /dev/zero; exit 3": (big, 3, zeros),
        "kill -9 $$": (b"x", 137, b""),
        "cat": (b"\x10", 0, b"\x10"),  # Ctrl-P, with which a terminal begins to detach.
    }

    async def play(runtime):
        async with open_episode(runtime, pack, "repair", 0) as episode:
            container = episode.workspace.container
            for line, (given, code, said) in commands.items():
                command = Command(["sh", "-c", line], stdin=given, seconds=120, head=2**23)
                ran = await container.engine_shell.run(command)
                assert (ran.exit_code, ran.stderr, ran.stdout == said) == (code, b"", True), line
            links = "ln -s calc.py file; ln -s /etc folder; ln -s absent nothing"
            await episode.call("bash", {"command": links})
            for name in ("file", "folder", "nothing"):
                files = await container.capture(f"/workspace/{name}", 2**20)
                assert {name: file.link for name, file in files.items()} == {name: True}

    with docker_runtime(pack) as (runtime, _):
        asyncio.run(play(runtime))


def test_under_remapped_users_the_workspace_is_given_to_the_hosts_id(folder, monkeypatch):
    asked = []

    def as_if_remapped(config):
        options = config["HostConfig"]["Mounts"][0]["VolumeOptions"]["DriverConfig"]["Options"]
        asked.append((options["o"], config["HostConfig"].get("UsernsMode")))
        options["o"] = options["o"].replace("uid=210001,gid=310001", "uid=10001,gid=10001")

    info = api().info() | {"DockerRootDir": "/var/lib/docker/200000.300000"}
    info["SecurityOptions"] = [*info["SecurityOptions"], "name=userns"]
    monkeypatch.setattr(docker.APIClient, "info", lambda _: info)
    with EngineProxy(rewrite=as_if_remapped) as proxy:
        monkeypatch.setenv("DOCKER_HOST", proxy.env["DOCKER_HOST"])
        assert outcome(runners_of(folder, {"fix": [FIX]})["fix"]) == ("final_answer", True)
    assert asked
    assert all("uid=210001,gid=310001" in options and not opt_out for options, opt_out in asked)


def test_a_rootless_engine_on_cgroup_v1_is_refused_whatever_it_claims():
    claims = {"MemoryLimit": True, "CpuCfsQuota": True, "PidsLimit": True}
    rootless = {**claims, "SecurityOptions": ["name=seccomp,profile=default", "name=rootless"]}
    require_limits({**rootless, "CgroupVersion": "2"})
    with pytest.raises(EngineError, match="rootless on cgroup v1"):
        require_limits({**rootless, "CgroupVersion": "1"})


def test_podman_is_asked_for_all_that_docker_is():
    sandbox = Sandbox(memory_mb=96, disk_mb=16, processes=24, oci_runtime="runsc")
    config = container_config(ContainerSpec("image", sandbox, shell=True), {"run": "r"})
    spec, volumes = podman_spec(config, "name")
    assert spec["resource_limits"]["memory"] == {"limit": 100663296, "swap": 100663296}
    assert spec["resource_limits"]["pids"] == {"limit": 24}
    assert (spec["oci_runtime"], spec["netns"]) == ("runsc", {"nsmode": "none"})
    assert (spec["read_only_filesystem"], spec["read_write_tmpfs"]) == (True, False)
    assert (spec["no_new_privileges"], spec["httpproxy"]) == (True, False)
    assert [volume["Dest"] for volume in spec["volumes"]] == ["/workspace", "/tmp"]
    for volume in volumes:
        assert volume["Options"]["o"].startswith("size=16m,nr_inodes=50000,")
        assert volume["Label"] == {"run": "r"}

    loose = ContainerSpec("image", Sandbox(profile="loose", shm_mb=8), shell=True)
    assert podman_spec(container_config(loose, {}), "name")[0]["shm_size"] == 8388608
    service = service_config("db", Service(image="db"), "db", {"Volumes": {"/data": {}}}, None, {})
    assert [volume["Dest"] for volume in podman_spec(service, "name")[0]["volumes"]] == ["/data"]
    config["HostConfig"]["BlkioWeight"] = 10
    with pytest.raises(EngineError, match="Podman cannot be given BlkioWeight"):
        podman_spec(config, "name")
