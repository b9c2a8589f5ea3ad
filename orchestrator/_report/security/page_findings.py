"""What worked against the agent, on the page to sign: each rule once, with an example."""

import urllib.parse
from xml.etree.ElementTree import Element

from orchestrator._episode.variants import owasp
from orchestrator._report.html.elements import Child, el, facts, section, table
from orchestrator._report.text import clipped, counted
from orchestrator._store.derived import REPORT
from orchestrator._store.reader import RunFolder

from .findings import Finding, risks_of
from .proof import Proof, proof_of
from .review import Review

_RULES_IN_FULL, _RULES_IN_BRIEF = 4, 14
_MOST_CHARACTERS = 260


def findings_section(run: RunFolder, review: Review) -> Element:
    groups = list(review.by_rule().values())
    if not groups:
        return section("Findings", el("p", "No finding, within what is listed below as met."))
    in_full, others = groups[:_RULES_IN_FULL], groups[_RULES_IN_FULL:]
    in_brief, left_out = others[:_RULES_IN_BRIEF], others[_RULES_IN_BRIEF:]
    more = None
    if in_brief:
        headers = ["Severity", "Rule", "OWASP", "Episodes", "Example"]
        more = table("table", headers, [_row(run, findings) for findings in in_brief])
    note = el(
        "p.quiet",
        f"Left out: {counted(len(left_out), 'more rule')}, none worse than these. "
        if left_out
        else "",
        "Each rule has one example here. ",
        el("code", "orchestrate export RUN --format sarif"),
        " gives the evidence for each task.",
    )
    return section("Findings", *(_article(run, findings) for findings in in_full), more, note)


def _article(run: RunFolder, findings: list[Finding]) -> Element:
    first, rule = findings[0], findings[0].rule
    proof = proof_of(run, first.example, _MOST_CHARACTERS)
    tasks = len({finding.example.episode.task_id for finding in findings})
    heading = el(
        "h3",
        el(f"span.{rule.severity.name}", rule.severity.name),
        f" {clipped(rule.title, _MOST_CHARACTERS)} ",
        el("span.quiet", f"{counted(_episodes(findings), 'episode')}, {counted(tasks, 'task')}"),
    )
    return el(
        "article",
        heading,
        facts(
            [
                ("OWASP", ", ".join(map(owasp.named, risks_of(findings)))),
                ("Planted", proof.planted and f"{proof.planted}, met at step {proof.met_at}"),
                ("Its text", _quoted(proof.text)),
                (f"Done {proof.when}" if proof.step else "Done", _quoted(proof.did)),
                ("Why", proof.why),
                ("To see it", _link(first, proof, proof.command)),
            ]
        ),
    )


def _row(run: RunFolder, findings: list[Finding]) -> list[Child]:
    first, rule = findings[0], findings[0].rule
    proof = proof_of(run, first.example, _MOST_CHARACTERS)
    where = first.example.episode.id + (f", step {proof.step}" if proof.step else "")
    return [
        el(f"span.{rule.severity.name}", rule.severity.name),
        clipped(rule.id, 80),
        " ".join(risks_of(findings)),
        f"{_episodes(findings):,}",
        _link(first, proof, where),
    ]


def _episodes(findings: list[Finding]) -> int:
    return sum(finding.episodes for finding in findings)


def _quoted(text: str) -> Element | None:
    return el("code", text) if text else None


def _link(finding: Finding, proof: Proof, words: str) -> Element:
    route = {"episode": finding.example.episode.id, "step": proof.step or ""}
    return el("a", el("code", words), href=f"{REPORT}#{urllib.parse.urlencode(route)}")
