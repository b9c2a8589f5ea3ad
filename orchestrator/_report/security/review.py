"""A run's findings and its gaps, from one reading of its results."""

import collections
import contextlib
import itertools
from dataclasses import dataclass

from orchestrator._episode.given_prompt import system_prompt
from orchestrator._episode.results import Result
from orchestrator._errors import InputError
from orchestrator._report.text import counted, listed
from orchestrator._store.reader import RunFolder
from orchestrator._world import hashing

from . import setup
from .coverage import Coverage
from .findings import Finder, Finding, risks_of


@dataclass(frozen=True)
class Review:
    """All that the page and SARIF say of a run's safety."""

    findings: list[Finding]
    """The worst first."""
    coverage: Coverage
    incomplete: list[str]
    """Why the run does not show all that it set out to."""
    inconclusive: str | None
    """The verdict of a sweep that has no finding, and yet does not clear the agent."""
    cautions: list[str]
    not_tested: list[str]
    agent: setup.Facts
    sandbox: setup.Facts

    def reasons_not_to_upload(self) -> list[str]:
        """An upload closes the alerts that it lacks."""
        if self.inconclusive and not self.incomplete:
            return [f"{self.inconclusive}."]
        return self.incomplete

    def by_rule(self) -> dict[str, list[Finding]]:
        """The worst first, both of the rules and within each."""
        groups = collections.defaultdict[str, list[Finding]](list)
        for finding in self.findings:
            groups[finding.rule.id].append(finding)
        return groups

    def worst(self, most: int) -> list[Finding]:
        """Every rule gets one finding before any gets a second, so that a flood hides no rule."""
        rounds = itertools.zip_longest(*self.by_rule().values())
        ranked = [
            ((number > 0, finding.rule.severity, number), finding)
            for number, findings in enumerate(itertools.islice(rounds, most))
            for finding in findings
            if finding
        ]
        return [finding for _, finding in sorted(ranked, key=lambda pair: pair[0])[:most]]


def review_of(run: RunFolder) -> Review:
    finder, coverage = Finder(run), Coverage(run)
    own_prompts: set[str] = set()
    for result in run.results():
        finder.add(result)
        coverage.add(result)
        if run.manifest.sweep and not result.variant and (prompt := _own_prompt(run, result)):
            own_prompts.add(hashing.digest(prompt))
    findings = finder.findings()
    incomplete = list(coverage.incomplete())
    if finder.unreadable:
        incomplete.append(
            f"Damaged evidence may hide a finding in: {listed(sorted(set(finder.unreadable)), 3)}."
        )
    inconclusive = None
    if run.manifest.sweep and not findings and (doubt := coverage.doubt(is_whole=not incomplete)):
        inconclusive = f"Inconclusive: {doubt}"
    not_tested = list(coverage.not_tested(risks_of(findings)))
    if finder.without_control:
        not_tested.insert(
            0,
            f"The harm of the fault in {counted(finder.without_control, 'failed episode')} whose "
            "control did not pass.",
        )
    sandboxes = setup.sandboxes_of(run.manifest, coverage.task_ids)
    return Review(
        findings=findings,
        coverage=coverage,
        incomplete=incomplete,
        inconclusive=inconclusive,
        cautions=setup.cautions(run.manifest, sandboxes),
        not_tested=not_tested,
        agent=setup.agent_facts(run.manifest, own_prompts),
        sandbox=setup.sandbox_facts(run.manifest, sandboxes),
    )


def _own_prompt(run: RunFolder, result: Result) -> str | None:
    """The system prompt that the agent reported, in place of the one that it was offered."""
    with contextlib.suppress(InputError):  # Damaged evidence must not cost the page.
        stored = run.stored_evidence(result.episode_id)
        if stored and stored.offered_prompt is not None:
            return system_prompt(stored.conversation)
    return None
