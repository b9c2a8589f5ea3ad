"""How the builder of images and the launcher of containers agree on an image."""

import hashlib

from orchestrator._packs.format.sandbox import Sandbox


def image_key(sandbox: Sandbox) -> str:
    inputs = sandbox.model_dump_json(
        include={"image", "dockerfile", "packages", "python_packages", "profile"}
    )
    return hashlib.sha256(inputs.encode()).hexdigest()[:16]


def is_bare(image: str) -> bool:
    """Whether the image holds no world, so that its commands go through the engine."""
    return image.startswith("orchestrate-bare:")
