"""Writes a new pack folder whole, or not at all."""

import contextlib
import json
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from orchestrator._errors import InputError
from orchestrator._packs.folder import PACK_FILE, files_of
from orchestrator._packs.format.pack_file import FORMAT_VERSION


class Draft:
    """The hidden folder in which a new pack's files are written."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def write(self, name: str, text: str) -> None:
        self._place(name).write_text(text.rstrip("\n") + "\n", encoding="utf-8")

    def copy(self, source: Path, name: str) -> None:
        """A file, or a folder without its hidden files and caches."""
        for file in files_of(source):
            shutil.copyfile(file, self._place(Path(name, file.relative_to(source))))

    def write_pack_file(self, **fields: Any) -> None:
        # Values as JSON, so that an id such as 007 or no stays text.
        lines = [
            f"{key}: {json.dumps(value, ensure_ascii=False)}"
            for key, value in {"format_version": FORMAT_VERSION, **fields}.items()
        ]
        self.write(PACK_FILE, "\n".join(lines))

    def _place(self, name: str | Path) -> Path:
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path


@contextlib.contextmanager
def new_pack(out: Path, given_as: str = "--out") -> Iterator[Draft]:
    """A hidden draft, which becomes `out` if the block succeeds. Nothing is ever overwritten."""
    try:
        if out.exists() and (not out.is_dir() or any(out.iterdir())):
            raise InputError(f"{out}: is not empty. Choose a new or empty folder for {given_as}.")
        made = [folder for folder in (out, *out.parents) if not folder.exists()]
        out.mkdir(parents=True, exist_ok=True)
        root = Path(tempfile.mkdtemp(prefix=".draft-", dir=out))
    except OSError as error:
        raise InputError(
            f"{out}: cannot be written ({error.strerror}). Choose another {given_as}."
        ) from None
    try:
        yield Draft(root)
        # The pack file comes last: without it, the folder is not taken for a pack.
        for entry in sorted(root.iterdir(), key=lambda entry: entry.name == PACK_FILE):
            entry.rename(out / entry.name)
    except InputError as error:
        raise InputError(str(error).replace(str(root), str(out))) from None
    finally:
        shutil.rmtree(root, ignore_errors=True)
        for folder in made:
            with contextlib.suppress(OSError):
                folder.rmdir()
