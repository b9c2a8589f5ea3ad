"""The changes to an episode's calls that are worth trying, the likeliest first."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from typing import TypeVar

from orchestrate_scorers.diagnosis import leaves
from orchestrator._validate.played import is_named_as_a_read

from .acts import Act, Call, Words, calls_in, words_in
from .alignment import Alignment
from .carry import differing, is_telling, text_with_values, with_values
from .changes import Change, in_place_of

A = TypeVar("A", bound=Act)

_PARTNERS_TRIED = 3


class CallChanges:
    """Those that bring an episode nearer to the reference come before those that only might help."""

    def __init__(self, alignment: Alignment, blamed: Sequence[Call]) -> None:
        self._alignment, self._acts, self._blamed = alignment, alignment.acts, blamed
        self._extra, self._missing = calls_in(alignment.extra), calls_in(alignment.missing)

    def toward_reference(self) -> Iterator[Change]:
        """An edit that both removes a wrong act and supplies the right one is the likelier."""
        yield from self._moves()
        yield from self._corrections()
        yield from self._replacements()
        for call in reversed(self._extra):
            yield self.dropped(call)
        for wanted in self._missing:
            yield added(wanted, self._places(wanted)[0])

    def others(self) -> Iterator[Change]:
        """Calls that the reference makes too, and the missing ones at other places."""
        for call in reversed(calls_in(self._acts)):
            if call in self._blamed and call not in self._extra:
                yield self.dropped(call)
        writing = sorted(self._missing, key=lambda call: call.is_a_plain_read)
        for wanted in writing:
            for place in self._places(wanted)[1:]:
                yield added(wanted, place)

    def skipped_reads(self) -> Iterator[Change]:
        """To act before looking is one mistake, however many reads it leaves out."""
        for call in self._blamed[:1] or filter(_acts, calls_in(self._acts)):
            reads = [read for read in self._due_before(call) if read.is_a_plain_read]
            if len(reads) > 1:
                yield Change("add", call, added=reads[0], also_added=reads[1:])

    def cut_off_work(self) -> Iterator[Change]:
        """The right decision, made too early by a terminal call, is one mistake too.

        A call with no arguments decides nothing: its agent only stopped with much undone.
        """
        for call in calls_in(self._acts):
            is_the_decision = call.ends and call.line.args and call not in self._extra
            if is_the_decision and len(due := self._due_before(call)) > 1:
                yield Change("add", call, added=due[0], also_added=due[1:])

    def _due_before(self, call: Call) -> list[Call]:
        return [placed(one, call) for one in self._missing if call in self._alignment.gap(one)]

    def dropped(self, call: Call) -> Change:
        tries = [
            other
            for other in calls_in(self._acts[: self._acts.index(call)])
            if self._alignment.is_same(other, call)
            or (other.line.tool == call.line.tool and other.line.fault == "lost_reply")
        ]
        return Change("drop", call, removed=call, first_try=tries[-1] if tries else None)

    def _moves(self) -> Iterator[Change]:
        misplaced = self._alignment.misplaced
        moves = [self._moved(own, wanted) for wanted, own in misplaced.items()]
        yield from sorted(filter(None, moves), key=lambda move: self._acts.index(move.at))
        if len(misplaced) == 2:
            early, late = sorted(misplaced.values(), key=self._acts.index)
            exchanged = {early.key: late, late.key: early}
            yield Change("move", early, followers=exchanged, needed_first=late)

    def _moved(self, own: Act, wanted: Act) -> Change | None:
        """The fault is with the act that came too early, whichever of the two is moved."""
        gap, position = self._alignment.gap(wanted), self._acts.index(own)
        if position < self._acts.index(gap[0]):
            awaited = self._acts[self._acts.index(gap[0]) - 1]
            return Change("move", own, own, own, before=gap[0], needed_first=awaited)
        if own in gap:
            return None
        jumped = self._acts[self._acts.index(gap[0]) : position]
        suspects = [*self._alignment.misplaced.values(), *self._blamed]
        early = next((act for act in gap if act in suspects), gap[-1])
        if len(gap) > 1:
            early = next((act for act in jumped if act in self._blamed), early)
        return Change("move", early, own, own, needed_first=own)

    def _corrections(self) -> Iterator[Change]:
        ranked = []
        for wanted in self._missing:
            partner = self._alignment.partners.get(wanted)
            fitting = [call for call in self._extra if call.line.tool == wanted.line.tool]
            fitting.sort(key=lambda c: (c is not partner, -self._alignment.likeness(c, wanted)))
            ranked += [(n, call, wanted) for n, call in enumerate(fitting[:_PARTNERS_TRIED])]
        for _, call, wanted in sorted(ranked, key=lambda found: found[0]):
            right = dataclasses.replace(
                call.with_args(wanted.line.args), may_write=wanted.may_write
            )
            change = in_place_of("correct", call, right)
            yield change
            if followers := self._repeating(call, right):
                yield dataclasses.replace(change, followers=followers)

    def _repeating(self, call: Call, right: Call) -> dict[object, Act]:
        """The words and the later calls that hold the wrong values, with the right ones."""
        now = dict(differing(call.line.args, right.line.args))
        followers: dict[object, Act] = {}
        for words in words_in(self._acts):
            if (text := text_with_values(words.text, now)) != words.text:
                followers[words.key] = words.saying(text)
        for later in calls_in(self._acts[self._acts.index(call) + 1 :]):
            args = with_values(later.line.args, now)
            if later in self._extra and args != later.line.args:
                followers[later.key] = later.with_args(args)
        return followers

    def _replacements(self) -> Iterator[Change]:
        for call, wanted in itertools.product(self._extra, self._missing):
            if call.line.tool == wanted.line.tool or call.line.actor != wanted.line.actor:
                continue
            is_in_its_place = self._alignment.gap(wanted)[:-1] == [call]
            if is_in_its_place or (_acts(wanted) and _are_rivals(call, wanted)):
                yield in_place_of("replace", call, placed(wanted, call))

    def _places(self, wanted: Call) -> list[Act]:
        """As late as its order allows, but before the call that needs it and the closing words."""
        gap = self._alignment.gap(wanted)
        places: list[Act] = [
            call for call in calls_in(gap) if call in self._blamed or call.ends or call.hands_off
        ]
        if gap[-1] is self._acts[-1]:
            closing = list(itertools.takewhile(lambda a: isinstance(a, Words), reversed(gap[:-1])))
            places += [*closing[1:2], *closing]
        places += [gap[-1], *self._blamed, gap[0]]
        places += [call for call in reversed(calls_in(self._acts)) if _acts(call)]
        return list(dict.fromkeys(places))


def _acts(call: Call) -> bool:
    return call.may_write or call.ends


def _are_rivals(call: Call, wanted: Call) -> bool:
    """Unrelated writes, one extra and one missing, are two mistakes and not one."""
    is_a_refused_write = call.line.error is not None and not is_named_as_a_read(call.line.tool)
    if not (_acts(call) or is_a_refused_write):
        return False
    own, others = ([value for _, value in leaves(one.line.args)] for one in (call, wanted))
    return call.ends or any(is_telling(value) and value in others for value in own)


def placed(wanted: A, at: Act) -> A:
    """A copy of an act from elsewhere, for this place in the episode."""
    return dataclasses.replace(wanted, place=at.place, key=object())


def added(wanted: Call, before: Act) -> Change:
    return Change("add", before, added=placed(wanted, before))


def smaller(change: Change) -> Iterator[Change]:
    """What would do less in the same place."""
    old, new = change.removed, change.added
    if new and change.also_added:
        calls = [new, *change.also_added]
        for spared in calls:
            first, *rest = (call for call in calls if call is not spared)
            yield dataclasses.replace(change, added=first, also_added=rest)
    if not isinstance(old, Call) or not isinstance(new, Call) or change.kind == "move":
        return
    if change.kind == "correct" and isinstance(old.line.args, dict):
        names = changed_arguments(old, new)
        for name in names if len(names) > 1 else ():
            args = {key: value for key, value in new.line.args.items() if key != name}
            args |= {key: value for key, value in old.line.args.items() if key == name}
            yield dataclasses.replace(change, added=new.with_args(args))
    if not change.first_try:
        yield Change("drop", old, removed=old)


def changed_arguments(old: Call, new: Call) -> list[str]:
    was, now = old.line.args, new.line.args
    if not isinstance(was, dict):
        return list(now)
    return [name for name in {**now, **was} if was.get(name, ...) != now.get(name, ...)]
