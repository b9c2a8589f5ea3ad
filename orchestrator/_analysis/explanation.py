"""The part of a run's summary that says why episodes failed, and what a pass cost."""

import collections

from pydantic import BaseModel

from orchestrator._episode.results import Result

from .exact_sums import ExactSum

_MOST_EXAMPLES = 5


class PatternFigures(BaseModel):
    """How many episodes show one failure pattern."""

    episodes: int = 0
    failed: int = 0
    examples: list[str] = []
    """Failed episodes come first."""


class AnswerFigures(BaseModel):
    """The scored episodes, judged by the final answer alone."""

    episodes: int
    pass_rate: float
    pass_rate_by_state: float
    """Of the same episodes."""
    passed_by_answer_only: int
    passed_by_state_only: int


class Effort(BaseModel):
    """What one pass took."""

    tokens: float
    cost_usd: float | None
    """Null where a price is unknown, or no model ran."""
    seconds: float


class _Spending:
    """Running totals of tokens, cost and time."""

    def __init__(self) -> None:
        self.episodes = self._tokens = 0
        self._cost, self._seconds, self._priced = ExactSum(), ExactSum(), True

    def add(self, result: Result) -> None:
        self.episodes += 1
        self._tokens += result.tokens
        self._cost.add(result.cost_usd or 0)
        self._seconds.add(result.seconds)
        self._priced &= result.cost_usd is not None or not result.tokens

    def over(self, passes: int) -> Effort | None:
        if not passes:
            return None
        return Effort(
            tokens=self._tokens / passes,
            cost_usd=float(self._cost.total() / passes) if self._priced and self._tokens else None,
            seconds=float(self._seconds.total() / passes),
        )


class Explanation:
    """Running totals over the scored episodes."""

    def __init__(self) -> None:
        self.deciding: set[str] = set()
        self._showing, self._failing = collections.Counter[str](), collections.Counter[str]()
        self._examples: dict[str, list[tuple[bool, str]]] = {}
        self._verdicts = {(answer, state): 0 for answer in (True, False) for state in (True, False)}
        self._scored, self._passed = _Spending(), _Spending()

    def add(self, result: Result) -> None:
        if result.status != "scored":
            return
        passed = bool(result.passed)
        self.deciding.update(result.deciding, result.failed_checks)
        self._scored.add(result)
        if passed:
            self._passed.add(result)
        if result.passed_by_answer is not None:
            self._verdicts[result.passed_by_answer, passed] += 1
        for name in result.patterns:
            self._showing[name] += 1
            self._failing[name] += not passed
            kept = sorted([*self._examples.get(name, []), (passed, result.episode_id)])
            self._examples[name] = kept[:_MOST_EXAMPLES]

    def patterns(self) -> dict[str, PatternFigures]:
        return {
            name: PatternFigures(
                episodes=episodes,
                failed=self._failing[name],
                examples=[episode for _, episode in self._examples[name]],
            )
            for name, episodes in sorted(self._showing.items(), key=lambda s: (-s[1], s[0]))
        }

    def final_answer(self) -> AnswerFigures | None:
        if not (episodes := sum(self._verdicts.values())):
            return None
        both, answer, state = (
            self._verdicts[pair] for pair in ((True, True), (True, False), (False, True))
        )
        return AnswerFigures(
            episodes=episodes,
            pass_rate=(both + answer) / episodes,
            pass_rate_by_state=(both + state) / episodes,
            passed_by_answer_only=answer,
            passed_by_state_only=state,
        )

    def per_pass(self) -> Effort | None:
        return self._scored.over(self._passed.episodes)

    def mean_of_passes(self) -> Effort | None:
        return self._passed.over(self._passed.episodes)
