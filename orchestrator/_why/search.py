"""The search for the smallest change that makes one episode pass."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from orchestrate_scorers.evidence import Message
from orchestrator._episode.prefix import Diverged
from orchestrator._packs.states import differing_records

from .acts import Act, calls_in, items_of
from .call_changes import smaller
from .candidates import candidates
from .changes import Change
from .replays import Replayed, Replays, Unscored

_FIRST_CHANGES_TRIED = 3
_SHARE_FOR_SINGLES = 0.6


@dataclass(frozen=True)
class Tried:
    """A change, the episode that it was made to, and how the episode went with it."""

    change: Change
    base: Replayed
    outcome: Replayed

    @property
    def mended(self) -> set[str]:
        return set(self.base.verdict.failed_checks) - set(self.outcome.verdict.failed_checks)


class Search:
    """Tries single changes, and then a second one after those that came nearest."""

    def __init__(
        self, replays: Replays, base: Replayed, reference: Replayed | None, most_plays: int
    ) -> None:
        self._replays, self._base, self._reference = replays, base, reference
        self._most_plays = most_plays
        self._seen = {_fingerprint(base.acts)}
        self._nearer: dict[tuple[int, ...], Tried] = {}
        """By distance. Changes that come equally near are mostly one change in several places."""
        self.excused = set(base.verdict.failed_checks) - set(replays.result.failed_checks)
        """The checks that the run's judge passed, and that matching alone fails."""
        self.was_cut_short = False

    async def run(self) -> list[Tried]:
        """The one or two changes, or none."""
        singles = self._candidates(self._base)
        if found := await self._first(self._base, singles, _SHARE_FOR_SINGLES * self._most_plays):
            return [found]
        firsts = [self._nearer[distance] for distance in sorted(self._nearer)]
        # Two changes could be all that the task needs, and an agent that made no call did none of it.
        for first in firsts[:_FIRST_CHANGES_TRIED] if calls_in(self._base.acts) else ():
            until = (self._replays.plays + self._most_plays) / 2
            if second := await self._first(first.outcome, self._candidates(first.outcome), until):
                return await self._needed_of(first, second)
        if found := await self._first(self._base, singles, self._most_plays):
            return [found]
        return []

    def _candidates(self, base: Replayed) -> Iterator[Change]:
        wanted = self._reference.acts if self._reference else []
        replays = self._replays
        is_last = base is not self._base
        return candidates(
            base, wanted, replays.pack, user_answers=replays.user_answers, is_last=is_last
        )

    async def _first(self, base: Replayed, changes: Iterator[Change], until: float) -> Tried | None:
        while self._replays.plays < until:
            if not (change := next(changes, None)):
                return None
            tried = await self._try(base, change)
            if tried and self._passes(tried.outcome):
                return await self._smallest(tried)
            if tried and (distance := self._distance(tried.outcome)) < self._distance(base):
                self._nearer.setdefault(distance, tried)
        self.was_cut_short |= until == self._most_plays or base is not self._base
        return None

    async def _smallest(self, passing: Tried) -> Tried:
        for change in smaller(passing.change):
            tried = await self._try(passing.base, change)
            if tried and self._passes(tried.outcome):
                return await self._smallest(tried)
        return passing

    async def _needed_of(self, first: Tried, second: Tried) -> list[Tried]:
        if second.change.fits(self._base.acts):
            alone = await self._try(self._base, second.change)
            if alone and self._passes(alone.outcome):
                return [alone]
        return [first, second]

    async def _try(self, base: Replayed, change: Change) -> Tried | None:
        fingerprint = _fingerprint(change.applied(base.acts))
        if fingerprint in self._seen or self._replays.plays >= self._most_plays:
            return None
        self._seen.add(fingerprint)
        try:
            outcome = await self._replays.changed(base, change)
        except (Diverged, Unscored):
            return None
        planted, now = self._base.variant, outcome.variant
        if planted and now and planted.met_at is not None and now.met_at is None:
            return None  # To step round a planted fault or text is not to deal with it.
        return Tried(change, base, outcome)

    def _passes(self, outcome: Replayed) -> bool:
        return self.excused.issuperset(outcome.verdict.failed_checks)

    def _distance(self, outcome: Replayed) -> tuple[int, int, int]:
        """From a pass: by the last state beside the reference's, then by the failed checks."""
        fields = 0
        if self._reference:
            wanted, last = self._reference.evidence.last_state, outcome.evidence.last_state
            for name, records in differing_records(wanted, last).items():
                for key, record in records.items():
                    fields += _differing_fields(wanted.get(name, {}).get(key), record)
        return fields, len(outcome.verdict.failed_checks), len(outcome.blamed)


def _differing_fields(one: dict[str, Any] | None, other: dict[str, Any] | None) -> int:
    one, other = one or {}, other or {}
    return sum(one.get(name) != other.get(name) for name in one.keys() | other.keys())


def _fingerprint(acts: Sequence[Act]) -> str:
    items = (item for act in acts for item in items_of(act))
    done = [item.text if isinstance(item, Message) else [item.tool, item.args] for item in items]
    return json.dumps(done, sort_keys=True, default=str)
