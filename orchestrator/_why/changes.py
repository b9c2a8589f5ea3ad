"""One small change to an episode."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from .acts import Act, Call

Kind = Literal["drop", "correct", "add", "move", "replace", "say", "unsay", "reword"]


@dataclass(frozen=True, eq=False)
class Change:
    """Takes an act out, puts one in, or both."""

    kind: Kind
    at: Act
    """The recorded act that is at fault, or before which something is missing."""
    removed: Act | None = None
    added: Act | None = None
    before: Act | None = None
    """Where `added` goes. Default: just before `at`."""
    also_added: Sequence[Act] = ()
    """Further calls that go in with it."""
    followers: Mapping[object, Act] = field(default_factory=dict)
    """By key: other acts that change with it, such as words that repeat a corrected value."""
    needed_first: Act | None = None
    """Of a move: what `at` had to wait for."""
    first_try: Act | None = None
    """Of a repeat: the call that it repeats."""

    @property
    def step(self) -> int:
        return self.at.place if self.kind == "add" else self.at.step

    @property
    def involves_a_call(self) -> bool:
        return any(isinstance(act, Call) for act in (self.removed, self.added, self.needed_first))

    def applied(self, acts: Sequence[Act]) -> list[Act]:
        changed: list[Act] = []
        for act in acts:
            if self.added and act.key is (self.before or self.at).key:
                changed += [self.added, *self.also_added]
            if not self.removed or act.key is not self.removed.key:
                changed.append(self.followers.get(act.key, act))
        return changed

    def fits(self, acts: Sequence[Act]) -> bool:
        keys = {act.key for act in acts}
        return all(act.key in keys for act in (self.at, self.removed, self.before) if act)


def in_place_of(kind: Kind, old: Act, new: Act) -> Change:
    return Change(kind, old, removed=old, added=new)
