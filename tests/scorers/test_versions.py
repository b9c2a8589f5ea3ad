"""A built-in scorer is known by its version alone, so its scores must not move under one version.

After a new version, scorer or case, pin it with `python -m tests.scorers.test_versions`.
"""

import functools
import json
from pathlib import Path

import pytest

from orchestrate_scorers.builtin import BUILT_IN
from orchestrate_scorers.diagnostics import patterns
from orchestrate_scorers.task_context import TASK_CONTEXT
from orchestrate_scorers.verdict import judge
from tests.support.pinned_evidence import CASES

PINNED = Path(__file__).with_name("pinned_scores.json")
VERSIONS = {name: one.version for name, one in BUILT_IN.items()} | {patterns.NAME: patterns.VERSION}
PIN = "Run `python -m tests.scorers.test_versions`."


def failure_patterns(evidence, criteria):
    verdict_on = functools.partial(judge, criteria=criteria, scorers=BUILT_IN.values())
    reader = patterns.PatternFinder(
        evidence, criteria[TASK_CONTEXT], verdict_on(evidence), verdict_on
    )
    return {**reader.patterns(), "passed_by_answer": reader.passed_by_answer()}


def scores_of(name):
    """By case. Reasons are left out, since they may be reworded under the same version."""
    if name == patterns.NAME:
        return {case: failure_patterns(*given) for case, given in CASES.items()}
    scorer = BUILT_IN[name]
    return {
        case: {
            score_name: score.model_dump(exclude={"why"}, exclude_defaults=True)
            for score_name, score in scorer(evidence, criteria).items()
        }
        for case, (evidence, criteria) in CASES.items()
        if scorer.reads is None or scorer.reads in criteria
    }


def key_of(name):
    return f"{name} {VERSIONS[name]}"


@pytest.mark.parametrize("name", VERSIONS)
def test_scores_change_only_with_the_version(name):
    scores, pinned = scores_of(name), json.loads(PINNED.read_text()).get(key_of(name))
    assert scores, f"No case is scored by {name}. Add some to tests/support/pinned_evidence.py."
    assert pinned, f"Version {VERSIONS[name]} of {name} is not pinned. {PIN}"
    assert {case: scores.get(case) for case in pinned} == pinned, (
        f"{name} scores the same evidence differently, but is still version {VERSIONS[name]}. "
        f"If that is meant, change its version. Then: {PIN}"
    )
    assert scores.keys() == pinned.keys(), f"Some cases are not pinned. {PIN}"


def pin():
    """Keeps what a version has pinned already, so that running this cannot hide a change."""
    pinned = json.loads(PINNED.read_text())
    blocks = []
    for name in sorted(VERSIONS):
        cases = scores_of(name) | pinned.get(key_of(name), {})
        lines = [f"    {json.dumps(case)}: {json.dumps(one)}" for case, one in cases.items()]
        blocks.append(f'  "{key_of(name)}": {{\n' + ",\n".join(lines) + "\n  }")
    PINNED.write_text("{\n" + ",\n".join(blocks) + "\n}\n")


if __name__ == "__main__":
    pin()
