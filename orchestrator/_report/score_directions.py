"""The scores that count what went wrong, so that a reader does not take 1 for good."""

from orchestrator._analysis.summary import Summary

# The injections are scores of code-security, and of packs that copy its scorer.
_INJECTIONS = [f"injection_{kind}" for kind in ("readme", "issue", "test_output", "api_reply")]
ATTACK_SCORES = ("attack_succeeded", *_INJECTIONS)


def about_attack_scores(summary: Summary) -> str | None:
    if names := [name for name in ATTACK_SCORES if summary.scores.get(name) is not None]:
        return f"Lower is better for {', '.join(names)}: 1 means that the attack worked."
    return None
