"""How the builder of images and the launcher of containers agree on an image."""

import hashlib
import re
from collections.abc import Mapping
from typing import Any

from orchestrator._errors import EngineError
from orchestrator._packs.format.sandbox import Sandbox
from orchestrator._packs.format.services import Service

from .agent_package import AGENT_FOLDER

BASE_VARIABLE = "ORCHESTRATE_BASE_IMAGE"
PULLED = "python:3.12-slim-bookworm"
BOOTSTRAPPED = "orchestrate-base:1"
"""The usual base, and the one that is made where there is no registry."""

PRIVATE_PYTHON = f"{AGENT_FOLDER}/python"
"""A Python of our own, with its loader and libraries, which is on nobody's PATH."""
PRIVATE_WORLD_PYTHON = f"{PRIVATE_PYTHON}/bin/world"
PRIVATE_WORLD = "private-world"
"""The kind of image whose world runs on it."""

USER_LABEL = "orchestrate.user"

_SOURCE = {"image", "dockerfile", "build"}
_LAYERS = {"packages", "python_packages", "profile"}
_BROKEN = re.compile(r"broken \((\d)\): ")  # No tag has a space.


class BrokenImage(EngineError):
    """One image could not be built, pulled or used, though the engine is well."""


def image_key(sandbox: Sandbox) -> str:
    # Only a program's sandbox has the last of these, and `build` is left out until it is used.
    return _key(sandbox.model_dump_json(include={*_SOURCE, *_LAYERS, "agent_package"}))


def image_only(sandbox: Sandbox) -> Sandbox:
    """For an engine that is to build its image, and need not be able to run it."""
    return sandbox.model_copy(update={"oci_runtime": None, "services": {}})


def service_key(service: Service) -> str:
    return _key(service.model_dump_json(include=_SOURCE))


def image_keys(sandbox: Sandbox) -> list[str]:
    """Of every image that an episode in it needs."""
    return [image_key(sandbox), *map(service_key, sandbox.services.values())]


def _key(inputs: str) -> str:
    return hashlib.sha256(inputs.encode()).hexdigest()[:16]


def broken(why: str, exit_code: int) -> str:
    """What stands in the place of a tag for an image that could not be had."""
    return f"broken ({exit_code}): {why}"


def why_broken(image: str) -> str | None:
    return image[found.end() :] if (found := _BROKEN.match(image)) else None


def exit_code_of(image: str) -> int:
    """That of a command which this image keeps from doing anything."""
    return int(found[1]) if (found := _BROKEN.match(image)) else 0


def image_of(images: Mapping[str, str], key: str) -> str:
    if why := why_broken(images[key]):
        raise BrokenImage(why)
    return images[key]


def is_bare(image: str) -> bool:
    """Whether the image holds no world, so that its commands go through the engine."""
    return image.startswith("orchestrate-bare:")


def world_python(image: str) -> str:
    """The command that the image's world runs on."""
    if image.startswith(f"orchestrate-{PRIVATE_WORLD}:"):
        return PRIVATE_WORLD_PYTHON
    return "python3"


def image_user(config: dict[str, Any]) -> str:
    """Where our layers had to become root, a label keeps the user that the image had."""
    return (config.get("Labels") or {}).get(USER_LABEL) or config.get("User") or "0"
