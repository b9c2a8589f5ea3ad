"""Lines an episode up with its task's reference, to see what is extra, missing or out of place."""

import json
import re
from collections.abc import Callable, Hashable, Sequence

from orchestrate_scorers.same_call import with_defaults
from orchestrate_scorers.task_context import Tools

from .acts import Act, Call, Words, is_editable

_SAME = 10.0
_TIE = 1e-6


class Alignment:
    """Pairs each act of the reference with at most one of the episode's, keeping both orders."""

    def __init__(self, acts: Sequence[Act], reference: Sequence[Act], tools: Tools) -> None:
        self.acts = list(acts)
        self._own = list(filter(is_editable, acts))
        self._wanted = list(filter(is_editable, reference))
        every = [*self._own, *self._wanted]
        self._identity = {act: _identity(act, tools) for act in every}
        self._terms = {act: _terms(act) for act in every}

        exact = self._best_pairs(lambda own, wanted: _SAME * self.is_same(own, wanted))
        self.misplaced = self._twins_outside(exact)
        """By the reference's act: the same one in the episode, which is somewhere else."""
        self.partners = self._best_pairs(self._weight)
        """By the reference's act: the episode's that stands for it, the same or not."""
        same = {wanted: own for wanted, own in self.partners.items() if self.is_same(own, wanted)}
        same |= self.misplaced
        self.missing = [act for act in self._wanted if act not in same]
        self.extra = [act for act in self._own if act not in same.values()]

    def is_same(self, one: Act, other: Act) -> bool:
        return self._identity[one] == self._identity[other]

    def likeness(self, one: Act, other: Act) -> float:
        """From 0 to 1."""
        terms, others = self._terms[one], self._terms[other]
        return len(terms & others) / (len(terms | others) or 1)

    def gap(self, wanted: Act) -> list[Act]:
        """The acts before any of which this one of the reference's would be in its order."""
        index = self._wanted.index(wanted)
        earlier = self._anchors(self._wanted[:index])
        later = self._anchors(self._wanted[index + 1 :])
        opening = next(n for n, act in enumerate(self.acts) if not _is_users(act))
        start = self.acts.index(earlier[-1]) + 1 if earlier else opening
        end = self.acts.index(later[0]) if later else len(self.acts) - 1
        return self.acts[start : end + 1]

    def _anchors(self, wanted: Sequence[Act]) -> list[Act]:
        """Words that are merely alike say little of where a thing belongs."""
        pairs = [(self.partners[act], act) for act in wanted if act in self.partners]
        return [own for own, act in pairs if isinstance(own, Call) or self.is_same(own, act)]

    def _weight(self, own: Act, wanted: Act) -> float:
        if wanted in self.misplaced or own in self.misplaced.values():
            return 0
        if self.is_same(own, wanted):
            return _SAME
        if isinstance(own, Call) and isinstance(wanted, Call):
            return (own.line.tool == wanted.line.tool) * (2 + self.likeness(own, wanted))
        if isinstance(own, Words) and isinstance(wanted, Words):
            return 0.1 + self.likeness(own, wanted)
        return 0

    def _twins_outside(self, pairs: dict[Act, Act]) -> dict[Act, Act]:
        spare = [act for act in self._own if act not in pairs.values()]
        twins = {}
        for wanted in (act for act in self._wanted if act not in pairs):
            if twin := next((own for own in spare if self.is_same(own, wanted)), None):
                spare.remove(twin)
                twins[wanted] = twin
        return twins

    def _best_pairs(self, weight: Callable[[Act, Act], float]) -> dict[Act, Act]:
        """Of equal acts the first is paired, so that it is the repeat which is extra or missing."""
        Best = tuple[float, tuple[tuple[Act, Act], ...]]
        above: list[Best] = [(0, ())] * (len(self._wanted) + 1)
        for row, own in enumerate(self._own):
            current: list[Best] = [(0, ())]
            for column, wanted in enumerate(self._wanted):
                options = [above[column + 1], current[column]]
                if worth := weight(own, wanted):
                    lateness = _TIE * (row + column)
                    worth += -lateness if worth == _SAME else lateness
                    total, pairs = above[column]
                    options.append((total + worth, (*pairs, (wanted, own))))
                current.append(max(options, key=lambda option: option[0]))
            above = current
        return dict(above[-1][1])


def _is_users(act: Act) -> bool:
    return isinstance(act, Words) and not is_editable(act)


def _identity(act: Act, tools: Tools) -> Hashable:
    if isinstance(act, Words):
        return act.text
    assert isinstance(act, Call)
    args = with_defaults(act.line.tool, act.line.args, tools)
    whole = json.loads(json.dumps(args, default=str), parse_int=float)
    return act.line.actor, act.line.tool, json.dumps(whole, sort_keys=True)


def _terms(act: Act) -> set[str]:
    text = ""
    if isinstance(act, Words):
        text = act.text
    elif isinstance(act, Call):
        text = json.dumps(act.line.args, ensure_ascii=False)
    return set(re.findall(r"\w+", text.casefold()))
