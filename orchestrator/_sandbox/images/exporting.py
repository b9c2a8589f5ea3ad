"""Takes images out of an engine, for containers that run without it."""

import contextlib
import tempfile
from collections.abc import Iterable, Set
from typing import IO

from orchestrator._errors import EngineError
from orchestrator._files.locks import machine_lock

from ..docker.engine import Engine, engine_errors
from ..oci import image_archive, image_store
from ..oci.home import private_folder

_SAVE_SECONDS = 3600


def write_images(engine: Engine, tags: Iterable[str], file: IO[bytes]) -> None:
    """As `docker save` does. The client's own method takes only one."""
    api = engine.api
    with engine_errors("save images"), engine.waiting_up_to(_SAVE_SECONDS):
        reply = api._get(api._url("/images/get"), params={"names": list(tags)}, stream=True)
        with contextlib.closing(reply):
            api._raise_for_status(reply)
            file.writelines(reply.iter_content(2**20))
    file.seek(0)


def unpack_images(engine: Engine, tags: Set[str]) -> None:
    """Those that this machine's store lacks."""
    if not all(map(image_store.find, tags)):
        with machine_lock("unpack"):
            if lacking := [tag for tag in sorted(tags) if not image_store.find(tag)]:
                _unpack(engine, lacking)


def _unpack(engine: Engine, tags: list[str]) -> None:
    try:
        # Not in /tmp, which may be in memory.
        with tempfile.TemporaryFile(dir=private_folder("layers")) as file:
            write_images(engine, tags, file)
            with image_archive.opened(file) as archive:
                for tag in tags:
                    archive.unpack(tag)
    except image_archive.BadArchive as problem:
        raise EngineError(f"The engine's archive of images cannot be used: {problem}") from None
    except OSError as error:
        raise EngineError(f"An image could not be unpacked: {error}") from None
