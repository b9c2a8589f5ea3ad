"""From a recipe to images that the engine has."""

import contextlib
import os
from dataclasses import dataclass
from pathlib import Path

import structlog

from orchestrator import _logs
from orchestrator._compose import MainProcess
from orchestrator._errors import InputError
from orchestrator._sandbox.backends.oci_host import OciHost
from orchestrator._sandbox.confinement import hardening
from orchestrator._sandbox.confinement.hardening import ContainerSpec
from orchestrator._sandbox.docker import cleanup
from orchestrator._sandbox.docker.engine import Engine, engine_errors
from orchestrator._sandbox.images import pack_images
from orchestrator._sandbox.images.base_image import local_base
from orchestrator._sandbox.images.exporting import unpack_images
from orchestrator._sandbox.images.sources import source_image
from orchestrator._settings import SandboxSettings

from .recipe import Recipe

_RUNTIME_VARIABLE = "ORCHESTRATE_SANDBOX_RUNTIME"


@dataclass(frozen=True)
class Prepared:
    """All that is needed to start a sample's containers."""

    name: str
    spec: ContainerSpec
    process: MainProcess


def uses_oci() -> bool:
    """A variable chooses, since a Dockerfile or a compose file has no place to say."""
    name = os.environ.get(_RUNTIME_VARIABLE) or "docker"
    if name not in ("docker", "oci"):
        raise InputError(f"{_RUNTIME_VARIABLE} is '{name}'. Set it to docker or oci.")
    return name == "oci"


def prepare(recipe: Recipe) -> Prepared:
    if not structlog.is_configured():
        _logs.configure()  # Unconfigured, it would write to stdout.
    sandbox = recipe.sandbox
    with contextlib.closing(Engine()) as engine:
        if uses_oci():
            with contextlib.closing(OciHost("", SandboxSettings(), shared=True)) as host:
                host.require_enforceable([sandbox])
                host.remove_orphans()
        else:
            hardening.require_limits(engine.info)
            hardening.require_runtime(engine.info, sandbox)
        cleanup.remove_orphans(engine)
        for name in recipe.local_images:
            if not local_base(engine, name):
                raise InputError(
                    f"The image {name} is marked x-local or `pull_policy: never`, but the engine "
                    "does not have it. Build or load it, or drop the mark."
                )
        base = source_image(engine, Path(), sandbox)
        with engine_errors("inspect an image"):
            config = engine.api.inspect_image(base)["Config"]
        image = pack_images.sandbox_image(engine, base, sandbox, None)
        if uses_oci():
            unpack_images(engine, {image})
        services = {
            name: source_image(engine, Path(), service)
            for name, service in sandbox.services.items()
        }
    spec = ContainerSpec(image, sandbox, shell=True, var_tmp=True, service_images=services)
    process = recipe.process.in_image(config) if recipe.process else MainProcess()
    return Prepared(recipe.name, spec, process)
