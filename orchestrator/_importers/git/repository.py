"""Reads a repository with git's plumbing, which runs no hook or filter, and writes nothing."""

import os
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

from orchestrate_scorers.workspace import File, Files
from orchestrator._errors import InputError

SUBMODULE = "160000"
_LINK, _PROGRAM = "120000", "100755"
# A partial clone would fetch what it lacks, by whatever program its config names.
_SETTINGS = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none", "LC_ALL": "C"}
_OPTIONS = ["--no-pager", "--no-replace-objects", "-c", "core.fsmonitor=false"]
_USERS_OWN = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM")


class GitFailure(Exception):
    """What git said when it could not do as it was asked."""


@dataclass(frozen=True)
class Commit:
    """A commit, with the parents that it names, even those that a shallow clone lacks."""

    name: str
    parents: list[str]
    message: str

    @property
    def subject(self) -> str:
        return self.message.strip().partition("\n")[0][:100]


@dataclass(frozen=True)
class Entry:
    """A file, link or submodule of a commit's tree."""

    mode: str
    name: str
    size: int


Tree = dict[str, Entry]


class Repository:
    """A working copy or a bare repository on this machine."""

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise InputError(f"{folder}: is no folder. Clone the repository, and name its folder.")
        self.folder = folder.resolve()
        inherited = {k: v for k, v in os.environ.items() if k[:4] != "GIT_" or k in _USERS_OWN}
        self._env = {**inherited, **_SETTINGS, "GIT_CEILING_DIRECTORIES": str(self.folder.parent)}
        try:
            self._git("rev-parse", "--git-dir")
        except FileNotFoundError:
            raise InputError("`import git` needs git on this machine. Install it.") from None
        except GitFailure as failure:
            if "not a git repository" not in str(failure):
                raise InputError(f"{folder}: git cannot read it. {failure}") from None
            raise InputError(f"{folder}: is no git repository. Name its top folder.") from None

    def commits(self, revisions: str) -> list[Commit]:
        """Oldest first."""
        example = "Give a range such as v1.0..HEAD, or HEAD for the whole history."
        try:
            words = shlex.split(revisions)
            if not words or any(word.startswith("-") for word in words):
                raise ValueError("it takes revisions, and no options.")
            listed = self._git("rev-list", "--topo-order", "--reverse", *words, "--")
        except (GitFailure, ValueError) as failure:
            problem = f"is no range of {self.folder}: {str(failure).rstrip('.')}"
            raise InputError(f"--commits {revisions!r} {problem}. {example}") from None
        names = listed.decode().split()
        if not names:
            raise InputError(f"--commits {revisions!r} holds no commit. {example}")
        return list(map(_commit, names, self._objects(names)))

    def tree(self, commit: str) -> Tree:
        tree = {}
        for line in self._git("ls-tree", "-rlz", "--full-tree", commit).split(b"\0")[:-1]:
            fields, _, path = line.partition(b"\t")
            mode, _, name, size = fields.decode().split()
            entry = Entry(mode, name, int(size) if size.isdigit() else 0)
            tree[path.decode(errors="surrogateescape")] = entry
        return tree

    def files(self, tree: Tree) -> Files:
        """As they are stored, whatever .gitattributes says, and without submodules."""
        wanted = {path: entry for path, entry in tree.items() if entry.mode != SUBMODULE}
        contents = self._objects([entry.name for entry in wanted.values()])
        return {
            path: File(data, executable=entry.mode == _PROGRAM, link=entry.mode == _LINK)
            for (path, entry), data in zip(wanted.items(), contents, strict=True)
        }

    def _objects(self, names: list[str]) -> list[bytes]:
        output = self._git("cat-file", "--batch", stdin="".join(f"{name}\n" for name in names))
        contents, at = [], 0
        for name in names:
            start = output.index(b"\n", at) + 1
            size = output[at:start].split()[-1]
            if not size.isdigit():
                raise GitFailure(f"the object {name} is missing")
            at = start + int(size) + 1
            contents.append(output[start : at - 1])
        return contents

    def _git(self, *words: str, stdin: str = "") -> bytes:
        argv = ["git", *_OPTIONS, "-C", str(self.folder), *words]
        done = subprocess.run(argv, input=stdin.encode(), env=self._env, capture_output=True)
        if done.returncode:
            said = done.stderr.decode(errors="replace").removeprefix("fatal: ")
            raise GitFailure(" ".join(said.split())[:400])
        return done.stdout


def _commit(name: str, stored: bytes) -> Commit:
    head, _, message = stored.partition(b"\n\n")
    fields = [line.partition(" ")[::2] for line in head.decode(errors="replace").split("\n")]
    parents = [value for key, value in fields if key == "parent" and value.isalnum()]
    return Commit(name, parents, _decoded(message, dict(fields).get("encoding", "utf-8")))


def _decoded(message: bytes, encoding: str) -> str:
    try:
        return message.decode(encoding).encode().decode()
    except (LookupError, ValueError):
        return message.decode(errors="replace")
