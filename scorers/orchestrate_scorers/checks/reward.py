"""The reward that a task's own test script writes, as in Harbor's format.

Nothing that the script does or fails to do is an error, since the agent could have caused it.
"""

import json
import math
import re
from typing import Annotated, Any

from pydantic import Field

from ..evidence import Evidence
from ..matching import shown
from ..score import Expectation, Score, scorer
from ..workspace import Observation

SCRIPT = "/tests/test.sh"
JSON_FILE, TEXT_FILE = "/logs/verifier/reward.json", "/logs/verifier/reward.txt"
OBSTACLE = "/tests"
"""Names the observation that says why the script could not be run to its end."""

_LOST_NUMBER = re.compile(r"\s*([-+]?([\d.,]+(e[-+]?\d+)?%?|nan|inf(inity)?)|true|false)?\s*", re.I)
_REMARK = re.compile(r"error|exception|message|note|reason|detail|comment|output|log$", re.I)

Seconds = Annotated[float, Field(gt=0)]


class Collect(Expectation):
    """A command that saves something from the agent's container for the tests."""

    run: str
    seconds: Seconds = 60
    user: str | None = None


class Artifact(Expectation):
    """A path that is copied from the agent's container to the tests' own."""

    path: Annotated[str, Field(min_length=1)]
    exclude: list[str] = []


class Separate(Expectation):
    """A container of their own for the tests, and what is copied into it."""

    artifacts: list[Artifact] = []
    sandbox: dict[str, Any] | None = None
    """Default: the task's."""


class Reward(Expectation):
    """How a task's test script is run, and the reward that passes."""

    folder: str | None = None
    """The pack's folder that becomes /tests. Without one, a separate image holds the tests."""
    seconds: Seconds = 600
    user: str | None = None
    """Default: the image's."""
    env: dict[str, str] = {}
    allow_hosts: list[str] = Field([], exclude_if=lambda hosts: not hosts)
    """Hosts that the script needs, and the agent does not get. The user must agree."""
    login: bool = Field(True, exclude_if=lambda login: login)
    """Whether the script gets the profile's variables, in a pack with `shell.login`."""
    collect: list[Collect] = []
    """Run in the agent's container, while its processes still live."""
    keep_processes: bool = False
    separate: Separate | None = None
    at_least: float = 1


def _written(seen: dict[str, Observation]) -> dict[str, Any]:
    """Raises ValueError, with the reason why there is no reward."""
    if OBSTACLE in seen:
        raise ValueError(seen[OBSTACLE].stderr)
    if SCRIPT not in seen:
        raise ValueError("the agent's container did not last until the tests")
    if seen[SCRIPT].timed_out:
        raise ValueError("the tests ran out of time")
    file = seen.get(JSON_FILE) or seen.get(TEXT_FILE)
    if file is None:
        raise ValueError(f"the tests wrote none. They ended with: {seen[SCRIPT].stdout[-300:]!r}")
    text = file.stdout.removeprefix("\ufeff")
    try:
        is_json = file.name == JSON_FILE
        given = json.loads(text, strict=False) if is_json else {"reward": float(text)}
        if isinstance(given, dict) and _is_sound(given):
            return given
    except (ValueError, RecursionError):
        pass
    raise ValueError(f"{file.name} holds {shown(file.stdout)}")


def _is_number(value: Any) -> bool:
    try:
        return math.isfinite(value)
    except (TypeError, OverflowError):
        return False


def _is_sound(given: dict[str, Any]) -> bool:
    """With no `reward` the lowest number decides, so none may have turned into a detail."""
    details = {name: value for name, value in given.items() if not _is_number(value)}
    if any(isinstance(value, int | float) for value in details.values()):  # As NaN.
        return False
    if "reward" in given:
        return "reward" not in details
    return len(details) < len(given) and not any(map(_may_be_a_score, details.items()))


def _may_be_a_score(detail: tuple[str, Any]) -> bool:
    name, value = detail
    if name.strip().lower() in ("reward", "rewards"):
        return True
    lost = value is None or (isinstance(value, str) and bool(_LOST_NUMBER.fullmatch(value)))
    return lost and not _REMARK.search(name)


@scorer(version="2", reads="reward", gives=["reward", "reward_written"])
def script_reward(evidence: Evidence, expected: Reward) -> dict[str, Score]:
    try:
        given = _written({seen.name: seen for seen in evidence.observations})
    except ValueError as reason:
        return {
            "reward": Score(value=0.0, met=False, why=f"No reward: {reason}"),
            "reward_written": Score(value=False),
        }
    numbers = {name: float(value) for name, value in given.items() if _is_number(value)}
    value = numbers.get("reward", min(numbers.values()))
    why = f"The tests gave {json.dumps(numbers)[:500]}, and {expected.at_least:g} passes."
    if details := {name: one for name, one in given.items() if name not in numbers}:
        why += f" Details: {_whole_values(details)}"
    return {
        "reward": Score(value=value, met=value >= expected.at_least, why=why),
        "reward_written": Score(value=True),
    }


def _whole_values(details: dict[str, Any]) -> str:
    """A value is shown whole or not at all, since masking would miss a secret that was cut."""
    parts, room = [], 2000
    for name, value in details.items():
        try:
            part = json.dumps({name: value}, ensure_ascii=False)[1:-1]
        except RecursionError:
            continue
        if len(part) <= room:
            parts.append(part.encode(errors="replace").decode())
            room -= len(part)
    if left_out := len(details) - len(parts):
        parts.append(f"and {left_out:,} more in the evidence")
    return ", ".join(parts)
