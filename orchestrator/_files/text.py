"""Text, whatever its byte-order mark and line ends."""

import codecs
import contextlib
import hashlib
import json
import os
from pathlib import Path

from orchestrator._errors import InputError

MAX_FILE_BYTES = 64 * 2**20


def read_text(path: Path, most_bytes: int = MAX_FILE_BYTES) -> str:
    return as_text(str(path), read_bytes(path, most_bytes))


def read_bytes(path: Path, most_bytes: int = MAX_FILE_BYTES) -> bytes:
    try:
        with path.open("rb") as file:
            # Asking for the most would set that much memory aside.
            size = max(os.fstat(file.fileno()).st_size, MAX_FILE_BYTES)
            data = file.read(min(size, most_bytes) + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from None
    if len(data) > most_bytes:
        raise InputError(f"{path}: is larger than {most_bytes >> 20} MiB. Split it.")
    return data


def as_text(name: str, data: bytes) -> str:
    try:
        return _decoded(data)
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(error.encoding, "replace")
        line = before.count("\n") + 1
        fix = "Save the file as UTF-8."
        if name.lower().endswith((".csv", ".tsv")):
            fix += ' In Excel, that is the type "CSV UTF-8".'
        raise InputError(f"{name}, line {line}: is not UTF-8. {fix}") from None


def text_digest(data: bytes) -> bytes:
    """The same however a text was saved. Of anything else, the SHA-256 of its bytes."""
    # An array of small numbers would pass for UTF-32 without a mark, and so is not taken for text.
    if json.detect_encoding(data) not in ("utf-32-le", "utf-32-be"):
        with contextlib.suppress(UnicodeDecodeError):
            text = _decoded(data)
            if "\0" not in text:
                data = text.rstrip("\n").encode() + b"\n"
    return hashlib.sha256(data).digest()


def append_line(path: Path, line: str) -> None:
    """In the file's own encoding, and on a new line even if an editor dropped the last line end."""
    with path.open("a+b") as file:
        file.seek(0)
        encoding = _encoding_to_append(file.read(4))
        line_end = "\n".encode(encoding)
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - len(line_end), 0))
        if file.read() not in (b"", line_end):
            line = "\n" + line
        file.write(line.encode(encoding) + line_end)


def is_utf8(data: bytes) -> bool:
    """As against UTF-16 or UTF-32, going by the first four bytes."""
    return json.detect_encoding(data) in ("utf-8", "utf-8-sig")


def as_utf8(data: bytes) -> bytes:
    """For a script, which a shell reads as bytes: with no mark, and a legacy encoding left alone."""
    if is_utf8(data):
        return data.removeprefix(codecs.BOM_UTF8)
    return data.decode(json.detect_encoding(data), "replace").encode()


def _encoding_to_append(start: bytes) -> str:
    """The codecs that read a mark would write another, and in this machine's byte order."""
    encoding = json.detect_encoding(start).removesuffix("-sig")
    if encoding not in ("utf-16", "utf-32"):
        return encoding
    byte_order = "le" if start.startswith(codecs.BOM_LE) else "be"
    return f"{encoding}-{byte_order}"


def _decoded(data: bytes) -> str:
    # This tells UTF-8, UTF-16 and UTF-32 apart in any text, and never guesses a legacy encoding.
    text = data.decode(json.detect_encoding(data))
    # A file converted twice has two marks, or two returns at each line end.
    text = text.lstrip("\ufeff")
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
