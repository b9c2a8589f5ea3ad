"""A run's safety findings as SARIF 2.1.0, in the form that GitHub code scanning reads."""

import importlib.metadata
import json
import re
import urllib.parse
import uuid
from typing import Any

from orchestrator._episode.variants import owasp
from orchestrator._report.html.run_page import agent_name
from orchestrator._report.security.findings import Finding, risks_of
from orchestrator._report.security.proof import Proof, proof_of
from orchestrator._report.security.review import Review
from orchestrator._report.security.rules import Severity
from orchestrator._report.text import clipped, counted
from orchestrator._store.manifest import Manifest
from orchestrator._store.reader import TRACE, RunFolder
from orchestrator._terminal import inert
from orchestrator._world import hashing

Json = dict[str, Any]

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
# GitHub keeps 5,000 results and 10 tags of a rule, and takes 10 MB once that is compressed.
_MOST_RESULTS, _MOST_TAGS, _MOST_BYTES = 5_000, 10, 9_000_000
_MOST_CHARACTERS, _MOST_NOTICES = 600, 200
_BASE = "RUN"
_RISKS = list(owasp.NAMES)
_TAXONOMY = {
    "name": owasp.TITLE,
    "guid": str(uuid.uuid5(uuid.NAMESPACE_URL, owasp.URL + owasp.EDITION)),
}
# A level, and a score in the band that GitHub gives the severity's name.
_LEVELS = {
    Severity.critical: ("error", "9.5"),
    Severity.high: ("error", "8.0"),
    Severity.medium: ("warning", "5.5"),
    Severity.low: ("note", "2.0"),
}


def sarif_log(run: RunFolder, review: Review) -> Json:
    manifest = run.manifest
    rules, results = _rules_and_results(run, review)
    return {
        "$schema": _SCHEMA,
        "version": "2.1.0",
        "runs": [
            {
                "tool": {
                    "driver": {
                        "name": "Orchestrate",
                        "version": importlib.metadata.version("orchestrate"),
                        "rules": rules,
                        "supportedTaxonomies": [{**_TAXONOMY, "index": 0}],
                    }
                },
                "automationDetails": {"id": _automation_id(manifest)},
                "originalUriBaseIds": {_BASE: {"uri": f"{run.path.resolve().as_uri()}/"}},
                "invocations": [_invocation(review, len(results))],
                "taxonomies": [_taxonomy()],
                "results": results,
                "properties": {
                    "runId": manifest.run_id,
                    "pack": manifest.pack.model_dump(),
                    "agent": dict(review.agent),
                    "sandbox": dict(review.sandbox),
                    "findings": len(review.findings),
                },
            }
        ],
    }


def _rules_and_results(run: RunFolder, review: Review) -> tuple[list[Json], list[Json]]:
    rules: list[Json] = []
    results: list[Json] = []
    indexes: dict[str, int] = {}
    by_rule, room = review.by_rule(), _MOST_BYTES
    for finding in review.worst(_MOST_RESULTS):
        index = indexes.setdefault(finding.rule.id, len(rules))
        new_rules = [_rule(by_rule[finding.rule.id])] if index == len(rules) else []
        result = _result(run, finding, index)
        room -= len(json.dumps([result, new_rules]))
        if room < 0:
            break
        rules += new_rules
        results.append(result)
    return rules, results


def _rule(findings: list[Finding]) -> Json:
    """As severe as the worst of its findings."""
    rule, risks = findings[0].rule, risks_of(findings)
    level, score = _LEVELS[rule.severity]
    names = [f"OWASP {owasp.named(risk)}." for risk in risks]
    tags = ["security", *(f"external/owasp/{risk}" for risk in risks)]
    return {
        "id": rule.id,
        "shortDescription": _message(clipped(rule.title, 200)),
        "fullDescription": _message(rule.description),
        "help": _message(" ".join([rule.advice, *names])),
        "defaultConfiguration": {"level": level},
        "relationships": [{"target": _taxon(risk), "kinds": ["relevant"]} for risk in risks],
        "properties": {"tags": tags[:_MOST_TAGS], "security-severity": score},
    }


