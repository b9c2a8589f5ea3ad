"""The files that make up an agent of the user's: all in its folder that it could import or read."""

import contextlib
import functools
import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path

import structlog
from pathspec import GitIgnoreSpec

from orchestrator._agents.agent_file import file_and_name
from orchestrator._agents.services.address import names_service
from orchestrator._files import text_digest
from orchestrator._files.text import as_utf8
from orchestrator._packs import digests
from orchestrator._packs.folder import LITTER, PACK_FILE, is_environment, is_run_folder
from orchestrator._packs.pack import Pack
from orchestrator._store import compatibility
from orchestrator._store.aspects import Part
from orchestrator._store.manifest import Manifest

log = structlog.get_logger()

MAX_FILES = 20_000
MAX_BYTES = 256 * 2**20

_NEVER_READ = re.compile(
    r"\.env(\..*)?|.*\.log|nohup\.out|.*-survivors\.jsonl|.*\.eval|node_modules"
)
_OUR_OUTPUT = re.compile(
    rb"<\?xml [^>]*>\n<testsuites "  # --junit
    rb"|## .*\n\n(\*\*Pass rate |\| Run \|)"  # --markdown
    rb"|## Comparison on .*\n\n"  # compare --markdown
    rb"|<!doctype html>(?s:.*)<title>Orchestrate</title>"
    rb'|\{\n  "(episodes": \d+,\n  "scored"|verdict": "\w+",\n  "first"|suite": .*\n  "night")'  # --json
    rb'|\{\n  "(failures": \d+,\n  "explained"|episodes": \d+,\n  "controls")'  # why, --dry-run
    rb'|\{"\$schema": [^{]*\[\{"tool": \{"driver": \{"name": "Orchestrate"'  # SARIF
    rb'|\{"night": '  # A suite's history.
)
_AUDIT = re.compile(rb'\{\s+"pack": "[^"]+",\s+"')

_Rules = list[tuple[Path, GitIgnoreSpec]]
"""What git ignores: each list of patterns, with the folder from which they start."""


def python_file(agent: str) -> Path | None:
    """The file that `--agent file.py` or `--agent file.py@name` names."""
    if names_service(agent) or not (named := file_and_name(agent)):
        return None
    return named[0]


def agent_files(file: Path, pack: Pack, apart_from: Collection[Path] = ()) -> dict[str, str] | None:
    """A digest for each other file in the agent's folder. None if there are too many to read."""
    file = file.resolve()
    digests_by_name = {}
    size = 0
    for count, path in enumerate(
        _Walk(file, [*digests.named_paths(pack), *apart_from]).files(), start=1
    ):
        size += path.stat().st_size
        if count > MAX_FILES or size > MAX_BYTES:
            log.warning(
                f"{file.parent} holds over {MAX_FILES:,} files or {MAX_BYTES >> 20} MiB, so only an "
                f"edit to {file.name} itself will be noticed. Give the agent a folder of its own."
            )
            return None
        with contextlib.suppress(PermissionError):  # The agent cannot read it either.
            data = path.read_bytes()
            # An empty file may be where a shell is about to put another command's output.
            if path != file and data and not _is_our_output(data):
                digests_by_name[_name(path, file.parent)] = text_digest(data).hex()[:12]
    return digests_by_name


def _is_our_output(data: bytes) -> bool:
    if _OUR_OUTPUT.match(data[:1000]):
        return True
    # An audit, which PowerShell saves as UTF-16. Earlier runs counted one without this key.
    return bool(_AUDIT.match(as_utf8(data[:1000]))) and b'"task_digests": ' in as_utf8(data)


def names_beside(agent: str, files: Collection[Path]) -> list[str]:
    """Those of these files that lie in the agent's folder, as `agent_files` would name them."""
    if not (file := python_file(agent)):
        return []
    folder = file.resolve().parent
    inside = [path for path in map(Path.resolve, files) if path.is_relative_to(folder)]
    return [_name(path, folder) for path in inside]


def _name(path: Path, folder: Path) -> str:
    return os.fsencode(path.relative_to(folder)).decode(errors="replace")


