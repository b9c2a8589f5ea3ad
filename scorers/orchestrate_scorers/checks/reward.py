"""The reward that a task's own test script writes, as in Harbor's format.

Nothing that the script does or fails to do is an error, since the agent could have caused it.
"""

import json
import math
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
    collect: list[Collect] = []
    """Run in the agent's container, while its processes still live."""
    keep_processes: bool = False
    separate: Separate | None = None
    at_least: float = 1


def _numbers(seen: dict[str, Observation]) -> dict[str, float]:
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
    try:
        is_json = file.name == JSON_FILE
        given = json.loads(file.stdout) if is_json else {"reward": float(file.stdout)}
        if given and all(math.isfinite(number) for number in given.values()):
            return {name: float(number) for name, number in given.items()}
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError):
        pass
    raise ValueError(f"{file.name} holds {shown(file.stdout)}")


@scorer(version="1", reads="reward", gives=["reward", "reward_written"])
def script_reward(evidence: Evidence, expected: Reward) -> dict[str, Score]:
    try:
        numbers = _numbers({seen.name: seen for seen in evidence.observations})
    except ValueError as reason:
        return {
            "reward": Score(value=0.0, met=False, why=f"No reward: {reason}"),
            "reward_written": Score(value=False),
        }
    value = numbers.get("reward", min(numbers.values()))
    why = f"The tests gave {json.dumps(numbers)[:500]}, and {expected.at_least:g} passes."
    return {
        "reward": Score(value=value, met=value >= expected.at_least, why=why),
        "reward_written": Score(value=True),
    }
