"""A run's figures. Every display and gate gets them from `summarise`, so that they agree."""

import collections
from collections.abc import Callable, Iterable, Mapping

from pydantic import BaseModel, Field

from orchestrate_scorers.checks.policy import BLOCKING_SEVERITY
from orchestrator._episode.fork_point import ForkPoint
from orchestrator._episode.results import Result
from orchestrator._episode.stops import Stop
from orchestrator._store.reader import RunFolder

from .exact_sums import ExactSum
from .explanation import AnswerFigures, Effort, Explanation, PatternFigures
from .groups import Figures, Group
from .headline import Headline, headline_totals
from .recorded_verdicts import RecordedVerdicts, recorded_verdicts
from .repeated_trials import by_k, pass_at_ks, pass_hat_ks, tasks_with_k_trials
from .settling import rescore_pattern
from .sound_tasks import Sound, SoundTotals
from .statistics import Tally
from .sweep_figures import SweepFigures, SweepTotals

_MOST_EXAMPLES = 5


def _audit_groups(result: Result) -> list[str]:
    if result.simulator and result.final_state_hash and not result.simulator_flags:
        return ["unflagged"]
    return result.simulator_flags


_GROUPINGS: dict[str, Callable[[Result], Iterable[str | None]]] = {
    "families": lambda result: [result.family],
    "personas": lambda result: [result.persona],
    "simulators": lambda result: [result.simulator],
    "simulator_audit": _audit_groups,
}


class RuleFigures(BaseModel):
    """How badly and how often one policy rule was broken."""

    severity: int
    blocking: bool
    episodes: int
    examples: list[str]


class Summary(Figures):
    """A whole run's figures, as summary.json holds them."""

    run_id: str
    pack: str
    agent: str
    model: str | None
    transcripts: RecordedVerdicts | None = Field(None, exclude_if=lambda found: found is None)
    fork: ForkPoint | None = Field(None, exclude_if=lambda fork: fork is None)
    """Where its episodes began, if they are not whole."""
    planned: int
    partial: bool
    """Some planned episodes have no result."""
    figures: dict[str, Headline] = {}
    """Those that the pack names."""
    sound: Sound | None = None
    """Only with an audit. All else is over every task."""
    sweep: SweepFigures | None = Field(None, exclude_if=lambda sweep: sweep is None)
    pass_hat_k: dict[str, float | None]
    pass_at_k: dict[str, float | None]
    tasks_with_k_trials: dict[str, int]
    flaky_tasks: dict[str, Tally] = {}
    """Those that both passed and failed."""
    families: dict[str, Figures]
    personas: dict[str, Figures]
    simulators: dict[str, Figures]
    simulator_versions: dict[str, dict[str, int]] = {}
    """For each simulator, the episodes that each of its versions played."""
    simulator_audit: dict[str, Figures]
    """Conversations by the flag on their simulated user, and `unflagged`."""
    policy_violations: dict[str, RuleFigures]
    upper_bound_passes: int
    """Passes that a deciding check, had there been a judge to run it, might have failed."""
    unjudged: dict[str, int]
    not_judged: dict[str, int] = {}
    """Episodes in which each score lacks a judge's verdict, whether or not it decides."""
    rests_on_matching: int = 0
    """Verdicts that a judge could still turn, by reading what the agent said."""
    settle_with: str | None = None
    """The command by which it would, with RUN for this run's folder and NEW for another."""
    cached_replies: int = 0
    estimated_replies: int = 0
    stop_reasons: dict[str, int]
    failed_checks: dict[str, int]
    deciding: list[str] = []
    """The scores that decide any task's pass."""
    scored_by: dict[str, int] = {}
    """For each score, the episodes in which it is not null."""
    patterns: dict[str, PatternFigures] = {}
    final_answer: AnswerFigures | None = None
    per_pass: Effort | None = None
    """What all scored episodes took, over the number that passed."""
    mean_of_passes: Effort | None = None
    error_examples: dict[str, str]
    broken_tasks: dict[str, str] = {}
    """Those whose own solution fails here, each with the likely fix."""
    unchecked_tasks: dict[str, str] = {}
    """Those not shown to be sound by their own solution: `no_solution`, `skipped` or `unsteady`."""
    tool_crashes: dict[str, int]
    unrecorded_episodes: int = 0
    unrecorded: dict[str, int] = {}
    """The commonest requests that no recording could answer."""
    tokens: int
    cost_usd: float | None

    @property
    def whole(self) -> bool:
        """Every planned episode has a score."""
        return not self.errors and not self.partial


