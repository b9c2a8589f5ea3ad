"""A person's verdicts on a run's episodes. They lie beside the scores, and change none."""

import hashlib
import json
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel, Field, TypeAdapter

from orchestrator._episode.results import Result
from orchestrator._files import append_line, read_document
from orchestrator._store.reader import RunFolder

REVIEWS = "reviews.jsonl"

Verdict = Literal["pass", "fail", "unsure"]


class Review(BaseModel):
    """A line of reviews.jsonl: a person's verdict on one episode."""

    episode_id: str
    verdict: Verdict
    first_bad_step: int | None = None
    note: str = ""
    at: str = Field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))


_REVIEW = TypeAdapter(Review)


def sample(results: Iterable[Result], size: int, seed: int) -> list[Result]:
    """Failures and flagged episodes first. A quarter is kept for the other passes, since a
    sample of failures alone could never show a wrong pass."""

    def lot(result: Result) -> bytes:
        return hashlib.sha256(f"{seed}/{result.episode_id}".encode()).digest()

    drawn = sorted((result for result in results if result.status == "scored"), key=lot)
    suspect = [result for result in drawn if not result.passed or result.simulator_flags]
    others = [result for result in drawn if result.passed and not result.simulator_flags]
    return [*suspect[: size - min(size // 4, len(others))], *others][:size]


def reviews(run: RunFolder) -> dict[str, Review]:
    """By episode. The last line about an episode stands."""
    if not (run.path / REVIEWS).exists():
        return {}
    document = read_document(run.path / REVIEWS)
    found = (document.at(index).read_as(_REVIEW) for index in range(len(document.value)))
    return {review.episode_id: review for review in found}


def record(run: RunFolder, review: Review) -> None:
    append_line(run.path / REVIEWS, json.dumps(review.model_dump()))
