"""The real engine. Where there is none, these raise: tests fail, they do not skip."""

import contextlib
import dataclasses
import functools
import secrets

from orchestrator._sandbox.docker import cleanup
from orchestrator._sandbox.docker.clients import PodmanClient
from orchestrator._sandbox.docker.containers import DockerRuntime
from orchestrator._sandbox.docker.engine import Engine
from orchestrator._sandbox.images import pack_images
from orchestrator._settings import SandboxSettings
from tests.support.cli import OCI_RUNTIME
from tests.support.oci import oci_runtime


@functools.cache
def api():
    return Engine().api


def is_podman():
    return isinstance(api(), PodmanClient)


def engine_summary():
    info = api().info()
    name = "Podman" if is_podman() else "Docker"
    return (
        f"{name} {info['ServerVersion']}, storage {info['Driver']}, "
        f"cgroup v{info.get('CgroupVersion')}, runtime {OCI_RUNTIME or info['DefaultRuntime']}"
    )


def runtime_of(container):
    return api().inspect_container(container)["HostConfig"]["Runtime"]


def containers_of(run_id, **filters):
    return api().containers(all=True, filters={"label": f"orchestrate.run={run_id}", **filters})


def leftovers(run_id):
    volumes = api().volumes(filters={"label": f"orchestrate.run={run_id}"})["Volumes"] or []
    networks = api().networks(filters={"label": f"orchestrate.run={run_id}"})
    return [*containers_of(run_id), *volumes, *networks]


@contextlib.contextmanager
def docker_runtime(pack, settings=None, **options):
    """(runtime, run id)"""
    settings = settings or SandboxSettings()
    if settings.runtime == "oci":
        with oci_runtime(pack, settings, **options) as opened:
            yield opened
        return
    settings = dataclasses.replace(settings, oci_runtime=settings.oci_runtime or OCI_RUNTIME)
    run_id = f"test-{secrets.token_hex(4)}"
    with contextlib.closing(Engine()) as engine:
        tags = pack_images.pack_images(
            engine, pack, [s for t in pack.tasks(0).values() for s in pack.sandboxes(t)]
        )
        runtime = DockerRuntime(
            tags, run_id, shell=bool(pack.file.shell), settings=settings, **options
        )
        try:
            yield runtime, run_id
        finally:
            runtime.close()
            cleanup.sweep(engine, run_id)
