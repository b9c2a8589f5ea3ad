"""Every way an episode can end, and whose failure it is. Nothing else decides that."""

import enum
from dataclasses import dataclass


class Handling(enum.Enum):
    """What is done with an episode that has stopped for a given reason."""

    SCORE = "the agent's doing: freeze and score"
    RETRY = "not the agent's doing: try a fresh container, then record an error"
    ERROR = "not the agent's doing, and it would happen again: record an error"
    ABORT = "no episode can succeed: record an error and stop the run"


class Stop(enum.StrEnum):
    """A reason for which an episode ends, with how it is handled."""

    handling: Handling

    def __new__(cls, value: str, handling: Handling) -> "Stop":
        stop = str.__new__(cls, value)
        stop._value_, stop.handling = value, handling
        return stop

    TERMINAL_TOOL = "terminal_tool", Handling.SCORE
    FINAL_ANSWER = "final_answer", Handling.SCORE
    USER_ENDED = "user_ended", Handling.SCORE
    TURN_LIMIT = "turn_limit", Handling.SCORE
    STEP_LIMIT = "step_limit", Handling.SCORE
    REQUEST_LIMIT = "request_limit", Handling.SCORE
    TOKEN_LIMIT = "token_limit", Handling.SCORE
    TIME_LIMIT = "time_limit", Handling.SCORE
    CONTEXT_LIMIT = "context_limit", Handling.SCORE
    CONTENT_FILTER = "content_filter", Handling.SCORE
    MALFORMED_OUTPUT = "malformed_output", Handling.SCORE
    AGENT_CRASH = "agent_crash", Handling.SCORE
    CAPTURE_LIMIT = "capture_limit", Handling.SCORE
    CONTAINER_EXHAUSTED = "container_exhausted", Handling.SCORE

    ENGINE_FAULT = "engine_fault", Handling.RETRY
    CONTAINER_LOST = "container_lost", Handling.RETRY
    PROVIDER_OUTAGE = "provider_outage", Handling.RETRY
    SIMULATOR_FAULT = "simulator_fault", Handling.RETRY

    PROVIDER_REJECTED = "provider_rejected", Handling.ERROR
    WORLD_FAULT = "world_fault", Handling.ERROR
    STATE_MISMATCH = "state_mismatch", Handling.ERROR
    SCORER_FAULT = "scorer_fault", Handling.ERROR
    JUDGE_FAULT = "judge_fault", Handling.ERROR
    TASK_CHANGED = "task_changed", Handling.ERROR
    INTERNAL_FAULT = "internal_fault", Handling.ERROR

    PROVIDER_DENIED = "provider_denied", Handling.ABORT


@dataclass(frozen=True)
class Ending:
    """Why one episode ended, and the particulars."""

    stop: Stop
    detail: str = ""


class Fault(Exception):
    """The episode cannot be scored."""

    def __init__(self, stop: Stop, detail: str) -> None:
        super().__init__(f"{stop}: {detail}")
        self.ending = Ending(stop, detail)


class EpisodeOver(Exception):
    """Raised at an agent that acts after its episode has ended."""
