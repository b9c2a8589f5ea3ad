"""Inspect models, set up for our episodes."""

from inspect_ai.model import GenerateConfig, Model, get_model

from orchestrator._errors import InputError
from orchestrator._redaction.masking import Masker, conceal_credentials
from orchestrator._settings import ModelSettings

from .. import compat
from .reply_cache import cache_traffic
from .sanitize import sanitize_traffic


def open_model(settings: ModelSettings, connections: int, role: str | None = None) -> Model:
    conceal_credentials(settings.base_url, settings.args)
    args = dict(settings.args)
    if settings.name.startswith("openai-api/"):
        # Strict mode forbids optional arguments, so providers would refuse most packs' tools.
        args.setdefault("strict_tools", False)
    config = GenerateConfig(
        temperature=settings.temperature,
        max_connections=connections,
        max_retries=settings.retries,
        attempt_timeout=settings.timeout,
    )
    try:
        model = get_model(
            settings.name,
            role=role,
            base_url=settings.base_url,
            config=config,
            memoize=False,
            **args,
        )
    except Exception as error:
        said = compat.message_without_markup(error)
        raise InputError(
            f"The model {settings.name} cannot be used: {Masker().text(' '.join(said.split()))}"
        ) from None
    sanitize_traffic(model)
    cache_traffic(model, settings, role or "agent")
    return model
