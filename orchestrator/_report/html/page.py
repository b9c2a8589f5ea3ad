"""Joins a page's data, style and scripts into one file.

Evidence is hostile. It is only ever written as escaped JSON or text, and the policy lets nothing
run or load but our own script and style, which it names by hash.
"""

import base64
import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, tostring

from orchestrator._errors import InputError
from orchestrator._files.writing import replacing

from .elements import el

_STYLES = ("base.css", "figures.css", "episode.css")
_COMPACT = json.JSONEncoder(separators=(",", ":"), allow_nan=False)
_COMMON_SCRIPTS = ("dom.js", "frame.js", "charts.js")


@dataclass(frozen=True)
class EncodedList:
    """A member of a block that is a long list. It is written as it is made."""

    items: Iterable[str]
    """Each already `encoded`."""


def write_page(file: Path, scripts: Sequence[str], blocks: Mapping[str, Mapping[str, Any]]) -> None:
    """Each block is parsed only when a script asks for it by name, so a large page opens quickly."""
    style, script = _joined(_STYLES), _joined([*_COMMON_SCRIPTS, *scripts])
    policy = (
        f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )

    def pieces() -> Iterator[str]:
        yield "\n".join(_head(policy, "Orchestrate", style))
        yield "\n<body>\n<noscript>This page needs JavaScript. It makes no request.</noscript>\n"
        for name, block in blocks.items():
            yield f'<script type="application/json" id="{name}">'
            yield from _in_pieces(block)
            yield "</script>\n"
        yield f'<script type="module">{script}</script>\n</body>\n</html>\n'

    _replace(file, pieces())


def _in_pieces(block: Mapping[str, Any]) -> Iterator[str]:
    yield "{"
    for place, (name, value) in enumerate(block.items()):
        yield f"{',' if place else ''}{encoded(name)}:"
        if isinstance(value, EncodedList):
            yield "["
            yield from (f",{item}" if index else item for index, item in enumerate(value.items))
            yield "]"
        else:
            yield encoded(value)
    yield "}"


def write_still_page(file: Path, title: str, style_file: str, body: Element) -> None:
    """A page to print and to file away, in which nothing runs."""
    style = _joined([style_file])
    policy = f"default-src 'none'; style-src {_hash(style)}; base-uri 'none'; form-action 'none'"
    _replace(file, ["\n".join([*_head(policy, title, style), _markup(body), "</html>\n"])])


def _markup(element: Element) -> str:
    return tostring(element, "unicode", method="html")


def _head(policy: str, title: str, style: str) -> list[str]:
    """The title comes early, since by it a page beside an agent is known to be no part of it."""
    return [
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        _markup(el("title", title)),
        f"<style>{style}</style>",
    ]


def _joined(names: Sequence[str]) -> str:
    assets = files(__package__) / "assets"
    return "\n".join((assets / name).read_text(encoding="utf-8") for name in names)


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def encoded(value: Any) -> str:
    # With no "<", nothing in the data can end its element or open a comment.
    return _COMPACT.encode(value).replace("<", "\\u003c")


def _replace(file: Path, pieces: Iterable[str]) -> None:
    if file.is_dir():
        raise InputError(f"{file}: is a folder. Name a file, such as {file / 'report.html'}.")
    try:
        if file.exists() and not file.is_file():  # A pipe or a device must stay what it is.
            with file.open("w", encoding="utf-8") as stream:
                stream.writelines(pieces)
        else:
            with replacing(file) as out:
                out.writelines(map(str.encode, pieces))
    except OSError as error:
        raise InputError(f"{file}: cannot be written ({error.strerror}). Name another.") from None