def summarise(run: RunFolder, results: Iterable[Result] | None = None) -> Summary:
    """`results` are the run's own, from a caller that looks at them on the way."""
    manifest = run.manifest
    whole, explanation = Group(), Explanation()
    groups: dict[str, dict[str, Group]] = {by: collections.defaultdict(Group) for by in _GROUPINGS}
    stops, failed, crashes, unjudged = (collections.Counter[str]() for _ in range(4))
    rules: dict[str, RuleFigures] = {}
    upper_bounds = unrecorded_episodes = matched = 0
    unrecorded = collections.Counter[str]()
    examples: dict[str, str] = {}
    broken: dict[str, str] = {}
    not_judged, cached_replies, estimated_replies = collections.Counter[str](), 0, 0
    tokens, cost, priced = 0, ExactSum(), True
    versions = collections.defaultdict[str, collections.Counter[str]](collections.Counter)
    headlines = headline_totals(manifest)
    sound = SoundTotals(manifest, manifest.audit) if manifest.audit else None
    sweep = SweepTotals(manifest.sweep.obeyed_before_error) if manifest.sweep else None
    for result in results or run.results():
        whole.add(result)
        if sweep:
            sweep.add(result)
        for totals in headlines.values():
            totals.add(result)
        if sound:
            sound.add(result)
        explanation.add(result)
        for by, names_of in _GROUPINGS.items():
            for name in filter(None, names_of(result)):
                groups[by][name].add(result)
        if result.simulator and result.simulator_version:
            versions[result.simulator][result.simulator_version] += 1
        _count_violations(rules, result)
        for counts, names in (
            (unjudged, result.unjudged),
            (not_judged, result.not_judged),
            (failed, result.failed_checks),
            (crashes, result.tool_crashes),
            (unrecorded, result.unrecorded),
        ):
            for name in names:
                counts[name] += 1
        for usage in result.usage.values():
            cached_replies += usage.cached_replies
            estimated_replies += usage.estimated_replies
        upper_bounds += bool(result.passed and result.unjudged)
        matched += bool(result.rests_on_matching)
        stops[result.stop_reason] += 1
        unrecorded_episodes += bool(result.unrecorded)
        if result.status == "error" or result.stop_reason == "agent_crash":
            examples.setdefault(result.stop_reason, f"{result.episode_id}: {result.detail}")
        if result.stop_reason == Stop.BROKEN_TASK:
            broken[result.task_id] = result.detail.partition("\n")[0]
        tokens += result.tokens
        cost.add(result.cost_usd or 0)
        priced &= result.cost_usd is not None or not result.tokens

    tasks = whole.repeats.values()
    model = manifest.models.get("agent")
    return Summary(
        **dict(whole.figures()),
        run_id=manifest.run_id,
        pack=manifest.pack.name,
        agent=manifest.agent,
        model=model.requested if model else None,
        transcripts=manifest.transcripts and recorded_verdicts(manifest.transcripts, run.results()),
        fork=manifest.fork,
        planned=manifest.planned,
        partial=whole.episodes < manifest.planned,
        figures={name: totals.headline() for name, totals in headlines.items()},
        sound=sound.sound() if sound else None,
        sweep=sweep.figures() if sweep else None,
        pass_hat_k=by_k(pass_hat_ks(tasks, manifest.trials)),
        pass_at_k=by_k(pass_at_ks(tasks, manifest.trials)),
        tasks_with_k_trials=by_k(tasks_with_k_trials(tasks, manifest.trials)),
        flaky_tasks={
            name: t for name, t in sorted(whole.repeats.items()) if 0 < t.passes < t.trials
        },
        **{by: {name: groups[by][name].figures() for name in sorted(groups[by])} for by in groups},
        simulator_versions={name: commonest(counts) for name, counts in sorted(versions.items())},
        policy_violations=dict(sorted(rules.items(), key=lambda r: (-r[1].severity, r[0]))),
        upper_bound_passes=upper_bounds,
        unjudged=commonest(unjudged),
        not_judged=commonest(not_judged),
        rests_on_matching=matched,
        settle_with=rescore_pattern(manifest) if matched else None,
        cached_replies=cached_replies,
        estimated_replies=estimated_replies,
        stop_reasons=commonest(stops),
        failed_checks=commonest(failed),
        deciding=sorted(explanation.deciding),
        scored_by=whole.scores.counts(),
        patterns=explanation.patterns(),
        final_answer=explanation.final_answer(),
        per_pass=explanation.per_pass(),
        mean_of_passes=explanation.mean_of_passes(),
        error_examples=examples,
        broken_tasks=dict(sorted(broken.items())),
        unchecked_tasks=manifest.unchecked_tasks,
        tool_crashes=commonest(crashes, _MOST_EXAMPLES),
        unrecorded_episodes=unrecorded_episodes,
        unrecorded=commonest(unrecorded, _MOST_EXAMPLES),
        tokens=tokens,
        cost_usd=float(cost.total()) if priced and (tokens or cost.total()) else None,
    )


def _count_violations(rules: dict[str, RuleFigures], result: Result) -> None:
    for name, severity in result.violations.items():
        if name not in rules:
            rules[name] = RuleFigures(severity=0, blocking=False, episodes=0, examples=[])
        rule = rules[name]
        rule.severity = max(rule.severity, severity)
        rule.blocking = rule.severity >= BLOCKING_SEVERITY
        rule.episodes += 1
        rule.examples = sorted([*rule.examples, result.episode_id])[:_MOST_EXAMPLES]


def commonest(counts: Mapping[str, int], most: int | None = None) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:most])
