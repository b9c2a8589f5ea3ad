"""The image that a sandbox or a service names, before any layer of ours."""

from pathlib import Path

from orchestrator._packs.format.sandbox import Sandbox
from orchestrator._packs.format.services import Service

from ..docker.engine import Engine
from .base_image import base_image
from .dockerfiles import dockerfile_image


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
