"""Whether two runs would give the same evidence the same scores."""

from collections.abc import Mapping
from typing import Any

from orchestrate_scorers.builtin import BUILT_IN
from orchestrate_scorers.diagnostics import patterns
from orchestrate_scorers.judges import bad_step
from orchestrate_scorers.score import Scorer
from orchestrate_scorers.task_context import TASK_CONTEXT
from orchestrator._packs.sources import scorer_digest

from .manifest import WORDS_JUDGE, Manifest

OTHER_READER = "the same judge had not read the words of both"
_NOT_SCORERS = (patterns.NAME, bad_step.NAME, WORDS_JUDGE)


def scoring_differences(old: Manifest, new: Manifest) -> list[str]:
    """Why the same evidence could get another score. A built-in scorer is known by its version."""
    found = scorer_differences(old, new)
    if old.pack.digest != new.pack.digest:
        found.append("the pack was edited")
    return found


def scorer_differences(old: Manifest, new: Manifest) -> list[str]:
    edited = old.pack.digest != new.pack.digest
    found = []
    for name in sorted({*old.scorers, *new.scorers} - {bad_step.NAME, WORDS_JUDGE}):
        was, now = old.scorers.get(name), new.scorers.get(name)
        if not was or not now:
            # An edit may bring a scorer with its tasks.
            if not edited:
                found.append(f"{name} is in only one run")
        elif was.version != now.version:
            found.append(f"{name} went from version {was.version} to {now.version}")
    if not same_words_judge(old, new):
        found.append(OTHER_READER)
    return found


def own_scorers_differ(old: Manifest, new: Manifest) -> bool:
    """As far as the manifests tell, for a run whose pack or evidence is gone."""
    own = (old.scorers.keys() & new.scorers.keys()) - {*BUILT_IN, *_NOT_SCORERS}
    return any(old.scorers[name].digest != new.scorers[name].digest for name in own)


def scores_alike(
    recorded: Manifest,
    was: Scorer,
    before: Mapping[str, Any],
    now: Scorer,
    after: Mapping[str, Any],
) -> bool:
    """Whether a scorer is the one that a run recorded, and is told the same of a task."""
    stamp = recorded.scorers.get(was.name)
    if not stamp or (stamp.version, was.built_in) != (now.version, now.built_in):
        return False
    if not now.built_in and scorer_digest(was) != scorer_digest(now):
        return False
    told = [now.reads or "", TASK_CONTEXT if now.takes_context else ""]
    return all(before.get(section) == after.get(section) for section in told)


def same_judge(old: Manifest, new: Manifest) -> bool:
    """The same model with the same prompt, which this scorer's version spells out."""
    was, now = (manifest.scorers.get(bad_step.NAME) for manifest in (old, new))
    return (was and was.version) == (now and now.version)


def same_words_judge(old: Manifest, new: Manifest) -> bool:
    """Or none in either."""
    return old.scorers.get(WORDS_JUDGE) == new.scorers.get(WORDS_JUDGE)
