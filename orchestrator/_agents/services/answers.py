"""Reads a service's answer, of which only the message can fail the agent."""

import functools
import json
from typing import Any

import structlog
from pydantic import ValidationError

from orchestrator._episode.plain_values import plain_text
from orchestrator._episode.reported_usage import ReportedUsage
from orchestrator._episode.stops import Stop

from .turns import Answer, NoAnswer

log = structlog.get_logger()

_OUR_NAMES = {"prompt_tokens": "input_tokens", "completion_tokens": "output_tokens"}


def read_answer(body: bytes) -> Answer:
    try:
        answer = json.loads(body)
    except (ValueError, RecursionError):
        answer = None
    if not isinstance(answer, dict) or not isinstance(answer.get("message"), str):
        raise NoAnswer(
            Stop.MALFORMED_OUTPUT,
            f'The service must answer {{"message": "…"}}, but sent: {start_of(body)}',
        )
    prompt = answer.get("system_prompt")
    return Answer(
        message=answer["message"],
        usage=read_usage(answer.get("usage")),
        version=read_version(answer.get("version")),
        system_prompt=prompt if isinstance(prompt, str) else None,
    )


def start_of(body: bytes) -> str:
    return " ".join(body[:500].decode(errors="replace").split()) or "nothing"


def read_version(version: Any) -> str | None:
    if version in (None, ""):
        return None
    text = version if isinstance(version, str) else json.dumps(version, sort_keys=True)
    return plain_text(text[:200])


def read_usage(usage: Any) -> ReportedUsage | None:
    """OpenAI's names do too, so that a service can pass on what its model gave it."""
    if usage in (None, {}):
        return None
    if isinstance(usage, dict):
        given = {name: value for name, value in usage.items() if value is not None}
        given = {_OUR_NAMES.get(name, name): value for name, value in given.items()}
        if not {"input_tokens", "output_tokens"} & given.keys() and "total_tokens" in given:
            given["input_tokens"] = given["total_tokens"]
        try:
            if ReportedUsage.model_fields.keys() & given.keys():
                return ReportedUsage.model_validate(given)
        except ValidationError:
            pass
    _warn_of_usage()
    return None


@functools.cache
def _warn_of_usage() -> None:
    log.warning(
        "The service's `usage` cannot be read, and is left out. Send "
        '{"input_tokens": N, "output_tokens": N}, with `cost_usd` and `model` if it knows them.'
    )
