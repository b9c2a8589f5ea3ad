"""What a commit changes, apart into its fix and its tests. Nothing here runs any of its code."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from orchestrate_scorers.workspace import Files
from orchestrator._sandbox.archives import overlaid

from .goal import goal_of
from .hidden_paths import Rules, hidden, hidden_rules
from .report import Reason, Skip
from .repository import SUBMODULE, Commit, GitFailure, Repository, Tree

# A capture must hold the files, the repository that the setup makes of them, and the agent's work.
_MOST_BYTES = 48 * 2**20
_MOST_FILES = 8000
_PROSE = re.compile(
    r"\.(md|rst|adoc)$|(^|/)(README|CHANGE(S|LOG)|NEWS|HISTORY|LICENSE|AUTHORS)(\.txt)?$|^\.github/"
)
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
_NAME = re.compile(r"[A-Za-z_]\w{2,}")


@dataclass(frozen=True)
class Change:
    """A commit that may give a task."""

    commit: Commit
    before: Files
    """The parent's files, which the agent starts with."""
    fixed: Files
    """Those, with all that the commit does outside its tests."""
    tests: Files
    """The commit's tests and their settings."""
    rules: Rules
    has_submodules: bool

    @property
    def fix_paths(self) -> list[str]:
        paths = self.before.keys() | self.fixed.keys()
        return sorted(path for path in paths if self.before.get(path) != self.fixed.get(path))

    @property
    def code_paths(self) -> list[str]:
        return [path for path in self.fix_paths if path in self.fixed and not _PROSE.search(path)]

    @property
    def changes_tests(self) -> bool:
        return self.tests != hidden(self.before, self.rules)

    def goal(self) -> str:
        added = (lines(self.fixed, path) - lines(self.before, path) for path in self.code_paths)
        return goal_of(self.commit.message, set().union(*added))

    def notes(self) -> list[str]:
        notes = []
        if not self.changes_tests:
            notes.append("The commit changes no test, so the agent can see those that fail.")
        if names := self._untold_names():
            notes.append(f"Its tests use new names that the goal lacks: {', '.join(names[:8])}.")
        if self.has_submodules:
            notes.append("Submodules are left out.")
        if any(file.data.startswith(_LFS_POINTER) for file in self.before.values()):
            notes.append("Git LFS files are their pointers.")
        return notes

    def _untold_names(self) -> list[str]:
        """Those that the fix defines, and that an agent would have to guess."""
        code = "\n".join(self.fixed[path].text for path in self.code_paths)
        defined = set(re.findall(r"\b(?:def|class|func|fn|function) +(\w+)", code))
        told = {name for file in self.before.values() for name in _NAME.findall(file.text)}
        used = {name for file in self.tests.values() for name in _NAME.findall(file.text)}
        return sorted((defined & used) - told - set(_NAME.findall(self.goal())))


def lines(files: Files, path: str) -> set[str]:
    return {line.strip() for line in files[path].text.splitlines()} if path in files else set()


def read_change(
    repository: Repository, commit: Commit, command: str, test_paths: Sequence[str]
) -> Change:
    """Raises `Skip` for a commit that can give no task, whatever its tests do."""
    if not commit.parents:
        raise Skip(Reason.NO_PARENT, "It is the first commit.")
    if len(commit.parents) > 1:
        raise Skip(Reason.MERGE, "It is a merge. The commits that it brings in are tried instead.")
    try:
        old, new = repository.tree(commit.parents[0]), repository.tree(commit.name)
        _require_usable(old)
        _require_usable(new)
        before, after = repository.files(old), repository.files(new)
    except GitFailure as failure:
        why = f"Git cannot read it or its parent ({failure}). Use a full clone, not a shallow one."
        raise Skip(Reason.UNREADABLE, why) from None
    rules = hidden_rules(command, before, after, test_paths)
    tests = hidden(after, rules)
    source = {path: file for path, file in after.items() if path not in tests}
    submodules = any(entry.mode == SUBMODULE for entry in old.values())
    fixed = overlaid(hidden(before, rules), source)
    change = Change(commit, before, fixed, tests, rules, submodules)
    if not change.fix_paths:
        raise Skip(Reason.NO_FIX, "It changes nothing but tests and their settings.")
    if not change.changes_tests and all(map(_PROSE.search, change.fix_paths)):
        raise Skip(Reason.NO_FIX, "It changes nothing but documents.")
    if not re.search(r"\w", change.goal()):
        raise Skip(Reason.NO_GOAL, "Its message says nothing but trailers or the patch.")
    return change


def _require_usable(tree: Tree) -> None:
    if len(tree) > _MOST_FILES or sum(entry.size for entry in tree.values()) > _MOST_BYTES:
        limits = f"{_MOST_FILES:,} files or {_MOST_BYTES >> 20} MiB"
        raise Skip(Reason.TOO_LARGE, f"Its tree holds over {limits}.")
    for path in tree:
        if {"", ".", "..", ".git"} & set(path.lower().split("/")):
            raise Skip(Reason.UNREADABLE, f"It holds the path {path!a}, which git would refuse.")
