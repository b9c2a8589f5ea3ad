"""A run's figures over the tasks that an audit found sound."""

from orchestrator._episode.results import Result
from orchestrator._store.figure_stamps import AuditStamp, Flaw, Standing
from orchestrator._store.manifest import Manifest

from .groups import Figures, Group
from .headline import Headline, headline_totals
from .repeated_trials import by_k, pass_hat_ks


class Sound(Figures):
    """The figures over the tasks that an audit found sound, and which others it leaves out."""

    pass_hat_k: dict[str, float | None]
    upper_bound_passes: int
    figures: dict[str, Headline]
    unsound: dict[str, list[Flaw]]
    unknown: dict[str, Standing]
    """Left out too, as the audit says nothing of them."""
    waived: list[str]
    partly_audited: list[str]
    pack_edited: bool
    """Since the audit. A task's digest would not show a change to the pack's own scorers."""


class SoundTotals:
    """Running totals over the tasks that an audit found sound."""

    def __init__(self, manifest: Manifest, audit: AuditStamp) -> None:
        self._manifest, self._audit = manifest, audit
        self._group, self._upper_bounds = Group(), 0
        self._headlines = headline_totals(manifest)
        self._left_out: dict[str, Standing] = {}

    def add(self, result: Result) -> None:
        if (standing := self._audit.standing(result.task_id, result.task_digest)) != "sound":
            self._left_out[result.task_id] = standing
            return
        self._group.add(result)
        self._upper_bounds += bool(result.passed and result.unjudged)
        for totals in self._headlines.values():
            totals.add(result)

    def sound(self) -> Sound:
        audit, tasks, left_out = self._audit, self._group.tasks, self._left_out
        repeats = self._group.repeats.values()
        return Sound(
            **dict(self._group.figures()),
            pass_hat_k=by_k(pass_hat_ks(repeats, self._manifest.trials)),
            upper_bound_passes=self._upper_bounds,
            figures={name: totals.headline() for name, totals in self._headlines.items()},
            unsound={
                n: flaws for n, flaws in audit.unsound.items() if left_out.get(n) == "unsound"
            },
            unknown={name: why for name, why in sorted(left_out.items()) if why != "unsound"},
            waived=[name for name in audit.waived if name in tasks],
            partly_audited=[name for name in audit.partly_audited if name in tasks],
            pack_edited=audit.pack_digest not in (None, self._manifest.pack.digest),
        )
