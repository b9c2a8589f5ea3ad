"""An episode with services reaches nothing else, and leaves nothing behind."""

import asyncio
import contextlib
import ipaddress
import os
import signal

import docker
import pytest

from orchestrator._episode.episode import open_episode
from orchestrator._packs.pack import Pack
from orchestrator._sandbox.docker import cleanup
from orchestrator._sandbox.docker.networks import episode_networks
from tests.support.cli import read, start, wait_for
from tests.support.engine import api, containers_of, docker_runtime, leftovers
from tests.support.shell_packs import python, write_shell_pack
from tests.support.task_services import FILES, ask, store_task

pytestmark = pytest.mark.containment

LISTEN = """
import socket, time
server = socket.create_server(("", 0))
print(server.getsockname()[1], flush=True)
time.sleep(600)
"""
REACHED = "[to for to in {} if not (s := socket.socket(), s.settimeout(1), s.connect_ex(to), s.close())[2]]"
IPV6 = "os.path.exists(f := '/proc/net/if_inet6') and [n for n in open(f) if 'lo' not in n.split()] or []"


@contextlib.contextmanager
def listener_on_the_engines_host(image, run_id):
    """Yields its port."""
    config = {
        "Image": image,
        "Entrypoint": ["python3", "-c", LISTEN],
        "Labels": cleanup.labels(f"{run_id}-listener"),
        "HostConfig": {"NetworkMode": "host", "UsernsMode": "host"},
    }
    # Our own client for Podman has no way to ask for the host's network.
    made = docker.APIClient.create_container_from_config(api(), config)["Id"]
    try:
        api().start(made)
        yield int(wait_for(lambda: api().logs(made)))
    finally:
        api().remove_container(made, v=True, force=True)


def test_neither_agent_nor_service_reaches_the_host_or_another_episode(tmp_path):
    pack = Pack(write_shell_pack(tmp_path, [store_task()], FILES))

    def place_of(episode):
        service = api().inspect_container(episode.workspace.container.services.containers["store"])
        [(network, endpoint)] = service["NetworkSettings"]["Networks"].items()
        subnet = api().inspect_network(network)["IPAM"]["Config"][0]["Subnet"]
        return service, endpoint["IPAddress"], str(ipaddress.ip_network(subnet)[1])

    async def from_both(episode, expression):
        steps = [python(f"import os, socket\nprint({expression})"), ask("store", expression)]
        return [(await episode.call(**step)).result["output"].strip() for step in steps]

    async def play(runtime, run_id):
        async with (
            open_episode(runtime, pack, "repair", 0) as ours,
            open_episode(runtime, pack, "repair", 0) as other,
        ):
            service, address, gateway = place_of(ours)
            with listener_on_the_engines_host(service["Image"], run_id) as port:
                targets = [(gateway, port), (place_of(other)[1], 80), (address, 80)]
                probe = REACHED.format(targets)  # Its own service shows that this can succeed.
                assert await from_both(ours, probe) == [str([(address, 80)])] * 2
            assert await from_both(ours, IPV6) == ["[]"] * 2
            limits = service["HostConfig"]
            assert (limits["Privileged"], limits["Dns"]) == (False, ["127.0.0.1"])
            raw = "socket.socket(socket.AF_PACKET, socket.SOCK_RAW)"
            assert (await ours.call(**ask("store", raw))).result["output"] == "PermissionError"
            await ours.freeze()
            assert len(containers_of(run_id, status="paused")) == 2

    with docker_runtime(pack) as (runtime, run_id):
        asyncio.run(play(runtime, run_id))
        assert not leftovers(run_id)


@pytest.mark.parametrize("victim", ["group", pytest.param("main", marks=pytest.mark.slow)])
def test_a_kill_leaves_nothing_though_containers_are_paused(tmp_path, victim):
    # The agent's container is paused for as long as this runs.
    waits = {"name": "waits", "run": "sleep 100", "stdout": "never"}
    pack, run = (
        write_shell_pack(tmp_path / "pack", [store_task(checks=[waits])], FILES),
        tmp_path / "run",
    )
    process = start("eval", pack, "--agent", "reference", "--out", run, start_new_session=True)
    try:
        wait_for((run / "manifest.json").exists, 400)
        run_id = read(run, "manifest")["run_id"]
        wait_for(lambda: len(containers_of(run_id)) == 3 and containers_of(run_id, status="paused"))
        assert api().networks(filters={"label": f"orchestrate.run={run_id}"})
    finally:
        (os.killpg if victim == "group" else os.kill)(process.pid, signal.SIGKILL)
    wait_for(lambda: not leftovers(run_id))
    process.communicate()


@pytest.mark.slow
def test_more_networks_than_the_engines_own_pools_hold(tmp_path):
    pack = Pack(write_shell_pack(tmp_path, [store_task()], FILES))

    async def make(runtime, run_id):
        async with episode_networks(runtime.engine, cleanup.labels(run_id)) as networks:
            # So large that 128 fill the range, and some of those chosen at random must collide.
            made = await asyncio.gather(*(networks.add(400) for _ in range(48)))
            assert len({network.take_address() for network in made}) == 48
            assert len(leftovers(run_id)) == 48

    with docker_runtime(pack) as (runtime, run_id):
        asyncio.run(make(runtime, run_id))
        assert not leftovers(run_id)
