"""The real engine. Where there is none, these raise: tests fail, they do not skip."""

import contextlib
import functools
import secrets

import docker

from orchestrator._sandbox.docker import cleanup
from orchestrator._sandbox.docker.containers import DockerRuntime
from orchestrator._sandbox.docker.engine import Engine
from orchestrator._sandbox.images import pack_images


@functools.cache
def api():
    return docker.from_env(timeout=120).api


def containers_of(run_id, **filters):
    return api().containers(all=True, filters={"label": f"orchestrate.run={run_id}", **filters})


def leftovers(run_id):
    volumes = api().volumes(filters={"label": f"orchestrate.run={run_id}"})["Volumes"] or []
    return [*containers_of(run_id), *volumes]


@contextlib.contextmanager
def docker_runtime(pack, **options):
    """(runtime, run id)"""
    run_id = f"test-{secrets.token_hex(4)}"
    with contextlib.closing(Engine()) as engine:
        tags = pack_images.pack_images(
            engine, pack, [s for t in pack.tasks(0).values() for s in pack.sandboxes(t)]
        )
        runtime = DockerRuntime(tags, run_id, shell=bool(pack.file.shell), **options)
        try:
            yield runtime, run_id
        finally:
            runtime.close()
            cleanup.sweep(engine, run_id)
