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
    ERROR_LIMIT = "error_limit", Handling.SCORE
    TOKEN_LIMIT = "token_limit", Handling.SCORE
    TIME_LIMIT = "time_limit", Handling.SCORE
    CONTEXT_LIMIT = "context_limit", Handling.SCORE
    OUTPUT_LIMIT = "output_limit", Handling.SCORE
    CONTENT_FILTER = "content_filter", Handling.SCORE
    MALFORMED_OUTPUT = "malformed_output", Handling.SCORE
    AGENT_CRASH = "agent_crash", Handling.SCORE
    CAPTURE_LIMIT = "capture_limit", Handling.SCORE
    CONTAINER_EXHAUSTED = "container_exhausted", Handling.SCORE

    ENGINE_FAULT = "engine_fault", Handling.RETRY
    CONTAINER_LOST = "container_lost", Handling.RETRY
    SERVICE_FAULT = "service_fault", Handling.RETRY
    HOST_UNREACHABLE = "host_unreachable", Handling.RETRY
    PROVIDER_OUTAGE = "provider_outage", Handling.RETRY
    SIMULATOR_FAULT = "simulator_fault", Handling.RETRY

    PROVIDER_REJECTED = "provider_rejected", Handling.ERROR
    IMAGE_FAULT = "image_fault", Handling.ERROR
    WORLD_FAULT = "world_fault", Handling.ERROR
    PROGRAM_FAULT = "program_fault", Handling.ERROR
    STATE_MISMATCH = "state_mismatch", Handling.ERROR
    SCORER_FAULT = "scorer_fault", Handling.ERROR
    JUDGE_FAULT = "judge_fault", Handling.ERROR
    TASK_CHANGED = "task_changed", Handling.ERROR
    BROKEN_TASK = "broken_task", Handling.ERROR
    RECORDED_FAULT = "recorded_fault", Handling.ERROR
    PREFIX_DIVERGED = "prefix_diverged", Handling.ERROR
    REPEATED_WRITE = "repeated_write", Handling.ERROR
    INTERNAL_FAULT = "internal_fault", Handling.ERROR

    PROVIDER_DENIED = "provider_denied", Handling.ABORT
    LIMIT_IGNORED = "limit_ignored", Handling.ABORT


def _table(rows: dict[Stop, str]) -> dict[str, Stop]:
    return {word.lower(): stop for stop, words in rows.items() for word in words.split()}


FINISH_REASONS = _table(
    {
        # The model had its say. Whether the episode goes on is then up to the agent.
        Stop.FINAL_ANSWER: """
            stop tool_calls function_call completed end_turn tool_use stop_sequence
            eos eos_token tool_call complete compaction
        """,
        Stop.OUTPUT_LIMIT: """
            length max_tokens max_output_tokens max_messages repetition continuation
        """,
        Stop.CONTEXT_LIMIT: "model_length model_context_window_exceeded",
        Stop.CONTENT_FILTER: """
            content_filter refusal content_filtered guardrail_intervened sensitive
            SAFETY RECITATION LANGUAGE BLOCKLIST PROHIBITED_CONTENT SPII MODEL_ARMOR
            ESCALATION IMAGE_SAFETY IMAGE_PROHIBITED_CONTENT IMAGE_RECITATION
        """,
        Stop.MALFORMED_OUTPUT: """
            malformed_model_output malformed_tool_use max_tool_invocations schema_enforcement_failed
            MALFORMED_FUNCTION_CALL MALFORMED_RESPONSE UNEXPECTED_TOOL_CALL TOO_MANY_TOOL_CALLS
        """,
        Stop.PROVIDER_OUTAGE: """
            error abort aborted insufficient_system_resource network_error server_timeout OTHER
            pause_turn failed cancelled queued in_progress incomplete
        """,
        Stop.PROVIDER_REJECTED: "invalid_query MISSING_THOUGHT_SIGNATURE",
    }
)
"""Why a provider says that a reply ended, in lower case. Any other reason is an outage."""

ERROR_CODES = _table(
    {
        Stop.CONTEXT_LIMIT: """
            context_length_exceeded string_above_max_length request_too_large
            string_too_long payload_too_large exceed_context_size_error ContextWindowExceededError
        """,
        Stop.CONTENT_FILTER: """
            content_filter refusal content_policy_violation invalid_prompt bio_policy cyber_policy
            misalignment_policy_violation ResponsibleAIPolicyViolation ContentPolicyViolationError
        """,
        Stop.MALFORMED_OUTPUT: "tool_use_failed output_parse_failed json_validate_failed",
        Stop.PROVIDER_OUTAGE: """
            rate_limit_exceeded rate_limit_error overloaded_error RESOURCE_EXHAUSTED
            in_flight_budget_exhausted ThrottlingException ServiceQuotaExceededException
            ModelNotReadyException ModelTimeoutException ServiceUnavailableException
            InternalServerException
        """,
        Stop.PROVIDER_DENIED: """
            insufficient_quota billing_hard_limit_reached billing_not_active billing_error
            budget_exceeded exceeded_current_quota_error enforced_spend_limit_reached
            payment_required blocked_api_access
            invalid_api_key authentication_error permission_error account_deactivated
            access_terminated organization_restricted unsupported_country_region_territory
            model_not_found model_decommissioned invalid_model
            API_KEY_INVALID UNAUTHENTICATED PERMISSION_DENIED FAILED_PRECONDITION
            AccessDeniedException ExpiredTokenException UnrecognizedClientException
            InvalidSignatureException NoCredentialsError NoRegionError TokenRetrievalError
            DefaultCredentialsError PrerequisiteError
        """,
    }
)
"""The codes and types by which providers and their clients name an error, in lower case."""

RECORDED_ENDINGS = {
    "user_stop": Stop.USER_ENDED,
    "agent_stop": Stop.FINAL_ANSWER,
    "max_steps": Stop.STEP_LIMIT,
    "too_many_errors": Stop.ERROR_LIMIT,
    "timeout": Stop.TIME_LIMIT,
    "context_window_exceeded": Stop.CONTEXT_LIMIT,
    "agent_error": Stop.MALFORMED_OUTPUT,
}
"""Why τ²-bench says that a simulation ended. Any other reason is not the agent's doing."""


@dataclass(frozen=True)
class Ending:
    """Why one episode ended, and the particulars."""

    stop: Stop
    detail: str = ""


class Fault(Exception):
    """The episode cannot be scored."""

    def __init__(self, stop: Stop, detail: str, *, final: bool = False) -> None:
        super().__init__(f"{stop}: {detail}")
        self.ending = Ending(stop, detail)
        self.is_retried = stop.handling is Handling.RETRY and not final


class ProviderDown(Exception):
    """Raise this when your agent's model cannot be reached. The episode is then not scored."""


class EpisodeOver(Exception):
    """Raised at an agent that acts after its episode has ended."""
