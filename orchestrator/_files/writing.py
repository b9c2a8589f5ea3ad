"""Writes a file so that a reader sees the old one or the new one, never half."""

import contextlib
import os
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO


@contextlib.contextmanager
def replacing(file: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """What is written takes the file's place only if the block ends well."""
    file.parent.mkdir(parents=True, exist_ok=True)
    # A name of its own, as two commands may write one file at once.
    draft = file.with_name(f".{file.name}.{secrets.token_hex(4)}.draft")
    try:
        with open(draft, "xb", opener=lambda path, flags: os.open(path, flags, mode)) as out:
            yield out
        draft.replace(file)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def write_whole(file: Path, content: bytes, mode: int = 0o666) -> None:
    with replacing(file, mode) as out:
        out.write(content)


def remove_drafts(folder: Path) -> None:
    """Those that a killed command left. Only for a folder that no other command is writing."""
    for draft in folder.glob(".*.draft"):
        if draft.is_file():
            draft.unlink()
