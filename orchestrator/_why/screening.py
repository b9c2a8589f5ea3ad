"""Scores changes on the evidence at hand, so that those which cannot help need no container."""

import dataclasses
from collections.abc import Sequence

from orchestrate_scorers.evidence import Evidence, Message, TraceLine
from orchestrate_scorers.judges.words.points import SCORERS
from orchestrate_scorers.score import Score, Scorer
from orchestrator._episode.variants.outcome import played, with_variant
from orchestrator._packs.pack import Pack

from .acts import Act, Call, Words, calls_in, items_of, words_in
from .changes import Change
from .replays import Replayed


class Screen:
    """Knows which of an episode's failed checks turn on what was said, or on what was read."""

    def __init__(self, base: Replayed, pack: Pack, reference: Sequence[Act]) -> None:
        self._base = base
        seed = base.evidence.seed
        task = pack.tasks(seed)[base.evidence.task_id]
        self._criteria = pack.criteria(task)
        self._failed = set(base.verdict.failed_checks)
        deciding = [one for one in pack.scorers(seed) if self._failed.intersection(one.gives)]
        silent = [act for act in base.acts if not isinstance(act, Words)]
        probes = [self._evidence(silent), self._evidence([*base.acts, *words_in(reference)])]
        self._scorers = [
            one for one in deciding if one in SCORERS.values() or self._notices(one, probes)
        ]
        self.words_matter = bool(self._scorers or base.variant)
        # Where faults are planted, a read may decide which later call meets one.
        self._reads_matter = bool(base.blamed or base.variant or task.faults) or any(
            self._notices(one, self._with_other_reads(reference)) for one in deciding
        )

    def is_idle(self, change: Change) -> bool:
        """It only changes what was read, and no failed check looks at that."""
        involved = [act for act in (change.removed, change.added) if act]
        if change.kind == "move":
            involved = [change.at, change.needed_first or change.at]
        return not self._reads_matter and all(map(_leaves_no_mark, involved))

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

    def _with_other_reads(self, reference: Sequence[Act]) -> list[Evidence]:
        """With none of its own, and with the reference's before and after them."""
        evidence = self._base.evidence
        own = {call.line.step for call in calls_in(self._base.acts) if _leaves_no_mark(call)}
        wanted = [call.line for call in calls_in(reference) if _leaves_no_mark(call)]
        first, last = (
            [line.model_copy(update={"step": step}) for line in wanted]
            for step in (0, len(evidence.trace))
        )
        fewer = [line for line in evidence.trace if line.step not in own]
        traces = fewer, [*first, *evidence.trace, *last]
        return [dataclasses.replace(evidence, trace=trace) for trace in traces]

    def _notices(self, scorer: Scorer, probes: Sequence[Evidence]) -> bool:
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


def _leaves_no_mark(act: Act) -> bool:
    return isinstance(act, Call) and act.is_a_plain_read and not act.line.diff
