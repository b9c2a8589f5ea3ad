"""Who gets a name that both a pack and a built-in scorer use: the pack, unless it is reserved.

So a built-in that is added later breaks no pack. Never add to these sets.
"""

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


def gives_way(scorer: Scorer, score: str) -> bool:
    return score not in RESERVED_NAMES and scorer.built_in
