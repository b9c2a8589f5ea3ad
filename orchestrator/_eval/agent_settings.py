"""Reads `--agent-settings`: a user's own set-up for a coding agent, less credentials and history."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import structlog
from pathspec import GitIgnoreSpec

from orchestrator._episode.program import HOME, SettingsFile, SettingsFolder, SetUp
from orchestrator._errors import InputError
from orchestrator._files import text_digest
from orchestrator._files.document import parse_document
from orchestrator._files.text import as_text, read_bytes
from orchestrator._packs.folder import LITTER
from orchestrator._redaction.key_shapes import KEY_SHAPES
from orchestrator._redaction.names import is_http_credential

log = structlog.get_logger()

FLAG = "--agent-settings"
MAX_FILES = 2_000
MAX_BYTES = 16 * 2**20

_NEVER_TAKEN = [".env", ".env.*", ".credentials.json", "auth.json", "*.log", "*.sqlite*", ".venv"]
_PARSED = (".json", ".toml", ".yaml", ".yml")
_SHORTEST_CREDENTIAL = 8
# A variable, bare or quoted; a home; a path from the root; or the current folder.
_SOME_FOLDER = r'(?:(\\?")\$\{?\w+\}?\1/|\$\{?\w+\}?/|~/|/(?:/?[\w.-]+/)*|\./)?'


def read_set_up(folder: Path, layout: SettingsFolder, agent: str) -> SetUp:
    if not folder.is_dir():
        raise InputError(
            f"{FLAG} {folder}: is not a folder. Name one that is laid out as ~/{layout.folder} is."
        )
    left_out: list[str] = []
    paths = _files(folder, GitIgnoreSpec.from_lines([*_NEVER_TAKEN, *layout.leave_out]), left_out)
    _require_something_read(folder, layout, agent, paths)
    if left_out:
        log.warning(f"{FLAG} {folder}: left out, as no settings: {', '.join(left_out[:40])}")
    return {name: _for_container(name, folder, layout, paths) for name in paths}


def set_up_digests(set_up: SetUp) -> dict[str, str]:
    """For the manifest's `agent_files`, by which runs are told apart."""
    return {
        f"{FLAG} {name}": text_digest(file.data).hex()[:12] + "x" * file.executable
        for name, file in set_up.items()
    }


