"""Writes a file so that a reader sees the old one or the new one, never half."""

import contextlib
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO


@contextlib.contextmanager
def replacing(file: Path) -> Iterator[BinaryIO]:
    """What is written takes the file's place only if the block ends well."""
    file.parent.mkdir(parents=True, exist_ok=True)
    # A name of its own, as two commands may write one file at once.
    draft = file.with_name(f".{file.name}.{secrets.token_hex(4)}.draft")
    try:
        with draft.open("xb") as out:
            yield out
        draft.replace(file)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def write_whole(file: Path, content: bytes) -> None:
    with replacing(file) as out:
        out.write(content)
