"""From a range of commits to a pack that has been loaded."""

import asyncio
import json
import re
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from orchestrate_scorers.workspace import Files, unified_diff
from orchestrator._errors import EngineError, InputError
from orchestrator._eval.direct import direct_runtime, for_each
from orchestrator._packs.authoring.draft import Draft, new_pack
from orchestrator._packs.folder import MAX_PACK_BYTES, files_of
from orchestrator._packs.pack import Pack
from orchestrator._settings import SandboxSettings
from orchestrator._wording import counted

from . import task_files, traces
from .change import Change, read_change
from .environment import Environment
from .hidden_paths import require_patterns
from .outcomes import Outcomes
from .report import Imported, Made, Reason, Skip, Skipped, skipped_lines
from .repository import Commit, GitFailure, Repository
from .trials import Trials, despite_faults

_ROLE = """\
You work in a Linux container, through its shell. The folder /workspace holds a project. The user \
describes a change to it, in the words of a commit message. Make that change, then say that it is done.

The project's tests are run with: {command}

Your work is judged by a version of those tests that you cannot see. It replaces the project's test \
files and their settings, so keep the change itself out of them."""
_LIMITS = {"steps": 300, "seconds": 3600, "tokens": 20_000_000}
_STAND_IN = {
    "id": "stand-in",
    "goal": "A pack needs a task before its image can be built.",
    "criteria": {
        "reward_basis": ["tests_passed"],
        "tests": {"checks": [{"name": "one", "python": "1", "returns": 1}]},
    },
}
_LARGEST_TASK_FILE = 60 * 2**20
# Every process that loads the pack holds all of its task files in memory.
_MOST_IN_TASK_FILES = 256 * 2**20
_MOST_IN_PACK = MAX_PACK_BYTES * 9 // 10


@dataclass(frozen=True, kw_only=True)
class Request:
    """What to import, and how its tests are run."""

    repository: Path
    commits: str
    command: str
    out: Path
    environment: Environment
    test_paths: Sequence[str]
    timeout: int
    repeats: int
    parallel: int
    oci_runtime: str | None


def import_history(request: Request, progress: Callable[[str], None]) -> Imported:
    if not request.command.strip():
        raise InputError("--test is empty. Give the command that runs the tests, such as pytest.")
    require_patterns(request.test_paths)
    repository = Repository(request.repository)
    try:
        commits = repository.commits(request.commits)
        newest = repository.files(repository.tree(commits[-1].name))
    except GitFailure as failure:
        raise InputError(f"{request.repository}: {failure}. Use a full clone.") from None
    with new_pack(request.out) as draft:
        history = _History(request, repository, commits, newest, draft, progress)
        history.try_commits()
        return history.write_pack()


