"""Builds packs' images with Docker, and writes the file that `load-images` reads."""

import contextlib
import secrets
from pathlib import Path

from orchestrator._errors import EngineError, InputError
from orchestrator._packs.format.sandbox import Sandbox
from orchestrator._packs.pack import Pack
from orchestrator._settings import SandboxSettings

from ..docker.engine import Engine
from ..image_names import image_key, image_only, why_broken
from ..images.exporting import write_images
from ..images.recipes import Recipes
from ..oci.image_file import add_index
from ..oci.image_store import Loaded
from .docker_host import DockerHost


def save(wanted: list[tuple[Pack, list[Sandbox]]], base: str | None, out: Path) -> list[str]:
    """Returns the images' tags. A file that is there stays as it is unless all goes well."""
    partial = out.with_name(f".{out.name}.{secrets.token_hex(4)}")
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("w+b") as file, contextlib.closing(Engine()) as engine:
            images: dict[str, Loaded] = {}
            for pack, sandboxes in wanted:
                images |= _built(engine, pack, sandboxes, base)
            tags = sorted({image.tag for image in images.values()})
            write_images(engine, tags, file)
            add_index(file, images)
        partial.replace(out)
    except OSError as error:
        raise InputError(
            f"{out}: cannot be written ({error.strerror}). Choose another --out."
        ) from None
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()
    return tags


def _built(
    engine: Engine, pack: Pack, sandboxes: list[Sandbox], named: str | None
) -> dict[str, Loaded]:
    host = DockerHost(engine, pack.name, SandboxSettings(), shared=True)
    plain = {image_key(sandbox): image_only(sandbox) for sandbox in sandboxes}
    base = host.base_image(pack, list(plain.values()), named)
    tags, recipes = host.images(pack, list(plain.values()), base), Recipes(pack)
    if why := next(filter(None, map(why_broken, tags.values())), None):
        raise EngineError(why)
    return {
        recipes.digest(sandbox): Loaded(tag=tags[key], base=base, versions=host.versions())
        for key, sandbox in plain.items()
    }
