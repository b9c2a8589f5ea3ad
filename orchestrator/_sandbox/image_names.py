"""How the builder of images and the launcher of containers agree on an image."""

import hashlib
from typing import Any

from orchestrator._packs.format.sandbox import Sandbox

from .agent_package import AGENT_FOLDER

PRIVATE_PYTHON = f"{AGENT_FOLDER}/python"
"""A Python of our own, with its loader and libraries, which is on nobody's PATH."""
PRIVATE_WORLD_PYTHON = f"{PRIVATE_PYTHON}/bin/world"
PRIVATE_WORLD = "private-world"
"""The kind of image whose world runs on it."""


def image_key(sandbox: Sandbox) -> str:
    # Only a program's sandbox has the last of these.
    inputs = sandbox.model_dump_json(
        include={"image", "dockerfile", "packages", "python_packages", "profile", "agent_package"}
    )
    return hashlib.sha256(inputs.encode()).hexdigest()[:16]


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
    return (config.get("Labels") or {}).get("orchestrate.user") or config.get("User") or "0"
