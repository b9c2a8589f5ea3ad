"""What became of each commit."""

import enum

from pydantic import BaseModel


class Reason(enum.StrEnum):
    """Why a commit gave no task."""

    NO_PARENT = "no_parent"
    MERGE = "merge"
    UNREADABLE = "unreadable"
    TOO_LARGE = "too_large"
    NO_FIX = "no_fix"
    NO_GOAL = "no_goal"
    CANNOT_RUN = "cannot_run"
    TIMED_OUT = "timed_out"
    FAILS_AFTER = "fails_after"
    NO_FAILING_TEST = "no_failing_test"
    FLAKY = "flaky"
    LEAK = "leak"
    ERROR = "error"


class Skip(Exception):
    """A commit gives no task."""

    def __init__(self, reason: Reason, why: str) -> None:
        super().__init__(why)
        self.reason = reason
        self.why = why.encode(errors="replace").decode()


class Skipped(BaseModel):
    """A commit that gave no task, and why."""

    commit: str
    subject: str
    reason: Reason
    why: str


class Made(BaseModel):
    """A commit that gave a task, and what decides that task."""

    task_id: str
    commit: str
    subject: str
    fail_to_pass: list[str]
    """Empty where the command's exit code decides."""
    pass_to_pass: int
    notes: list[str]

    def lines(self) -> list[str]:
        decides = "The exit code decides."
        if self.fail_to_pass:
            decides = f"Tests to mend: {len(self.fail_to_pass)}; to keep: {self.pass_to_pass}."
        return [f"- {self.task_id} {self.subject}", f"  {' '.join([decides, *self.notes])}"]


class Imported(BaseModel):
    """What the import made and left out, for its report."""

    pack: str
    name: str
    tasks: list[str]
    made: list[Made]
    skipped: list[Skipped]
    flaky: list[str]
    added_packages: list[str]

    def lines(self) -> list[str]:
        count = f"{len(self.made)} of {len(self.made) + len(self.skipped)} commits"
        lines = [f"Made a task from {count}, in {self.pack}.", ""]
        lines += [line for made in self.made for line in made.lines()]
        if self.skipped:
            lines += ["", "No task:", *skipped_lines(self.skipped)]
        if self.flaky:
            lines += ["", "Flaky tests, which decide no task:", *(f"- {n}" for n in self.flaky)]
        if self.added_packages:
            lines += ["", f"Added for the test command: {', '.join(self.added_packages)}."]
        return lines


def skipped_lines(skipped: list[Skipped]) -> list[str]:
    """Grouped, so that a missing package is told of once and not for each commit."""
    groups: dict[str, list[str]] = {}
    for one in skipped:
        groups.setdefault(one.why, []).append(f"  - {one.commit[:12]} {one.subject}")
    return [line for why, commits in groups.items() for line in (f"- {why}", *commits)]
