"""The images that this machine has unpacked. They share their layers, and are never written to."""

import contextlib
import hashlib
import os
import secrets
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from orchestrator._files import cache

from .home import hex_pattern, home, private_folder

_IMAGES, _LOADED, _LAYERS = "images", "loaded", "layers"
_RECORDS = f"{hex_pattern(32)}.json"
_LAYER_DIGITS = 24

Record = TypeVar("Record", bound=BaseModel)


class Image(BaseModel):
    """What a container is started from."""

    layers: list[str]
    """Folders under `layers`, the lowest first."""
    config: dict[str, Any]


class Loaded(BaseModel):
    """An image that came in a file, which stands in for building it."""

    tag: str
    base: str | None
    """The name of the base that it was built on."""
    versions: dict[str, str]


def find(tag: str) -> Image | None:
    image = _read(_IMAGES, tag, Image)
    is_whole = image and all((home() / _LAYERS / layer).is_dir() for layer in image.layers)
    return image if is_whole else None


def keep(tag: str, image: Image) -> None:
    _write(_IMAGES, tag, image)


def find_loaded(recipe: str) -> Loaded | None:
    loaded = _read(_LOADED, recipe, Loaded)
    return loaded if loaded and find(loaded.tag) else None


def keep_loaded(recipe: str, loaded: Loaded) -> None:
    _write(_LOADED, recipe, loaded)


def has_loaded() -> bool:
    return any((home() / _LOADED).glob(_RECORDS))


def layer(digest: str, fill: Callable[[Path], object]) -> str:
    """Its folder's name. `fill` is called only if it is not there yet."""
    folder = private_folder(_LAYERS) / digest.removeprefix("sha256:")[:_LAYER_DIGITS]
    with cache.held(folder):
        if not folder.is_dir():
            cache.make_whole(folder, fill)
    return folder.name


def remove_all() -> int:
    """Returns the number of images. Another user's are not ours to see."""
    if not os.access(home() / _IMAGES, os.W_OK):
        return 0
    images = list((home() / _IMAGES).glob(_RECORDS))
    for record in [*(home() / _LOADED).glob(_RECORDS), *images]:
        record.unlink(missing_ok=True)
    for lock in (home() / _LAYERS).glob(f"{hex_pattern(_LAYER_DIGITS)}.lock"):
        _remove_layer(lock.with_suffix(""))
    return len(images)


def _remove_layer(folder: Path) -> None:
    """It loses its name first. If we were interrupted, half of it would pass for the whole."""
    with cache.held(folder):
        with contextlib.suppress(FileNotFoundError):
            folder.rename(f"{folder}.partial-{secrets.token_hex(4)}")
        for partial in folder.parent.glob(f"{folder.name}.partial-*"):
            shutil.rmtree(partial, ignore_errors=True)


def _read(kind: str, key: str, model: type[Record]) -> Record | None:
    try:
        return model.model_validate_json(_file(kind, key).read_bytes())
    except (FileNotFoundError, ValidationError):  # A power cut may have left it empty.
        return None


def _write(kind: str, key: str, record: BaseModel) -> None:
    with tempfile.NamedTemporaryFile("w", dir=private_folder(kind), delete=False) as file:
        file.write(record.model_dump_json())
    os.replace(file.name, _file(kind, key))


def _file(kind: str, key: str) -> Path:
    return home() / kind / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.json"
