"""A model's settings as Inspect's configuration for generating."""

from typing import Any

from inspect_ai.model import GenerateConfig
from pydantic import ValidationError

from orchestrator._errors import InputError, suggest
from orchestrator._settings import ModelSettings

_SET_ELSEWHERE = {
    "temperature": "Use --temperature.",
    "reasoning_effort": "Use --reasoning-effort.",
    "max_tokens": "Use --max-output-tokens.",
    "max_retries": "Use --model-retries.",
    "timeout": "Use --model-timeout.",
    "attempt_timeout": "Use --model-timeout.",
    "max_connections": "Use --parallel.",
    "adaptive_connections": "Use --parallel.",
    "cache": "Use --cache.",
    "system_message": "The evidence would not show it. Edit the pack's instructions.",
    "batch": "An episode cannot wait for a batch.",
    "fail_on_refusal": "A refusal is scored, as content_filter.",
}


def generate_config(settings: ModelSettings, connections: int) -> GenerateConfig:
    return GenerateConfig(
        temperature=settings.temperature,
        reasoning_effort=settings.reasoning_effort,
        max_tokens=settings.max_output_tokens,
        max_connections=connections,
        max_retries=settings.retries,
        **{key: _checked(key, value) for key, value in settings.generate.items()},
    )


def _checked(key: str, value: Any) -> Any:
    if key in _SET_ELSEWHERE:
        raise InputError(f"--generate cannot set {key}. {_SET_ELSEWHERE[key]}")
    if key not in GenerateConfig.model_fields:
        known = GenerateConfig.model_fields.keys() - _SET_ELSEWHERE.keys()
        raise InputError(
            f"--generate {key}: Inspect has no such setting. {suggest(key, sorted(known))} "
            f"""A provider's own goes in --generate 'extra_body={{"{key}": ...}}'."""
        )
    try:
        return getattr(GenerateConfig(**{key: value}), key)
    except ValidationError as invalid:
        problem = invalid.errors()[0]["msg"]
        raise InputError(f"--generate {key}: {problem}. The value is read as JSON.") from None
