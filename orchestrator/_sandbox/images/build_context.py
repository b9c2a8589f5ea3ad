"""The files that a Dockerfile's build may copy, as `docker build` would send them."""

import contextlib
import hashlib
import io
import os
import stat
import tarfile
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO

from orchestrator._errors import InputError
from orchestrator._packs.folder import MAX_PACK_BYTES

from .ignore_rules import IgnoreRules

_KINDS = (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK, stat.S_IFIFO)


class BuildContext:
    """A folder less what it ignores, with its links, modes, times and empty folders."""

    def __init__(self, folder: Path, dockerfile: Path) -> None:
        self.folder = folder
        own_rules = Path(f"{dockerfile}.dockerignore")
        self.has_own_rules = own_rules.is_file()
        self.rules = IgnoreRules(own_rules if self.has_own_rules else folder / ".dockerignore")
        with self._reading():
            self.entries = dict(self._walk(""))
            kept = [one for one in self.entries.values() if not stat.S_ISLNK(one.st_mode)]
            # Then the modes are a strict umask's, and would hide the files from the agent.
            self._is_private = not any(
                one.st_mode & stat.S_IROTH for one in (dockerfile.stat(), *kept)
            )
        if sum(entry.st_size for entry in self.entries.values()) > MAX_PACK_BYTES:
            raise InputError(
                f"{folder}: the build context of {dockerfile.name} holds over 1 GiB. "
                "List what it does not need in .dockerignore."
            )

    def name_of(self, file: Path) -> str | None:
        """None if the file is outside, ignored or a link."""
        name = os.path.relpath(file, self.folder)
        return name if name in self.entries and not file.is_symlink() else None

    def digest(self) -> bytes:
        """Times do not count, as they do not in Docker's cache."""
        digest = hashlib.sha256()
        with self._reading():
            for name, entry in self.entries.items():
                digest.update(b"%s\0%o\0" % (os.fsencode(name), self._mode(entry)))
                if stat.S_ISLNK(entry.st_mode):
                    digest.update(os.fsencode(os.readlink(self.folder / name)) + b"\0")
                elif stat.S_ISREG(entry.st_mode):
                    with (self.folder / name).open("rb") as file:
                        digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.digest()

    @contextlib.contextmanager
    def archive(self, written_over: Mapping[str, str]) -> Iterator[IO[bytes]]:
        with tempfile.TemporaryFile() as output:
            with self._reading(), tarfile.open(fileobj=output, mode="w") as tar:
                for name in {**self.entries, **written_over}:
                    self._add(tar, name, written_over.get(name))
            output.seek(0)
            yield output

    def _add(self, tar: tarfile.TarFile, name: str, text: str | None) -> None:
        member = tarfile.TarInfo(name)
        if entry := self.entries.get(name):
            member.mode, member.mtime = stat.S_IMODE(self._mode(entry)), int(entry.st_mtime)
        if text is not None or not entry:
            data = (text or "").encode()
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
        elif stat.S_ISREG(entry.st_mode):
            member.size = entry.st_size
            with (self.folder / name).open("rb") as file:
                tar.addfile(member, file)
        elif stat.S_ISLNK(entry.st_mode):
            member.type, member.linkname = tarfile.SYMTYPE, os.readlink(self.folder / name)
            tar.addfile(member)
        else:
            member.type = tarfile.DIRTYPE if stat.S_ISDIR(entry.st_mode) else tarfile.FIFOTYPE
            tar.addfile(member)

    def _mode(self, entry: os.stat_result) -> int:
        if not self._is_private:
            return entry.st_mode
        return entry.st_mode | (0o055 if entry.st_mode & stat.S_IXUSR else 0o044)

    def _walk(self, prefix: str) -> Iterator[tuple[str, os.stat_result]]:
        for name in sorted(prefix + one for one in os.listdir(self.folder / prefix)):
            entry, is_kept = os.lstat(self.folder / name), not self.rules.ignores(name)
            inside = []
            if stat.S_ISDIR(entry.st_mode) and (is_kept or self.rules.has_exceptions):
                # What is ignored need not be readable.
                with contextlib.suppress(*[] if is_kept else [PermissionError]):
                    inside = list(self._walk(name + "/"))
            if (is_kept or inside) and stat.S_IFMT(entry.st_mode) in _KINDS:
                yield name, entry
                yield from inside

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(
                f"{error.filename or self.folder}: cannot be read for a build ({error.strerror}). "
                "Check the path, or list it in .dockerignore."
            ) from None
