"""Reads a hostile tar stream in linear time and bounded memory.

`tarfile` parses only the headers. In some versions of Python its own reader takes quadratic time over a
link's target, and it takes an archive that is cut short for a whole one.
"""

import re
import tarfile
from collections.abc import Iterable, Iterator

_LONGEST_EXTENSION = 2**20
_UNREADABLE_HEADER = "an extended header cannot be read"
_EMPTY_BLOCK = bytes(tarfile.BLOCKSIZE)
_PAX_RECORD = re.compile(rb"([0-9]{1,9}) ([^=]++)=")
_GNU_LONG = {tarfile.GNUTYPE_LONGNAME: b"path", tarfile.GNUTYPE_LONGLINK: b"linkpath"}
_WITHOUT_CONTENT = set(tarfile.SUPPORTED_TYPES) - {*tarfile.REGULAR_TYPES, *_GNU_LONG}


class ArchiveTooLarge(Exception):
    """An archive holds more bytes or entries than may be read."""


class DamagedArchive(Exception):
    """A stream is not a whole tar archive of the kind that an engine writes."""


class _Stream:
    """Hands out the blocks of a chunked stream, up to a limit on its size."""

    def __init__(self, chunks: Iterable[bytes], most_bytes: int) -> None:
        self._chunks, self._room = iter(chunks), most_bytes
        self._unread = bytearray()

    def take(self, size: int) -> bytes:
        """This many bytes. The rest of their last block is skipped."""
        padded = size + -size % tarfile.BLOCKSIZE
        if padded > self._room:
            raise ArchiveTooLarge
        self._room -= padded
        while len(self._unread) < padded:
            if (chunk := next(self._chunks, None)) is None:
                raise DamagedArchive("it is cut short")
            self._unread += chunk
        taken = bytes(memoryview(self._unread)[:size])
        del self._unread[:padded]
        return taken

    def finish(self) -> None:
        """A connection can be used again only once its reply has been read."""
        for chunk in self._chunks:
            self._room -= len(chunk)
            if self._room < 0:
                raise ArchiveTooLarge


def entries(chunks: Iterable[bytes], most_bytes: int) -> Iterator[tuple[tarfile.TarInfo, bytes]]:
    """Each with its content."""
    stream = _Stream(chunks, most_bytes)
    extended: dict[bytes, bytes] = {}
    while (block := stream.take(tarfile.BLOCKSIZE)) != _EMPTY_BLOCK:
        try:
            entry = tarfile.TarInfo.frombuf(block, "utf-8", "surrogateescape")
        except (tarfile.HeaderError, ValueError) as error:
            raise DamagedArchive(str(error)) from None
        if entry.size < 0 or entry.type in (tarfile.GNUTYPE_SPARSE, tarfile.XGLTYPE):
            raise DamagedArchive("it has a kind of header that no engine writes")
        content = stream.take(0 if entry.type in _WITHOUT_CONTENT else entry.size)
        if entry.type == tarfile.XHDTYPE:
            extended.update(_pax_records(content))
        elif entry.type in _GNU_LONG:
            extended[_GNU_LONG[entry.type]] = content.partition(b"\0")[0]
        else:
            for key, field in ((b"path", "name"), (b"linkpath", "linkname")):
                if key in extended:
                    setattr(entry, field, extended[key].decode(errors="surrogateescape"))
            extended = {}
            yield entry, content
    if extended or stream.take(tarfile.BLOCKSIZE) != _EMPTY_BLOCK:
        raise DamagedArchive("it goes on after its end")
    stream.finish()


def _pax_records(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    if len(data) > _LONGEST_EXTENSION:
        raise ArchiveTooLarge
    start = 0
    while start < len(data):
        record = _PAX_RECORD.match(data, start)
        if not record:
            raise DamagedArchive(_UNREADABLE_HEADER)
        end = start + int(record[1])
        if end <= record.end() or data[end - 1 : end] != b"\n":
            raise DamagedArchive(_UNREADABLE_HEADER)
        if record[2] == b"size":  # Only a file of 8 GiB or more needs this.
            raise ArchiveTooLarge
        if record[2] in _GNU_LONG.values():
            yield record[2], data[record.end() : end - 1]
        start = end
