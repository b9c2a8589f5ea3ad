"""Reads what `docker save` writes, and unpacks its images."""

import contextlib
import functools
import platform
import tarfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Annotated, Any, TypeVar

import structlog
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from . import image_store
from .image_store import Image
from .layers import BadLayer, unpack_layer

_LARGEST_JSON = 2**25
_MOST_LAYERS = 128
_ARCHITECTURES = {"x86_64": ("amd64", "386"), "aarch64": ("arm64", "arm")}

T = TypeVar("T")

log = structlog.get_logger()


class BadArchive(Exception):
    """What is wrong with an archive, as a sentence about "it"."""


class _Entry(BaseModel):
    """An image in the archive's manifest."""

    config: str = Field(alias="Config")
    tags: list[str] | None = Field(None, alias="RepoTags")
    layers: list[str] = Field(alias="Layers")


class _Layers(BaseModel):
    diff_ids: list[Annotated[str, Field(pattern=r"^sha256:[0-9a-f]{64}$")]] = Field(
        min_length=1, max_length=_MOST_LAYERS
    )


class _Settings(BaseModel):
    """Those of an image that decide how its commands run."""

    Env: list[str] | None = None
    User: str | None = None
    WorkingDir: str | None = None
    Labels: dict[str, str] | None = None


class _Description(BaseModel):
    architecture: str
    config: _Settings = _Settings()
    rootfs: _Layers


class ImageArchive:
    """An open archive. Its methods raise `BadArchive`."""

    def __init__(self, archive: tarfile.TarFile) -> None:
        self._archive = archive

    def document(self, name: str, shape: type[T]) -> T:
        try:
            return TypeAdapter(shape).validate_json(self._member(name).read(_LARGEST_JSON))
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"])) or "the top"
            raise BadArchive(f"its {name} is wrong at {place}: {first['msg']}.") from None

    def unpack(self, tag: str) -> None:
        """Puts the image in this machine's store."""
        entry = self._entry(tag)
        described = self.document(entry.config, _Description)
        if described.architecture not in _ARCHITECTURES.get(platform.machine(), ()):
            raise BadArchive(
                f"its image {tag} is for {described.architecture}, and this machine is "
                f"{platform.machine()}."
            )
        if len(entry.layers) != len(described.rootfs.diff_ids):
            raise BadArchive(f"it does not list every layer of {tag}.")
        log.info("Unpacking an image, once", tag=tag)
        layers = [
            image_store.layer(digest, functools.partial(self._unpack_layer, name, digest))
            for name, digest in zip(entry.layers, described.rootfs.diff_ids, strict=True)
        ]
        image_store.keep(tag, Image(layers=layers, config=described.config.model_dump()))

    @functools.cached_property
    def _entries(self) -> list[_Entry]:
        return self.document("manifest.json", list[_Entry])

    def _entry(self, tag: str) -> _Entry:
        for entry in self._entries:
            # Podman puts a registry's name in front.
            if any(name.rpartition("/")[2] == tag for name in entry.tags or []):
                return entry
        raise BadArchive(f"it lacks the image {tag}.")

    def _unpack_layer(self, name: str, digest: str, folder: Path) -> None:
        try:
            unpack_layer(self._member(name), digest, folder)
        except BadLayer as problem:
            raise BadArchive(f"its layer {name} {problem}.") from None

    def _member(self, name: str) -> IO[bytes]:
        with contextlib.suppress(KeyError, RecursionError):
            if stream := self._archive.extractfile(name):
                return stream
        raise BadArchive(f"it lacks {name}.")


@contextlib.contextmanager
def opened(file: IO[bytes]) -> Iterator[ImageArchive]:
    damage: Any = (tarfile.TarError, EOFError, zlib.error, ValueError, OverflowError)
    try:
        with tarfile.open(fileobj=file, encoding="utf-8") as archive:
            yield ImageArchive(archive)
    except damage as error:
        said = str(error).partition("\n")[0].rstrip(":")
        raise BadArchive(f"it is cut short, or is no tar archive ({said}).") from None
