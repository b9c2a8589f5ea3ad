"""Scores a change of words on the evidence at hand, so that few of them need a container."""

import dataclasses
from collections.abc import Sequence

from orchestrate_scorers.evidence import Evidence, Message, TraceLine
from orchestrate_scorers.judges.words.points import SCORERS
from orchestrate_scorers.score import Score, Scorer
from orchestrator._episode.variants.outcome import played, with_variant
from orchestrator._packs.pack import Pack

from .acts import Act, Words, items_of, words_in
from .changes import Change
from .replays import Replayed


class Screen:
    """Knows which of an episode's failed checks turn on what was said."""

    def __init__(self, base: Replayed, pack: Pack, reference: Sequence[Act]) -> None:
        self._base = base
        seed = base.evidence.seed
        self._criteria = pack.criteria(pack.tasks(seed)[base.evidence.task_id])
        self._failed = set(base.verdict.failed_checks)
        deciding = [one for one in pack.scorers(seed) if self._failed.intersection(one.gives)]
        silent = [act for act in base.acts if not isinstance(act, Words)]
        probes = [self._evidence(silent), self._evidence([*base.acts, *words_in(reference)])]
        self._scorers = [one for one in deciding if self._reads_words(one, probes)]
        self.words_matter = bool(self._scorers or base.variant)

    def mended_by(self, change: Change) -> int:
        """How many of the failed checks would pass, if all else went as it did."""
        evidence = self._evidence(change.applied(self._base.acts))
        scores: dict[str, Score] = {}
        for scorer in self._scorers:
            scores |= self._scores(scorer, evidence)
        if variant := self._base.variant:
            outcome = played(variant, evidence, variant.met_at)
            scores = with_variant(self._base.verdict, outcome).scores | scores
        return sum(scores[name].passes is not False for name in self._failed & scores.keys())

    def _reads_words(self, scorer: Scorer, probes: Sequence[Evidence]) -> bool:
        if scorer in SCORERS.values():
            return True
        now = self._scores(scorer, self._base.evidence)
        return any(self._scores(scorer, probe) != now for probe in probes)

    def _scores(self, scorer: Scorer, evidence: Evidence) -> dict[str, Score]:
        try:
            return scorer(evidence, self._criteria)
        except Exception:  # A pack's scorer need not cope with an episode that never happened.
            return {}

    def _evidence(self, acts: Sequence[Act]) -> Evidence:
        evidence = self._base.evidence
        own = {id(line) for line in evidence.trace}
        said = [message for message in evidence.conversation if message.role == "system"]
        done = 0
        for item in (item for act in acts for item in items_of(act)):
            if isinstance(item, Message):
                said.append(item.model_copy(update={"after_step": done}))
            elif isinstance(item, TraceLine) and id(item) in own:
                done = item.step
        return dataclasses.replace(evidence, conversation=said)
