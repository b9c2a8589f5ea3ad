"""A file of images for a machine with no Docker: what `docker save` writes, and what each is for."""

import io
import json
import tarfile
from pathlib import Path
from typing import IO, Literal

from pydantic import BaseModel

from orchestrator._errors import InputError

from . import image_archive, image_store
from .image_store import Loaded

_INDEX = "orchestrate.json"


class _Index(BaseModel):
    format_version: Literal[1]
    images: dict[str, Loaded]
    """By the digest of each one's recipe."""


def add_index(archive: IO[bytes], images: dict[str, Loaded]) -> None:
    text = json.dumps(_Index(format_version=1, images=images).model_dump(), indent=2).encode()
    archive.seek(0)
    with tarfile.open(fileobj=archive, mode="a") as members:
        member = tarfile.TarInfo(_INDEX)
        member.size = len(text)
        members.addfile(member, io.BytesIO(text))


def load(path: Path) -> list[str]:
    """Unpacks its images, which from then on need no engine. Returns their tags."""
    try:
        with path.open("rb") as file, image_archive.opened(file) as archive:
            images = archive.document(_INDEX, _Index).images
            tags = sorted({loaded.tag for loaded in images.values()})
            for tag in tags:
                archive.unpack(tag)
        for recipe, loaded in images.items():
            image_store.keep_loaded(recipe, loaded)
    except image_archive.BadArchive as problem:
        raise InputError(
            f"{path}: {problem} Copy it again, or write it anew with `orchestrate save-images` "
            "of this version."
        ) from None
    except OSError as error:
        raise InputError(f"{path}: cannot be loaded ({error}).") from None
    return tags
