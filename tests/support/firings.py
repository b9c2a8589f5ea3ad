"""What each diagnostic, failure pattern and simulator flag says of the real transcripts."""

import functools
import hashlib

from orchestrate_scorers.builtin import DIAGNOSTICS
from orchestrate_scorers.checks.interaction import interaction
from orchestrate_scorers.diagnostics.patterns import PatternFinder
from orchestrate_scorers.score import Score
from orchestrate_scorers.task_context import TASK_CONTEXT
from orchestrate_scorers.verdict import Verdict
from orchestrator._simulator.audit import audit

SAMPLE, MOST_READ = 25, 60
_READS = ("get_", "find_", "list_", "search_", "calculate", "transfer_")


def firings(one):
    """Each that finds fault with this transcript, and what it says."""
    criteria = {TASK_CONTEXT: one.context, "interaction": {}}
    scores = {}
    for scorer in DIAGNOSTICS:
        scores |= scorer(one.evidence, criteria)
    scores["repeated_questions"] = interaction(one.evidence, criteria)["repeated_questions"]
    found = {
        name: score.why
        for name, score in scores.items()
        if score.value is not None and not score.passes
    }
    finder = pattern_finder(one, scores)
    found |= {name: f"steps {steps}" for name, steps in finder.patterns().items()}
    if (by_answer := finder.passed_by_answer()) is not one.passed:
        found["passed_by_answer"] = "sounded right" if by_answer else "sounded wrong"
    return found | dict.fromkeys(audit(one.user, one.evidence), "")


def pattern_finder(one, scores=None):
    """With τ²'s own verdict, whose judged assertions we could not decide again."""
    judge = functools.partial(_verdict, one, scores or {})
    return PatternFinder(one.evidence, one.context, judge(one.evidence), judge)


def _verdict(one, scores, evidence):
    if evidence is one.evidence:
        parts = one.simulation["reward_info"]["reward_breakdown"]
        checks = {
            "db_match": one.db_match,
            "communicate_met": parts.get("COMMUNICATE", 1) == 1,
            "assertions_met": parts.get("NL_ASSERTION", 1) == 1,
        }
    else:  # The patterns ask about one other episode only: that of an agent that makes no call.
        checks = {
            "db_match": all(call.tool.startswith(_READS) for call in one.context.calls),
            "communicate_met": evidence.said() == list(one.context.words),
        }
    failed = [name for name, met in checks.items() if not met]
    scores = scores | {name: Score(value=met) for name, met in checks.items()}
    return Verdict(passed=not failed, scores=scores, failed_checks=failed, unjudged=[])


def sample(names):
    """All of them or, of too many, the first 25 in an order that no change to a scorer can alter."""
    if len(names) <= MOST_READ:
        return list(names)
    return sorted(names, key=lambda name: hashlib.sha256(name.encode()).digest())[:SAMPLE]
