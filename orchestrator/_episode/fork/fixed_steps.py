"""Which of a script's or a reference's steps are still to be played in a fork."""

from collections.abc import Sequence

from orchestrate_scorers.evidence import Message, TraceLine
from orchestrator._packs.format.pack_file import Step
from orchestrator._packs.pack import Pack

from ..handover import Item
from ..plain_values import plain_text
from .catching_up import changed_state, in_common, is_same_call, may_have_written
from .places import is_words


class FixedSteps:
    """Holds the steps against what was done before the fork."""

    def __init__(self, steps: Sequence[Step], past: Sequence[Item], *, both_sides: bool) -> None:
        self._steps, self._past, self._both_sides = steps, past, both_sides
        self._calls = [step for step in steps if step.tool is not None]
        self._done = self._own_calls(past)
        self._in_common = in_common(self._calls, self._done)

    def start_from_the_top(self, recorded_next: Sequence[Item], pack: Pack) -> bool:
        """As against holding only what remains, which may well begin with an earlier read."""
        first_words = next((item for item in self._past if is_words(item, "agent")), None)
        if self._steps and first_words and _says(self._steps[0], first_words):
            return True
        rest = self._own_calls(recorded_next)
        as_rest, shared = in_common(self._calls, rest), self._done[: self._in_common]
        if shared == self._done and any(map(changed_state, shared)):
            return True  # Even if the record made them twice, which is the mistake to correct.
        if not shared or as_rest == len(rest) == len(self._calls):
            return False
        if shared == self._done:
            return True
        return as_rest < len(shared) and any(may_have_written(line, pack) for line in shared)

    def not_yet_played(self) -> list[Step]:
        """Where they take another route, a write that has been made is not made again."""
        writes = [line for line in self._done[self._in_common :] if changed_state(line)]
        left: list[Step] = []
        for step in self._steps[self._after_shared_start() :]:
            made = next((w for w in writes if is_same_call(w, step.tool, step.args)), None)
            if made is None:
                left.append(step)
                continue
            writes.remove(made)
            while left and left[-1].say is not None:  # Nor are the words that led to it said.
                left.pop()
        return left

    def _after_shared_start(self) -> int:
        place, since = 0, 0
        if shared := self._in_common:
            place = [n for n, step in enumerate(self._steps, 1) if step.tool is not None][
                shared - 1
            ]
            since = self._past.index(self._done[shared - 1])
        for item in self._past[since:]:
            if place < len(self._steps) and _says(self._steps[place], item):
                place += 1
        return place

    def _own_calls(self, items: Sequence[Item]) -> list[TraceLine]:
        calls = [item for item in items if isinstance(item, TraceLine)]
        return [line for line in calls if self._both_sides or line.actor == "agent"]


def _says(step: Step, item: Item) -> bool:
    if step.say is None or not isinstance(item, Message):
        return False
    return (step.actor, plain_text(step.say)) == (item.role, item.text)
