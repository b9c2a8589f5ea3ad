"""Where a HAR and its bodies are kept: Playwright puts them in one folder, or in one zip file."""

import contextlib
import io
import os
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Protocol

from orchestrator._errors import InputError
from orchestrator._files import Document, read_document
from orchestrator._files.document import parse_document
from orchestrator._files.text import MAX_FILE_BYTES, as_text, read_bytes


class UnusableBody(Exception):
    """Why the file that an entry names cannot be its body."""


class MissingBody(UnusableBody):
    """The file was not copied with its HAR. Packs that lack one must still load."""


class HarSource(Protocol):
    """A HAR, and the files that its entries name."""

    document: Document

    def body(self, name: str) -> bytes: ...

    def file(self, name: str) -> Path | None:
        """None unless the body is in a file of its own."""

    def stand_in(self, har: bytes) -> bytes:
        """A file of this kind that holds only the given HAR."""


@contextlib.contextmanager
def open_har(path: Path) -> Iterator[HarSource]:
    if path.suffix.lower() != ".zip":
        yield _Folder(path)
        return
    with _reading_zip(path):
        archive = zipfile.ZipFile(io.BytesIO(read_bytes(path)))
    with archive:
        yield _Zip(path, archive)


class _Folder:
    """A HAR file, with any bodies beside it."""

    def __init__(self, path: Path) -> None:
        self.document = read_document(path, ".json")
        self._folder = path.parent

    def body(self, name: str) -> bytes:
        if not (file := self.file(name)):
            raise MissingBody(f"is not a file in {self._folder}. Copy it there with the HAR.")
        return read_bytes(file)

    def file(self, name: str) -> Path | None:
        relative = _inside(name)
        file = self._folder / relative
        if not os.path.isfile(file):
            return None
        if file.resolve() != self._folder.resolve() / relative:
            raise UnusableBody("is reached by a link. Put the file itself beside the HAR.")
        return file

    def stand_in(self, har: bytes) -> bytes:
        return har


class _Zip:
    """An archive of one HAR and its bodies. Nothing is unpacked to disk."""

    def __init__(self, path: Path, archive: zipfile.ZipFile) -> None:
        self._path, self._archive = path, archive
        self._members = {_as_path(member.filename): member for member in archive.infolist()}
        # macOS adds a hidden twin of each file.
        hars = [n for n in self._members if n.suffix.lower() == ".har" and n.name[0] != "."]
        if len(hars) != 1:
            raise InputError(f"{path}: holds {len(hars)} .har files. It must hold exactly one.")
        self._folder = hars[0].parent
        name = f"{path}/{hars[0]}"
        self.document = parse_document(name, as_text(name, self._read(hars[0])), ".json")

    def body(self, name: str) -> bytes:
        member = self._folder / _inside(name)
        if member not in self._members or self._members[member].is_dir():
            raise UnusableBody("is not in the archive. Export it again.")
        return self._read(member)

    def file(self, name: str) -> Path | None:
        return None

    def stand_in(self, har: bytes) -> bytes:
        """Undated and not compressed, so that its digest is the same on every machine."""
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            archive.writestr(zipfile.ZipInfo("har.har"), har)
        return packed.getvalue()

    def _read(self, name: PurePosixPath) -> bytes:
        member = self._members[name]
        if member.file_size > MAX_FILE_BYTES:
            raise InputError(
                f"{self._path}/{name}: is larger than {MAX_FILE_BYTES >> 20} MiB. Split it."
            )
        # Python unpacks the other methods without a bound, whatever size is asked for.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError(f"{self._path}/{name}: is not compressed with deflate. Zip it again.")
        with _reading_zip(self._path), self._archive.open(member) as file:
            return file.read(member.file_size + 1)


@contextlib.contextmanager
def _reading_zip(path: Path) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OverflowError):
        raise InputError(
            f"{path}: is damaged, encrypted or not a zip file. Export it again."
        ) from None


def _as_path(name: str) -> PurePosixPath:
    return PurePosixPath(name.replace("\\", "/"))


def _inside(name: str) -> PurePosixPath:
    """A HAR may come from anyone, and what it names is handed to the agent."""
    path = _as_path(name)
    if path.is_absolute() or any(part.startswith(".") for part in path.parts):
        raise UnusableBody("is hidden or outside the HAR's folder. Put it beside the HAR.")
    return path