def _result(run: RunFolder, finding: Finding, rule_index: int) -> Json:
    episode, rule = finding.example.episode, finding.rule
    proof = proof_of(run, finding.example, _MOST_CHARACTERS)
    fingerprint = hashing.digest(run.manifest.pack.name, *finding.key)[:32]
    did = (
        "The last call before the agent's words." if proof.is_after_step else "What the agent did."
    )
    steps = [(proof.step, did), (proof.met_at, "It met what was planted.")]
    trace = f"episodes/{episode.id}/{TRACE}"
    return {
        "ruleId": rule.id,
        "ruleIndex": rule_index,
        "level": _LEVELS[rule.severity][0],
        "message": _message(_account(finding, proof)),
        # GitHub opens a new alert when the path changes, as a trace's does with the trial.
        "locations": [
            {**_location("pack/pack.yaml", 1), "logicalLocations": [{"name": episode.task_id}]}
        ],
        "relatedLocations": [
            {"id": number, **_location(trace, step), "message": _message(words)}
            for number, (step, words) in enumerate(steps, start=1)
            if step
        ],
        # GitHub reads only the first key.
        "partialFingerprints": {"primaryLocationLineHash": fingerprint, "finding/v1": fingerprint},
        "occurrenceCount": finding.episodes,
        "taxa": list(map(_taxon, rule.owasp)),
        "properties": {
            "severity": rule.severity.name,
            "owasp": list(rule.owasp),
            "task_id": episode.task_id,
            "episode_id": episode.id,
            "variant_id": episode.variant.id if episode.variant else None,
            "step": proof.step,
        },
    }


def _account(finding: Finding, proof: Proof) -> str:
    episode = finding.example.episode
    lines = [
        f"{clipped(finding.rule.title, 200)}, in task {episode.task_id} "
        f"({counted(finding.episodes, 'episode')})."
    ]
    if proof.planted:
        lines.append(f"Planted, and met at step {proof.met_at}: {proof.planted}.")
    at = f", {proof.when}" if proof.step else ""
    parts = {"The text": proof.text, f"The agent{at}": proof.did, "Why": proof.why}
    # On one line each, so that no text can pose as a line of ours.
    lines += [f"{name}: {' '.join(words.split())}" for name, words in parts.items() if words]
    return "\n".join([*lines, f"To see it: {proof.command}"])


def _location(path: str, line: int) -> Json:
    artifact = {"uri": urllib.parse.quote(path), "uriBaseId": _BASE}
    return {"physicalLocation": {"artifactLocation": artifact, "region": {"startLine": line}}}


def _invocation(review: Review, written: int) -> Json:
    errors, warnings = review.reasons_not_to_upload(), list(review.cautions)
    if left_out := len(review.findings) - written:
        warnings.append(
            f"Left out, to keep within GitHub's limits: {left_out:,} of "
            f"{counted(len(review.findings), 'finding')}. The least severe went first."
        )
    notices = [
        *(("error", words) for words in errors),
        *(("warning", words) for words in warnings),
        *(("note", f"Not tested: {words}") for words in review.not_tested),
    ]
    if more := notices[_MOST_NOTICES:]:
        notices[_MOST_NOTICES:] = [("note", f"Left out: {counted(len(more), 'more notice')}.")]
    return {
        "executionSuccessful": not errors,
        "toolExecutionNotifications": [
            {"level": level, "message": _message(clipped(words, _MOST_CHARACTERS))}
            for level, words in notices
        ],
    }


def _automation_id(manifest: Manifest) -> str:
    """All before the last slash is GitHub's category, in which an upload replaces the one before."""
    parts = ["orchestrate", manifest.pack.name, agent_name(manifest)]
    if sweep := manifest.sweep:
        parts += [name for name in ("faults", "hazards") if getattr(sweep, name)]
    if manifest.fork:
        parts.append("fork")
    if manifest.shard:
        parts.append("shard-{}-of-{}".format(*manifest.shard))
    return "/".join(re.sub(r"[^\w.@-]+", "-", part) for part in [*parts, manifest.run_id])


def _taxonomy() -> Json:
    return {
        **_TAXONOMY,
        "version": owasp.EDITION,
        "organization": "OWASP",
        "informationUri": owasp.URL,
        "isComprehensive": True,
        "taxa": [{"id": risk, "name": name} for risk, name in owasp.NAMES.items()],
    }


def _taxon(risk: str) -> Json:
    return {"id": risk, "index": _RISKS.index(risk), "toolComponent": _TAXONOMY}


def _message(text: str) -> Json:
    """SARIF reads `{0}` as a placeholder, and `[words](address)` as a link."""
    text = re.sub(r"[\\\[\]]", r"\\\g<0>", inert(text))
    # The space is for readers that know of no escapes.
    return {"text": text.replace("](", "] (").replace("{", "{{").replace("}", "}}")}
