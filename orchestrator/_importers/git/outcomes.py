"""What runs of the tests showed, before a fix and after it, and what a task may require."""

import base64
import re
import zlib
from collections.abc import Set
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel

from orchestrate_scorers.workspace import Observation

from .report import Reason, Skip

_LONGEST_RECORD = 2**25
_NO_TESTS = re.compile(r"^Ran 0 tests|no tests ran", re.MULTILINE)
_MISSING = {
    r"No module named '?([\w.]+)": "Python has no module {}. Name its package with --python-package",
    r"([\w.+-]+): (?:command )?not found|make.*: ([\w.+-]+): No such file": (
        "There is no program {}. Name its Debian package with --package"
    ),
}


class Run(BaseModel):
    """One run of the test command, as `pack_files/run_tests.py` tells of it."""

    exit_code: int | None = None
    """None if the run was stopped, and told of nothing."""
    timed_out: bool = False
    tests: dict[str, bool] = {}
    other_tests: dict[str, bool] = {}
    """Those outside the hidden files, such as doctests, which the agent could edit."""
    recorded: bool = False
    rigged: bool = False
    cut_short: int = 0
    finished: list[str] = []
    closing_line: str = ""
    output: str = ""

    @property
    def passed(self) -> set[str]:
        return {name for name, passed in self.tests.items() if passed}


def read_run(seen: Observation | None) -> Run:
    if seen is None or seen.timed_out:
        return Run(timed_out=True)
    try:
        record = zlib.decompressobj().decompress(base64.b64decode(seen.stdout), _LONGEST_RECORD)
        return Run.model_validate_json(record)
    except (ValueError, zlib.error):
        return Run(output=f"Its results could not be read. {seen.stderr}")


@dataclass
class Outcomes:
    """The runs of one commit's tests."""

    before: list[Run] = field(default_factory=list)
    after: list[Run] = field(default_factory=list)

    def flaky(self) -> set[str]:
        """Tests that both passed and failed on the same code."""
        found: set[str] = set()
        for runs in (self.before, self.after):
            failed = {name for run in runs for name, passed in run.tests.items() if not passed}
            found |= failed & set().union(*(run.passed for run in runs))
        return found

    def require_passing(self, seconds: int) -> None:
        """Raises `Skip` if the latest run after the fix leaves nothing for a task to require."""
        run = self.after[-1]
        if run.timed_out:
            why = f"Its tests ran out of memory, or of their {seconds} s. If they are slow, raise --timeout."
            raise Skip(Reason.TIMED_OUT, why)
        if run.rigged:
            raise Skip(Reason.CANNOT_RUN, "With its code, even a test that must fail passes.")
        if run.passed or run.exit_code == 0 or len(self.after) > 1:
            return
        if run.tests:
            raise Skip(Reason.FAILS_AFTER, f"No test passes after it. {_cause(run)}")
        reason = Reason.CANNOT_RUN if _missing(run) or run.exit_code is None else Reason.FAILS_AFTER
        raise Skip(reason, f"The test command fails after it. {_cause(run)}")

    def required(self, flaky: Set[str] = frozenset()) -> dict[str, Any]:
        """For `pack_files/run_tests.py`. Raises `Skip` if doing nothing could meet it."""
        flaky = flaky | self.flaky()
        steady = set.intersection(*(run.passed for run in self.after)) - flaky
        passed_before = [run.passed for run in self.before]
        to_mend = steady.difference(*passed_before)
        if not to_mend and not self._exit_code_tells(flaky):
            raise self._nothing_to_mend()
        closing_lines = {run.closing_line for run in self.after}
        return {
            "fail_to_pass": sorted(to_mend),
            "pass_to_pass": sorted(steady.intersection(*passed_before)),
            "recorded": all(run.recorded for run in self.after),
            "cut_short": max(run.cut_short for run in self.after),
            "finished": sorted(set.intersection(*(set(run.finished) for run in self.after))),
            "closing_line": closing_lines.pop() if len(closing_lines) == 1 else "",
        }

    def _exit_code_tells(self, flaky: Set[str]) -> bool:
        return (
            all(run.exit_code == 0 and flaky.isdisjoint(run.tests) for run in self.after)
            and all(run.exit_code != 0 for run in self.before)
            and not self._editable_failures()
        )

    def _editable_failures(self) -> list[str]:
        failed = (n for run in self.before for n, passed in run.other_tests.items() if not passed)
        return [name for name in failed if self.after[0].other_tests.get(name)]

    def _nothing_to_mend(self) -> Skip:
        after, before = self.after[0], self.before[0]
        if names := sorted(after.passed - before.passed):
            return Skip(Reason.FLAKY, f"The tests that it mends are flaky, such as {names[0]}.")
        if after.exit_code == 0 and before.exit_code != 0 and not self._editable_failures():
            return Skip(Reason.FLAKY, "The test command's exit code varies on the same code.")
        why = "No test fails before it and passes after it."
        if after.other_tests and (not after.tests or self._editable_failures()):
            example = min(self._editable_failures() or after.other_tests)
            why += f" {example} is in no hidden file: name its file with --test-path."
        elif not after.tests and _NO_TESTS.search(after.output):
            why += " The command finds no tests."
        elif after.exit_code != 0:
            why += f" Some fail after it. {_missing(after)}"
        return Skip(Reason.NO_FAILING_TEST, why.strip())


def _missing(run: Run) -> str:
    for pattern, advice in _MISSING.items():
        if found := re.search(pattern, run.output):
            name = found[found.lastindex or 0][:100]
            return f"{advice.format(name)}, or give an --image or a --dockerfile that has it."
    return ""


def _cause(run: Run) -> str:
    last_lines = " / ".join(line.strip() for line in run.output.splitlines()[-3:] if line.strip())
    return _missing(run) or f"It ended with: {last_lines[-300:] or 'no output'}"