class _History:
    """One import: it tries every commit, and then writes the tasks."""

    def __init__(
        self,
        request: Request,
        repository: Repository,
        commits: list[Commit],
        newest: Files,
        draft: Draft,
        progress: Callable[[str], None],
    ) -> None:
        self._request, self._repository, self._commits = request, repository, commits
        self._draft, self._progress = draft, progress
        folder = repository.folder
        name = (folder.parent if folder.name == ".git" else folder).name.removesuffix(".git")
        self._name = "git-" + re.sub(r"[^A-Za-z0-9._-]+", "-", name)[:60]
        self._role = _ROLE.format(command=request.command)
        self._sandbox, self._added = request.environment.sandbox(request.command, newest)
        request.environment.copy_context(folder, request.out, draft.root)
        context = (file.read_text(errors="replace") for file in files_of(draft.root, hidden=True))
        self._shown = {"the Dockerfile's folder": "\n".join(context), "the prompt": self._role}
        self._flaky: set[str] = set()
        self._kept: dict[str, tuple[Outcomes, int]] = {}
        self._skips: dict[str, Skip] = {}
        self._in_task_files = self._in_pack = 0

    def try_commits(self) -> None:
        request = self._request
        self._write_pack_file([_STAND_IN])
        pack = Pack(self._draft.root)
        settings = SandboxSettings(oci_runtime=request.oci_runtime)
        self._progress(f"Preparing the image, to try {counted(len(self._commits), 'commit')}")
        with direct_runtime(pack, pack.tasks(0).values(), settings) as runtime:
            trials = Trials(runtime, pack, request.command, request.timeout, request.repeats)
            for_each(self._commits, lambda commit: self._try(trials, commit), request.parallel)

    async def _try(self, trials: Trials, commit: Commit) -> None:
        outcomes = Outcomes()
        try:
            change = await asyncio.to_thread(self._change, commit)
            await asyncio.to_thread(task_files.write_workspace, self._draft.root, change)
            try:
                seconds = await trials.outcomes(change, outcomes)
            finally:
                shutil.rmtree(self._draft.root / task_files.home(change))
            await asyncio.to_thread(traces.require_none_in_task, change, self._shown)
            runtime, sandbox = trials.runtime, trials.pack.file.sandbox
            await despite_faults(lambda: traces.require_none_in_image(runtime, sandbox, change))
            self._kept[commit.name] = outcomes, seconds
            said = "It mends a test."
        except Skip as skip:
            # A new one, as the traceback holds on to the commit's files.
            self._skips[commit.name] = Skip(skip.reason, skip.why)
            said = skip.why
        self._flaky |= outcomes.flaky()
        done = len(self._kept) + len(self._skips)
        self._progress(f"{done}/{len(self._commits)} {commit.name[:12]} {said}")

    def _change(self, commit: Commit) -> Change:
        request = self._request
        return read_change(self._repository, commit, request.command, request.test_paths)

    def write_pack(self) -> Imported:
        """Only now, since a test that flaked on any commit is left out of them all."""
        made = []
        for commit in self._commits:
            if commit.name in self._kept:
                try:
                    made.append(self._write_task(self._change(commit), *self._kept[commit.name]))
                except Skip as skip:
                    self._skips[commit.name] = Skip(skip.reason, skip.why)
        skipped = [
            Skipped(commit=commit.name, subject=commit.subject, reason=one.reason, why=one.why)
            for commit in self._commits
            if (one := self._skips.get(commit.name))
        ]
        if not made:
            failure = EngineError if any(s.reason is Reason.ERROR for s in skipped) else InputError
            raise failure("\n".join(["No commit gives a task.", *skipped_lines(skipped)]))
        imported = Imported(
            pack=str(self._request.out),
            name=self._name,
            tasks=[task.task_id for task in made],
            made=made,
            skipped=skipped,
            flaky=sorted(self._flaky),
            added_packages=self._added,
        )
        heading = [f"# {self._name}", "", "Made by `orchestrate import git`."]
        self._draft.write("README.md", "\n".join([*heading, *imported.lines()[1:]]))
        self._write_pack_file([f"tasks/{name}/task.json" for name in imported.tasks])
        Pack(self._draft.root).tasks(0)
        return imported

    def _write_task(self, change: Change, outcomes: Outcomes, seconds: int) -> Made:
        required = outcomes.required(self._flaky)
        files = task_files.hidden_files(change)
        criteria = task_files.criteria(change, files, self._request.command, seconds, required)
        task = {**task_files.task_without_criteria(change), "criteria": criteria}
        text, home = json.dumps([task], indent=1), task_files.home(change)
        task_files.write_workspace(self._draft.root, change)
        self._draft.write(f"{home}/task.json", text)
        self._draft.write(f"{home}/fix.diff", unified_diff(change.before, change.fixed))
        self._require_room(self._draft.root / home, len(text))
        return Made(
            task_id=task["id"],
            commit=change.commit.name,
            subject=change.commit.subject,
            fail_to_pass=required["fail_to_pass"],
            pass_to_pass=len(required["pass_to_pass"]),
            notes=change.notes(),
        )

    def _require_room(self, home: Path, task_bytes: int) -> None:
        in_pack = self._in_pack + sum(file.stat().st_size for file in files_of(home))
        in_task_files = self._in_task_files + task_bytes
        if task_bytes > _LARGEST_TASK_FILE:
            why = f"Its tests and its fix come to over {_LARGEST_TASK_FILE >> 20} MiB."
        elif in_pack > _MOST_IN_PACK or in_task_files > _MOST_IN_TASK_FILES:
            why = "The pack is full. Import the commits from here on into another."
        else:
            self._in_pack, self._in_task_files = in_pack, in_task_files
            return
        shutil.rmtree(home)
        raise Skip(Reason.TOO_LARGE, why)

    def _write_pack_file(self, tasks: list[Any]) -> None:
        self._draft.write("instructions.md", self._role)
        self._draft.write_pack_file(
            name=self._name,
            version="1",
            description="Repairs from a git history, judged by each commit's own tests.",
            instructions="instructions.md",
            defaults={"limits": _LIMITS},
            shell={"command_seconds": max(120, self._request.timeout)},
            sandbox=self._sandbox,
            check_references=True,
            tasks=tasks,
        )
