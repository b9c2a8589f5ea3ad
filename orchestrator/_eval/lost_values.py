"""Keeps a masked value that cannot be put back from moving a score.

A scorer saw the real value when the episode was played, and would now see only its token.
"""

import contextlib
import dataclasses
from collections.abc import Collection, Mapping
from typing import Any

from orchestrate_scorers.diagnosis import leaves
from orchestrate_scorers.evidence import Evidence
from orchestrate_scorers.judges.words import rulings
from orchestrate_scorers.judges.words.points import points_in
from orchestrate_scorers.score import Score, Scorer
from orchestrate_scorers.verdict import VETOES
from orchestrator._episode.results import Result
from orchestrator._redaction.fields import is_value
from orchestrator._redaction.tokens import Secrets
from orchestrator._store import same_scoring
from orchestrator._store.compatibility import Identity


class RestsOnLostValue(Exception):
    """A deciding scorer has changed, and the evidence cannot answer it."""


@dataclasses.dataclass(frozen=True)
class MaskedEpisode:
    """A scored episode in whose evidence some tokens remain."""

    result: Result
    evidence: Evidence
    recorded: Mapping[str, Score]
    lost: Collection[str]
    """The tokens."""

    def scorers(
        self, old: Identity, new: Identity, anew: Collection[Scorer], stale: Collection[Scorer]
    ) -> list[Scorer]:
        """The new pack's, where each unchanged one gives what it gave.

        `anew` have fresh evidence. What `stale` gave rests on rulings that no longer count.
        """
        task_id, seed = self.result.task_id, self.result.seed
        before, after = (run.pack.criteria(run.pack.tasks(seed)[task_id]) for run in (old, new))
        earlier = {scorer.name: scorer for scorer in old.pack.scorers(seed)}
        deciding = {*after["reward_basis"], *VETOES}
        scorers = []
        for scorer in new.pack.scorers(seed):
            was = earlier.get(scorer.name)
            is_alike = was and same_scoring.scores_alike(old.manifest, was, before, scorer, after)
            if scorer in anew:
                scorers.append(scorer)
            elif is_alike and scorer not in stale:
                scorers.append(self._as_recorded(scorer, after))
            elif deciding.isdisjoint(scorer.gives) or self._can_answer(was, before, scorer, after):
                scorers.append(scorer)
            else:
                raise RestsOnLostValue(scorer.name)
        return scorers

    def _as_recorded(self, scorer: Scorer, criteria: Mapping[str, Any]) -> Scorer:
        # It may give more scores than it declares.
        names = [*scorer.gives, *self._given_today(scorer, criteria)]

        def recorded(evidence: Evidence) -> dict[str, Score]:
            return {name: self.recorded[name] for name in names if name in self.recorded}

        if not self.recorded.keys() >= set(scorer.gives):
            return scorer
        recorded.__name__ = scorer.name
        return dataclasses.replace(scorer, function=recorded, reads=None, takes_context=False)

    def _can_answer(
        self, was: Scorer | None, before: Mapping[str, Any], now: Scorer, after: Mapping[str, Any]
    ) -> bool:
        """Not if the scorer now asks about a lost value, or no longer gives what it gave."""
        expected = [value for _, value in leaves(after.get(now.reads or "")) if is_value(value)]
        if not Secrets(expected).by_token.keys().isdisjoint(self.lost):
            return False
        if not was:
            return True
        again = self._given_today(was, before)
        return all(
            name in again and again[name].passes == self.recorded[name].passes
            for name in was.gives
            if name in self.recorded
        )

    def _given_today(self, scorer: Scorer, criteria: Mapping[str, Any]) -> dict[str, Score]:
        with contextlib.suppress(Exception, SystemExit):  # It may trip over a token.
            given = scorer(self.evidence, criteria)
            points = points_in(self.evidence, criteria, [scorer], given)
            return given | rulings.apply(points, given, self.evidence._judgements).scores
        return {}
