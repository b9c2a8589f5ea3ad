"""Hidden tests. A container runs each check, and only the host knows what it should print.

So the agent's code has nothing to forge: printing the right answer is solving the check.
"""

import ast
import json
import math
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from ..evidence import Evidence
from ..matching import check_operators, matches, shown
from ..score import Expectation, Score, scorer
from ..workspace import Observation

ANSWER_MARK = "orchestrate-answer: "


class Check(Expectation):
    """One hidden test: what to run, and what it should give."""

    name: str
    run: str | None = None
    """A shell command, whose `stdout` is compared."""
    stdin: str = ""
    stdout: str | None = None
    python: str | None = None
    """Python that ends in an expression, whose value or exception is compared."""
    returns: Annotated[Any, AfterValidator(check_operators)] = None
    raises: str | None = None
    fresh_services: bool = Field(False, exclude_if=lambda fresh: not fresh)
    """It gets new copies of the task's services, and not those that the agent left."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.run is None) == (self.python is None):
            raise ValueError("a check has either 'run' or 'python'. Give one of them.")
        if self.run is not None and not (self.stdout or "").strip():
            raise ValueError("needs the 'stdout' to expect. An exit code alone could be forged.")
        if self.python is not None and ("returns" in self.model_fields_set) == bool(self.raises):
            raise ValueError("needs either 'returns' or 'raises'. Give one of them.")
        if self.python is not None:
            _require_last_expression(self.python)
        return self


def _require_last_expression(source: str) -> None:
    try:
        statements = ast.parse(source).body
    except SyntaxError as error:
        raise ValueError(
            f"'python' has an error on its line {error.lineno}: {error.msg}."
        ) from None
    if not statements or not isinstance(statements[-1], ast.Expr):
        raise ValueError("'python' must end in an expression, whose value is compared.")


def _inside(path: str) -> str:
    if {"", ".", ".."} & set(path.split("/")) or "\0" in path:
        raise ValueError(f"'{path}' must be a path inside the workspace, like data/input.csv.")
    return path


class Tests(Expectation):
    """A task's hidden tests, with their inputs and time limits."""

    checks: Annotated[list[Check], Field(min_length=1)]
    files: dict[Annotated[str, AfterValidator(_inside)], str] = {}
    """Inputs for the checks, laid over the captured workspace. The agent's code can read them."""
    cpu_seconds: Annotated[int, Field(ge=1)] = 10
    seconds: Annotated[float, Field(gt=0)] = 120
    allow_hosts: list[str] = Field([], exclude_if=lambda hosts: not hosts)
    """Hosts that the checks need, and the agent does not get. The user must agree."""

    @model_validator(mode="after")
    def _named_apart(self) -> Self:
        if len({check.name for check in self.checks}) < len(self.checks):
            raise ValueError("two checks have one name. Rename one.")
        return self


def _problem(check: Check, seen: Observation | None) -> str | None:
    if seen is None:
        return "was not run"
    if seen.timed_out:
        return "ran out of time or memory"
    if check.stdout is not None:
        if seen.stdout.rstrip() == check.stdout.rstrip():
            return None
        return f"printed {shown(seen.stdout)}, not {shown(check.stdout)}"
    try:
        # Two answers are no answer, or the agent's code could print every guess.
        _, answer = seen.stdout.split(ANSWER_MARK)
        [(kind, value)] = json.loads(answer, parse_float=_finite, parse_constant=_finite).items()
        did = f"{kind:.10} {shown(value)}".encode(errors="replace").decode()
    except (ValueError, AttributeError, RecursionError):
        return f"gave no usable answer (exit code {seen.exit_code}) {seen.stderr[-200:]}".strip()
    if check.raises:
        if kind == "raises" and isinstance(value, list) and check.raises in value[:8]:
            return None
        return f"{did}, but should raise {check.raises}"
    if kind == "returns" and matches(value, check.returns):
        return None
    return f"{did}, but should return {shown(check.returns)}"


def _finite(token: str) -> float:
    if not math.isfinite(number := float(token)):
        raise ValueError(token)
    return number


@scorer(version="1", reads="tests", gives=["tests_passed", "tests_share"])
def hidden_tests(evidence: Evidence, tests: Tests) -> dict[str, Score]:
    seen = {observation.name: observation for observation in evidence.observations}
    problems = []
    for check in tests.checks:
        if problem := _problem(check, seen.get(check.name)):
            problems.append(f"{check.name} {problem}")
    passed = len(tests.checks) - len(problems)
    why = "; ".join([f"{passed} of {len(tests.checks)} checks passed", *problems[:5]])
    return {
        "tests_passed": Score(value=not problems, why=why),
        "tests_share": Score(value=passed / len(tests.checks), met=not problems),
    }