def _files(root: Path, unwanted: GitIgnoreSpec, left_out: list[str]) -> list[str]:
    def below(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
        if folder.resolve() in above:
            raise InputError(f"{folder}: links to a folder that holds it. Remove the link.")
        for path in sorted(folder.iterdir()):
            name = path.relative_to(root).as_posix()
            if LITTER.fullmatch(path.name):
                continue
            if unwanted.match_file(name + "/" * path.is_dir()):
                left_out.append(name)
            elif path.is_dir():
                yield from below(path, (*above, folder.resolve()))
            elif path.is_file():
                yield path
            elif path.is_symlink():
                raise InputError(f"{path}: is a link that leads to no file. Mend or remove it.")

    sizes: dict[str, int] = {}
    try:
        for path in below(root, ()):
            if not path.name.isprintable():
                raise InputError(f"{path.parent}: {path.name!r} is no plain name. Rename it.")
            sizes[path.relative_to(root).as_posix()] = path.stat().st_size
            if len(sizes) > MAX_FILES or sum(sizes.values()) > MAX_BYTES:
                raise InputError(
                    f"{FLAG} {root}: holds over {MAX_FILES:,} files or {MAX_BYTES >> 20} MiB, at "
                    f"{path.relative_to(root)}. Copy the settings alone to a folder of their own."
                )
    except OSError as error:
        raise InputError(f"{error.filename}: cannot be read ({error.strerror}).") from None
    return list(sizes)


def _require_something_read(
    folder: Path, layout: SettingsFolder, agent: str, names: list[str]
) -> None:
    """A set-up that changed nothing would pass for one that does not help."""
    if (folder / layout.folder).is_dir():
        raise InputError(
            f"{FLAG} {folder}: {agent} would not read the {layout.folder} inside it. "
            f"Name {folder / layout.folder}, and move any other settings into that."
        )
    if not {name.partition("/")[0] for name in names} & set(layout.reads):
        raise InputError(
            f"{FLAG} {folder}: holds nothing that {agent} reads. "
            f"Add one of: {', '.join(layout.reads)}."
        )


def _for_container(
    name: str, folder: Path, layout: SettingsFolder, names: list[str]
) -> SettingsFile:
    path = folder / name
    data = read_bytes(path)
    is_executable = bool(path.stat().st_mode & 0o100)
    try:
        text = as_text(str(path), data)
    except InputError:
        if name in layout.reads:
            raise
        return SettingsFile(data=data, executable=is_executable)
    is_parsed = "/" not in name and path.suffix in _PARSED
    if "\0" in text and not is_parsed:
        return SettingsFile(data=data, executable=is_executable)
    if is_parsed:
        text = _without_credentials(path, text)
    text = _with_paths_moved(text, folder, layout, names)
    if is_parsed:
        _warn_of_absent_scripts(path, text, layout)
    return SettingsFile(data=text.encode(), executable=is_executable or text.startswith("#!"))


def _without_credentials(path: Path, text: str) -> str:
    """Parsing it here also keeps a program from passing over a broken file in silence."""
    found = dict(_credentials(parse_document(str(path), text, path.suffix).value))
    for value in sorted(found, key=len, reverse=True):
        text = text.replace(value, "removed").replace(json.dumps(value)[1:-1], "removed")
    if found:
        keys = ", ".join(sorted(set(found.values())))
        log.warning(f"{path}: the container does not get the credentials in it: {keys}")
    return text


def _warn_of_absent_scripts(path: Path, text: str, layout: SettingsFolder) -> None:
    """A guard that cannot run lets every call through, and the program says nothing."""
    elsewhere = re.compile(rf"\S*(?:~|\$\{{?HOME\}}?|/Users|{re.escape(layout.folder)})/\S+")
    for command, key in _strings(parse_document(str(path), text, path.suffix).value, ""):
        if key == "command" and (script := elsewhere.search(command)):
            log.warning(
                f"{path}: a command names {script[0]}, which is not in {path.parent}. Unless the "
                "task has that file, the command will not run. Copy it in, and name it there."
            )


def _strings(value: Any, key: str) -> Iterator[tuple[str, str]]:
    """Each with the key that it stands under."""
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _strings(inner, str(name))
    elif isinstance(value, list):
        for inner in value:
            yield from _strings(inner, key)
    elif isinstance(value, str):
        yield value, key


def _credentials(settings: Any) -> Iterator[tuple[str, str]]:
    for value, key in _strings(settings, ""):
        if is_http_credential(key) and len(value) >= _SHORTEST_CREDENTIAL and "$" not in value:
            yield value, key
        else:
            yield from ((found[0], key) for found in KEY_SHAPES.finditer(value))


def _with_paths_moved(text: str, folder: Path, layout: SettingsFolder, names: list[str]) -> str:
    """A hook that is named by its place on the user's machine would silently not run."""
    own = "|".join(re.escape(str(path)) for path in {folder.resolve(), folder.absolute()})
    usual = _SOME_FOLDER + re.escape(layout.folder)
    pattern = re.compile(rf"(?<![\w./}}~$-])(?:{own}|{usual})/(?=(?P<rest>[\w./ -]{{1,300}}))")

    def moved(found: re.Match[str]) -> str:
        # In a permission rule, such as Edit(~/…), a path has a syntax of its own.
        is_rule = re.fullmatch(r"[a-z]\(", text[max(found.start() - 2, 0) : found.start()])
        if is_rule or not found["rest"].startswith(tuple(names)):
            return found[0]
        return f"{HOME}/"

    return pattern.sub(moved, text)
