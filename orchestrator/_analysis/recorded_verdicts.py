"""How the verdicts on recorded transcripts agree with their file's own."""

from collections.abc import Iterable

from pydantic import BaseModel

from orchestrator._episode.results import Result
from orchestrator._store.manifest import TranscriptsStamp


class Agreement(BaseModel):
    """Of one verdict, over the episodes that have it both here and in the file."""

    compared: int = 0
    agree: int = 0
    differ: dict[str, list[str]] = {}
    """Each other episode, with the parts of its task that have changed."""


class RecordedVerdicts(BaseModel):
    """Whose transcripts a run played, and how they were scored then."""

    agent: str
    passed: Agreement
    db_match: Agreement


def recorded_verdicts(stamp: TranscriptsStamp, results: Iterable[Result]) -> RecordedVerdicts:
    passed, db_match = Agreement(), Agreement()
    changed = {part: set(tasks) for part, tasks in stamp.changed.items()}
    for result in results:
        if not (recorded := result.recorded):
            continue
        for tally, then, now in (
            (passed, recorded.passed, result.passed),
            (db_match, recorded.db_match, result.scores.get("db_match")),
        ):
            if then is None or now is None:
                continue
            tally.compared += 1
            tally.agree += then == now
            if then != now:
                tally.differ[result.episode_id] = [
                    p for p in changed if result.task_id in changed[p]
                ]
    for tally in (passed, db_match):
        tally.differ = dict(sorted(tally.differ.items()))
    return RecordedVerdicts(agent=stamp.agent, passed=passed, db_match=db_match)