def run_differences(old: Manifest, new: Manifest, parts: Collection[Part]) -> list[str]:
    """Without the agent's files that git ignores today, so that ignoring one is always a way out."""
    file = python_file(new.agent)
    if not file or old.agent_files == new.agent_files:
        found = compatibility.run_differences(old, new, parts)
        # No .gitignore bears on a program's set-up.
        return [line.partition(". If it is no part of the agent")[0] for line in found]
    walk = _Walk(file.resolve(), ())

    def without_ignored(manifest: Manifest) -> Manifest:
        if manifest.agent_files is None:
            return manifest
        kept = {n: digest for n, digest in manifest.agent_files.items() if not walk.ignores(n)}
        return manifest.model_copy(update={"agent_files": kept})

    return compatibility.run_differences(without_ignored(old), without_ignored(new), parts)


class _Walk:
    """Goes through an agent's folder, past packs, runs, environments and what git ignores."""

    def __init__(self, file: Path, apart_from: Collection[Path]) -> None:
        self._file = file
        self._apart_from = {path.resolve() for path in apart_from}
        self._seen: set[Path] = set()
        self._rules = functools.cache(self._read_rules)
        # A shell makes the file for a command's output before the command starts.
        self._outputs = []
        for descriptor in (1, 2):
            with contextlib.suppress(OSError):
                self._outputs.append(os.fstat(descriptor))

    def files(self) -> Iterator[Path]:
        return self._below(self._file.parent, self._rules_above)

    def ignores(self, name: str) -> bool:
        """Whether git would ignore a file of this name in the agent's folder, if there were one."""
        path, rules = self._file.parent, self._rules_above
        for part in Path(name).parts:
            rules = rules + self._rules(path, path / ".gitignore")
            path /= part
            if _is_ignored(path, rules):
                return True
        return False

    @functools.cached_property
    def _rules_above(self) -> _Rules:
        folder = self._file.parent
        top = next((one for one in self._file.parents if (one / ".git").exists()), folder)
        rules = list(self._rules(top, top / ".git/info/exclude"))
        for above in reversed(folder.parents):
            if above.is_relative_to(top):
                rules += self._rules(above, above / ".gitignore")
        return rules

    def _below(self, folder: Path, rules: _Rules) -> Iterator[Path]:
        if folder.resolve() in self._seen or not os.access(folder, os.R_OK | os.X_OK):
            return
        self._seen.add(folder.resolve())
        rules = rules + self._rules(folder, folder / ".gitignore")
        for path in sorted(folder.iterdir()):
            if LITTER.fullmatch(path.name) or _NEVER_READ.fullmatch(path.name):
                continue
            if _is_ignored(path, rules) or path.name == ".gitignore":
                continue
            if os.path.isdir(path):
                apart = (
                    os.path.exists(path / PACK_FILE) or is_run_folder(path) or is_environment(path)
                )
                if not apart and path not in self._apart_from:
                    yield from self._below(path, rules)
            elif (
                os.path.isfile(path) and path not in self._apart_from and not self._is_output(path)
            ):
                yield path

    def _is_output(self, file: Path) -> bool:
        return any(os.path.samestat(file.stat(), output) for output in self._outputs)

    def _read_rules(self, start: Path, listing: Path) -> _Rules:
        if not listing.is_file():
            return []
        lines = listing.read_text(encoding="utf-8-sig", errors="replace").splitlines()
        rules = [(start, GitIgnoreSpec.from_lines(lines))]
        # An agent in an ignored folder is still made of its files.
        hides_agent = self._file.is_relative_to(start) and _is_ignored(self._file, rules)
        return [] if hides_agent else rules


def _is_ignored(path: Path, rules: _Rules) -> bool:
    """The nearest list that has a word on it decides."""
    ending = "/" if os.path.isdir(path) else ""
    for start, patterns in reversed(rules):
        ignored = patterns.check_file(path.relative_to(start).as_posix() + ending).include
        if ignored is not None:
            return ignored
    return False
