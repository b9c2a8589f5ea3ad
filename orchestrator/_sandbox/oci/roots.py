"""A container's root file system: its image's layers, under a layer of its own."""

import contextlib
import json
import shutil
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import TypedDict

from . import linux
from .cleanup import remove_tree
from .home import HOME_VARIABLE, home

_NO_SET_ID = 2


class RootRequest(TypedDict):
    """What a root is made of."""

    layers: list[str]
    """Folders of the supervisor's working folder, the top one first."""
    files: dict[str, str]
    """Laid over the image, such as /etc/hosts."""
    writable: bool
    volumes: dict[str, str]
    """The options of each tmpfs that must be readable from outside, by its folder at the top."""


class Roots:
    """Mounts roots for one supervisor. What cannot be written needs no disk."""

    def __init__(self, on_disk: Path, in_memory: Path) -> None:
        self._on_disk, self._in_memory = on_disk, in_memory
        self._shared: dict[str, Path] = {}
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def mounted(self, name: str, request: RootRequest) -> Iterator[Path]:
        if not (request["writable"] or request["volumes"]):
            yield self._shared_root(name, request)
            return
        folder = (self._on_disk if request["writable"] else self._in_memory) / f"{name}-root"
        with contextlib.ExitStack() as stack:
            stack.callback(remove_tree if request["writable"] else shutil.rmtree, folder)
            root = _mount(folder, request)
            stack.callback(linux.unmount, str(root))
            for path, options in request["volumes"].items():
                linux.mount("tmpfs", f"{root}{path}", linux.NO_DEVICES | _NO_SET_ID, options)
            yield root

    def _shared_root(self, name: str, request: RootRequest) -> Path:
        """No container can write to it, so one serves all of a kind."""
        key = json.dumps(request)
        with self._lock:
            if key not in self._shared:
                self._shared[key] = _mount(self._in_memory / f"{name}-root", request)
            return self._shared[key]


def upper_of(root: Path) -> Path:
    """The folder that takes what is written in this root."""
    return root.with_name("upper")


def _mount(folder: Path, request: RootRequest) -> Path:
    work, root = folder / "work", folder / "root"
    upper = upper_of(root)
    # A folder made here hides any link of that name in the image, which a mount would follow.
    tops = ["etc", "dev", "proc", "sys", *(path.lstrip("/") for path in request["volumes"])]
    for made in (work, root, *(upper / top for top in tops)):
        made.mkdir(parents=True)
    for path, text in request["files"].items():
        (upper / path.lstrip("/")).write_text(text)
    (upper / "etc/mtab").symlink_to("/proc/mounts")
    # Unless it is volatile, each unmount would flush the whole disk.
    layers = ":".join(request["layers"])
    options = f"lowerdir={layers},upperdir={upper},workdir={work},index=off,volatile"
    try:
        linux.mount("overlay", str(root), linux.NO_DEVICES, options)
    except OSError as error:
        raise OSError(
            f"An image could not be mounted in {home()} ({error.strerror}). Set {HOME_VARIABLE} to "
            "a folder on a local disk, with no comma or colon in its path."
        ) from None
    return root
