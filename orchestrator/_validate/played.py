"""An episode as the audit plays it: scored, and never stored."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from orchestrate_scorers import workspace
from orchestrate_scorers.diagnosis import writes
from orchestrate_scorers.evidence import Evidence, TraceLine
from orchestrate_scorers.verdict import Verdict
from orchestrator._packs.format.pack_file import Step, Task
from orchestrator._world.hashing import canonical
from orchestrator._world.state import SESSION

_READING = re.compile(
    r"(?:get|read|list|search|find|look_?up|fetch|view|show)"
    r"(?![_-](?:and|or)[_-]|(?:And|Or)[A-Z])(?:$|[_A-Z-])"
)
_ITEM_OF_LIST = re.compile(r"(?:/[^/]*){3,}/\d+$")


@dataclass(frozen=True)
class Played:
    """The evidence and the verdict of one episode of an audit."""

    evidence: Evidence
    verdict: Verdict

    def hashes(self) -> list[str | None]:
        return [*(line.state_after_hash for line in self.evidence.trace), self.files_digest()]

    def changes(self) -> list[str | None]:
        """What each step did to the state, apart from `session`, and then the files."""
        diffs = (
            [change for change in line.diff if change["path"].split("/")[1] != SESSION]
            for line in self.evidence.trace
        )
        return [*map(canonical, diffs), self.files_digest()]

    def files_digest(self) -> str | None:
        files = self.evidence.last_files
        return None if files is None else workspace.digest(files)

    def why_failed(self) -> str:
        scores = self.verdict.scores
        return "; ".join(f"{name}: {scores[name].why}" for name in self.verdict.failed_checks)[:600]

    def effects(self, steps: list[Step]) -> list[list[TraceLine]]:
        """For each step, its own line and those that it caused, such as the user's or a request's."""
        trace = self.evidence.trace
        both_sides = any(step.actor == "user" for step in steps)
        calls = iter(
            [line for line in trace if not line.via and (both_sides or line.actor == "agent")]
        )
        spoken = iter([m.after_step for m in self.evidence.conversation if m.role == "agent"])
        starts = [m.after_step for m in self.evidence.conversation]
        effects: list[list[TraceLine]] = []
        for step in steps:
            if step.tool is not None:
                own = next(calls, None)
                if own is None:
                    effects.append([])
                else:
                    effects.append([own, *(c for c in trace if c.parent_step == own.step)])
                continue
            at = None
            if not both_sides and (step.say or "").strip():
                at = next(spoken, None)
            if at is None:
                effects.append([])
                continue
            until = min((start for start in starts if start > at), default=len(trace))
            following = trace[at:until]
            by_the_user = all(line.actor == "user" for line in following)
            effects.append(following if by_the_user else [])
        return effects


def is_named_as_a_read(tool: str) -> bool:
    """Such a tool may still leave a mark, as when it logs a request or marks a message as read."""
    return bool(_READING.match(tool))


def is_a_write(line: TraceLine) -> bool:
    """A read that only leaves a mark is none. One whose reply shows nothing is no read."""
    is_a_read = is_named_as_a_read(line.tool) and line.result is not None
    return writes(line) and (not is_a_read or _stores_an_argument(line))


def _stores_an_argument(line: TraceLine) -> bool:
    """As `list_item` does its price. An item added to a list is taken for a log's line."""
    stored = [
        change.get("value")
        for change in line.diff
        if change["path"].split("/")[1] != SESSION and not _ITEM_OF_LIST.match(change["path"])
    ]
    given = [value for value in leaves(line.args) if not isinstance(value, bool)]
    return any(value in given for value in leaves(stored) if not isinstance(value, bool))


def told_by_user(task: Task) -> list[str]:
    """Whether or not the reference asks. A conversation's goal is not for the agent's eyes."""
    user = task.user
    if not user:
        return [task.goal]
    facts = [[fact.value, fact.phrasings] for fact in user.facts if fact.disclose != "never"]
    said = [user.reason, user.openings, user.pushback, user.follow_ups, facts]
    actions = [action.args for action in user.actions]
    told = leaves([user.instructions, user.prompt, said, actions])
    return [str(text) for text in told]


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from leaves(item)
    elif value is not None:
        yield value
