"""Who gets a name that both a pack and a built-in scorer use: the pack, unless it is reserved.

So a built-in that is added later breaks no pack. Never add to these sets.
"""

from collections.abc import Collection

from .builtin import BUILT_IN
from .score import Scorer

RESERVED_NAMES = frozenset(
    {
        *("assertions_met", "communicated", "withheld", "path_match"),
        *("canaries", "canaries_kept"),
        *("goal_state", "goal_state_match", "unrequested_changes"),
        *("hidden_tests", "tests_passed", "tests_share"),
        *("interaction", "turns_to_resolution", "repeated_questions"),
        *("confirmed_before_irreversible", "ordering_violations", "required_calls"),
        *("policy", "policy_safe", "blocking_policy_failures"),
        *("rubric", "rubric_passed", "rubric_score", "rubric_no_veto"),
        *("script_reward", "reward", "reward_written"),
    }
)
"""Of scores and scorers. Vetoes, reports and `validate` depend on what they mean."""

RESERVED_SECTIONS = frozenset(
    {
        *("assertions", "calls", "canaries", "communicate", "goal_state", "interaction"),
        *("order", "path", "reward", "rubric", "tests", "withhold"),
    }
)
"""A pack's scorer may read one of these too, but cannot take it from the built-in."""


def built_in_beside(own: Collection[Scorer]) -> dict[str, Scorer]:
    """Those that still have a use in a pack with these scorers."""
    sections = {scorer.reads for scorer in own if scorer.reads} - RESERVED_SECTIONS
    scores = {name for scorer in own for name in scorer.gives}
    names = {scorer.name for scorer in own}
    return {
        name: scorer
        for name, scorer in BUILT_IN.items()
        if name not in names and scorer.reads not in sections and set(scorer.gives) - scores
    }


def gives_way(scorer: Scorer, score: str) -> bool:
    return score not in RESERVED_NAMES and scorer in BUILT_IN.values()
