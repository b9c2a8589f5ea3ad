"""The stored episode that a fork goes back into."""

from dataclasses import dataclass
from pathlib import Path

from orchestrator._episode.fork_point import ForkPoint, Recording
from orchestrator._episode.job import Entry
from orchestrator._episode.results import Result
from orchestrator._episode.stops import Stop
from orchestrator._errors import InputError
from orchestrator._store.reader import PLAN, RunFolder
from orchestrator._store.stored_json import damaged
from orchestrator._world import hashing


@dataclass(frozen=True)
class Origin:
    """An episode that can be forked, and the step to go back to."""

    run: RunFolder
    result: Result
    entry: Entry
    recording: Recording
    step: int
    inexact: bool

    @classmethod
    def read(
        cls, path: Path, episode: str, step: int, *, inexact: bool = False, flag: str = "--at"
    ) -> "Origin":
        run = RunFolder(path)
        if run.manifest.agent_program:
            raise InputError(
                f"{path}: its agent is a program in the container, whose work is not in the trace, "
                "so it cannot be replayed up to a step. Such a program can take over another "
                "agent's episode."
            )
        result = run.result(episode)
        recording = _recording(run, result)
        end = len(recording.trace) + 1
        if not 1 <= step <= end:
            raise InputError(
                f"{flag} {step}: {result.episode_id} has no such step. Give one from 1 to {end:,}, "
                "which is after its last. `orchestrate show` lists them."
            )
        entry = next((one for one in run.plan() if one.episode_id == result.episode_id), None)
        if entry is None:
            raise damaged(path / PLAN, f"it lacks {result.episode_id}")
        return cls(run, result, entry, recording, step, inexact)

    @property
    def point(self) -> ForkPoint:
        record = self.recording.model_dump(
            mode="json", include={"first_hash", "trace", "conversation"}
        )
        return ForkPoint(
            run_id=self.run.manifest.run_id,
            episode_id=self.result.episode_id,
            step=self.step,
            digest=hashing.digest(record),
            inexact=self.inexact,
        )


def _recording(run: RunFolder, result: Result) -> Recording:
    if (evidence := run.evidence(result)) is None:
        raise InputError(
            f"{run.path}: {result.episode_id} ended in an error ({result.stop_reason}), and left no "
            "conversation to go back into. Play it again with --resume, or fork another episode."
        )
    if evidence.stop_reason not in set(Stop):
        raise damaged(run.episode_folder(result.episode_id), "it has an unknown stop_reason")
    return Recording(
        first_hash=result.initial_state_hash,
        trace=evidence.trace,
        conversation=[message for message in evidence.conversation if message.role != "system"],
        stop=evidence.stop_reason,
        detail=result.detail if result.status == "scored" else "",
    )
