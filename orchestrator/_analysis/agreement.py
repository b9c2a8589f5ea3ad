"""How far a person's verdicts agree with the scorers' and each judge's."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence

from pydantic import BaseModel

from orchestrator._episode.results import Result

from .review import Review

_JUDGES = {"rubric judge": "rubric_passed", "assertions judge": "assertions_met"}


class Agreement(BaseModel):
    """How often one rater, such as the scorers, said what the person said."""

    episodes: int
    agreed: int
    kappa: float | None
    disagreements: list[str]


class Reviewed(BaseModel):
    """What a review found, as `--json` prints it."""

    reviewed: int
    unsure: int
    agreement: dict[str, Agreement]
    caveat: str = (
        "The sample is not random: it favours failures and flagged episodes. "
        "These figures describe the reviewed episodes, not the run."
    )


def kappa(pairs: Sequence[tuple[Hashable, Hashable]]) -> float | None:
    """Cohen's. Undefined with no pairs, or where both sides always give the same one label."""
    count, agreed = len(pairs), sum(one == other for one, other in pairs)
    ones, others = Counter(one for one, _ in pairs), Counter(other for _, other in pairs)
    chance = sum(ones[label] * others[label] for label in ones)
    if chance == count**2:
        return None
    return (agreed * count - chance) / (count**2 - chance)


def agreement(results: Iterable[Result], reviews: Mapping[str, Review]) -> Reviewed:
    seen = [(reviews[r.episode_id], r) for r in results if r.episode_id in reviews]
    sure = [(review, result) for review, result in seen if review.verdict != "unsure"]
    raters: dict[str, dict[str, tuple[Hashable, Hashable]]] = {"scorers": {}}
    for review, result in sure:
        passes = review.verdict == "pass"
        pairs = {
            "scorers": (passes, result.passed),
            **{judge: (passes, result.scores.get(score)) for judge, score in _JUDGES.items()},
            "step judge": (review.first_bad_step, result.first_bad_step),
        }
        for rater, pair in pairs.items():
            if None not in pair:
                raters.setdefault(rater, {})[result.episode_id] = pair
    return Reviewed(
        reviewed=len(seen),
        unsure=len(seen) - len(sure),
        agreement={rater: _between(pairs) for rater, pairs in raters.items()},
    )


def _between(pairs: dict[str, tuple[Hashable, Hashable]]) -> Agreement:
    differing = sorted(episode for episode, (one, other) in pairs.items() if one != other)
    return Agreement(
        episodes=len(pairs),
        agreed=len(pairs) - len(differing),
        kappa=kappa(list(pairs.values())),
        disagreements=differing,
    )
