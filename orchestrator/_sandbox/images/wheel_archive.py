"""Lays wheels out as an agent's folder, in a tar file. No file is ever whole in memory."""

import configparser
import io
import re
import tarfile
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import IO

from orchestrator._errors import InputError

from ..agent_package import AGENT_FOLDER
from ..image_names import PRIVATE_PYTHON

_SHEBANG = f"#!{PRIVATE_PYTHON}/bin/python3"
_DATA_FOLDERS = {
    "purelib": "lib",
    "platlib": "lib",
    "scripts": "bin",
    "data": "",
    "headers": "include",
}
_SCRIPT = """{shebang}
import sys
from {module} import {first}
if __name__ == "__main__":
    sys.exit({function}())
"""


def write_wheels(wheels: Sequence[Path], output: IO[bytes], *, python: bool) -> None:
    """`python`: there will be one, for the wheels' Python scripts."""
    folders = {PurePosixPath()}
    with tarfile.TarFile(fileobj=output, mode="w", copybufsize=2**20) as tar:
        for wheel in wheels:
            with zipfile.ZipFile(wheel) as archive:
                for path, size, runs, content in _files(wheel.name, archive, python):
                    name = PurePosixPath(AGENT_FOLDER, path).relative_to("/")
                    # Some engines make a missing folder for root alone.
                    for folder in sorted(set(name.parents) - folders):
                        folders.add(folder)
                        tar.addfile(_entry(folder, 0o755, tarfile.DIRTYPE, 0))
                    mode = 0o755 if runs else 0o644
                    tar.addfile(_entry(name, mode, tarfile.REGTYPE, size), content)
    output.seek(0)


def _entry(name: PurePosixPath, mode: int, kind: bytes, size: int) -> tarfile.TarInfo:
    entry = tarfile.TarInfo(str(name))
    entry.mode, entry.type, entry.size = mode, kind, size
    return entry


def _files(
    wheel: str, archive: zipfile.ZipFile, python: bool
) -> Iterator[tuple[str, int, bool, IO[bytes]]]:
    """Each one's path, its size, whether it is executable, and its content."""
    for member in archive.infolist():
        if member.is_dir():
            continue
        path = _place(wheel, member.filename)
        is_script = path.startswith("bin/")
        with archive.open(member) as content:
            if python and is_script and archive.open(member).read(8) == b"#!python":
                script = _SHEBANG.encode() + b"\n" + content.read().partition(b"\n")[2]
                yield path, len(script), True, io.BytesIO(script)
            else:
                runs = is_script or bool(member.external_attr >> 16 & 0o111)
                yield path, member.file_size, runs, content
        if python and re.fullmatch(r"[^/]+\.dist-info/entry_points\.txt", member.filename):
            for name, script in _console_scripts(wheel, archive.read(member)):
                yield f"bin/{name}", len(script), True, io.BytesIO(script)


def _place(wheel: str, name: str) -> str:
    parts = name.split("/")
    if {"", ".", ".."} & set(parts):
        raise InputError(f"{wheel} holds {name!r}, which is outside its folder. Use another wheel.")
    if len(parts) > 2 and parts[0].endswith(".data") and parts[1] in _DATA_FOLDERS:
        return "/".join([_DATA_FOLDERS[parts[1]], *parts[2:]]).lstrip("/")
    return f"lib/{name}"


def _console_scripts(wheel: str, entry_points: bytes) -> Iterator[tuple[str, bytes]]:
    parser = configparser.RawConfigParser(delimiters=("=",), strict=False)
    parser.optionxform = str  # type: ignore[assignment, method-assign]
    try:
        parser.read_string(entry_points.decode(errors="replace"))
    except configparser.Error:
        raise InputError(f"{wheel}: entry_points.txt cannot be read. Use another wheel.") from None
    if not parser.has_section("console_scripts"):
        return
    for name, target in parser.items("console_scripts"):
        found = re.match(r"([\w.]+)\s*:\s*([\w.]+)", target)
        if found and re.fullmatch(r"\w[\w.+-]*", name):
            module, function = found.groups()
            first = function.partition(".")[0]
            script = _SCRIPT.format(shebang=_SHEBANG, module=module, first=first, function=function)
            yield name, script.encode()
