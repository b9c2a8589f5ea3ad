"""Joins a page's data, style and scripts into one file.

Evidence is hostile. It is only ever written as escaped JSON or text, and the policy lets nothing
run or load but our own script and style, which it names by hash.
"""

import base64
import hashlib
import json
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, tostring

from orchestrator._errors import InputError
from orchestrator._files.writing import write_whole

from .elements import el

_STYLES = ("base.css", "figures.css", "episode.css")
_COMMON_SCRIPTS = ("dom.js", "frame.js", "charts.js")


def write_page(file: Path, scripts: Sequence[str], blocks: Mapping[str, Any]) -> None:
    """Each block is parsed only when a script asks for it by name, so a large page opens quickly."""
    style, script = _joined(_STYLES), _joined([*_COMMON_SCRIPTS, *scripts])
    policy = (
        f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
    lines = [
        *_head(policy, "Orchestrate", style),
        "<body>\n<noscript>This page needs JavaScript. It makes no request.</noscript>",
        *(
            f'<script type="application/json" id="{name}">{_escaped(value)}</script>'
            for name, value in blocks.items()
        ),
        f'<script type="module">{script}</script>\n</body>\n</html>\n',
    ]
    _replace(file, "\n".join(lines))


def write_still_page(file: Path, title: str, style_file: str, body: Element) -> None:
    """A page to print and to file away, in which nothing runs."""
    style = _joined([style_file])
    policy = f"default-src 'none'; style-src {_hash(style)}; base-uri 'none'; form-action 'none'"
    _replace(file, "\n".join([*_head(policy, title, style), _markup(body), "</html>\n"]))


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


def _escaped(value: Any) -> str:
    # With no "<", nothing in the data can end its element or open a comment.
    return json.dumps(value, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")


def _replace(file: Path, content: str) -> None:
    if file.is_dir():
        raise InputError(f"{file}: is a folder. Name a file, such as {file / 'report.html'}.")
    try:
        if file.exists() and not file.is_file():  # A pipe or a device must stay what it is.
            file.write_text(content, encoding="utf-8")
        else:
            write_whole(file, content.encode())
    except OSError as error:
        raise InputError(f"{file}: cannot be written ({error.strerror}). Name another.") from None
