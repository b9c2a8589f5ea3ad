"""The image that a sandbox or a service names, before any layer of ours."""

import contextlib
from pathlib import Path

from orchestrator._errors import InputError
from orchestrator._files import read_text
from orchestrator._packs.format.sandbox import Sandbox, image_sources
from orchestrator._packs.format.services import Service

from ..docker.engine import Engine
from .base_image import base_image
from .dockerfiles import BASE_ARGUMENT, dockerfile_image


def source_image(
    engine: Engine, root: Path, source: Sandbox | Service, named_base: str | None = None
) -> str:
    """Built, pulled or found. The Dockerfile and its context are each relative to `root`."""
    if not source.dockerfile:
        return base_image(engine, source.image or named_base)
    build = source.build
    context = root / build.context if build.context else None
    return dockerfile_image(
        engine, root / source.dockerfile, context, build.args, named_base, build.target
    )


def uses_base(root: Path, sandbox: Sandbox) -> bool:
    """Whether its image, or a service's, starts from the run's base."""
    for source in image_sources(sandbox):
        with contextlib.suppress(InputError):  # Its build will say so.
            if source.dockerfile and BASE_ARGUMENT in read_text(root / source.dockerfile):
                return True
    return not (sandbox.image or sandbox.dockerfile)
