"""The scorers that a pack gets without shipping them."""

from collections.abc import Collection, Mapping
from typing import Any

from .checks.canaries import canaries
from .checks.communicated import communicated, withheld
from .checks.goal_state import goal_state
from .checks.hidden_tests import hidden_tests
from .checks.interaction import interaction
from .checks.ordering import ordering_violations
from .checks.path import path_match, reference_path
from .checks.policy import policy
from .checks.required_calls import required_calls
from .checks.reward import script_reward
from .claims.supported import claims_supported
from .diagnostics.grounding import arguments_grounded
from .diagnostics.recovery import error_recovery
from .diagnostics.tool_use import arguments_valid, in_scope, step_efficiency, tool_selection
from .judges.assertions import assertions_met
from .judges.rubric import rubric
from .names import RESERVED_SECTIONS
from .score import Scorer

DIAGNOSTICS = (
    tool_selection,
    arguments_valid,
    arguments_grounded,
    step_efficiency,
    error_recovery,
    in_scope,
    reference_path,
)
ALWAYS = (policy, claims_supported, *DIAGNOSTICS)
_ON_DEMAND = (
    goal_state,
    hidden_tests,
    script_reward,
    canaries,
    required_calls,
    ordering_violations,
    path_match,
    communicated,
    withheld,
    interaction,
    assertions_met,
    rubric,
)

BUILT_IN = {scorer.name: scorer for scorer in (*_ON_DEMAND, *ALWAYS)}


def needs_reference(scorer: Scorer, criteria: Mapping[str, Any]) -> bool:
    """Whether it has nothing to go by in a task with these criteria and no reference."""
    if scorer is path_match:
        return criteria.get("path") is not None and not criteria["path"].get("calls")
    return scorer in (tool_selection, step_efficiency, in_scope, reference_path)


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
