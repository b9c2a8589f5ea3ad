"""Inspect models, set up for our episodes."""

from inspect_ai.model import Model, get_model

from orchestrator._errors import InputError
from orchestrator._redaction.masking import Masker, conceal_credentials
from orchestrator._settings import ModelSettings

from .. import compat
from .generation import generate_config
from .traffic import watch

_EXTRAS = {"google-genai": "google"}
"""By the package that Inspect asks for."""


def open_model(settings: ModelSettings, connections: int, role: str | None = None) -> Model:
    conceal_credentials(settings.base_url, {**settings.generate, **settings.args})
    config = generate_config(settings, connections)
    try:
        model = get_model(
            settings.name,
            role=role,
            base_url=settings.base_url,
            config=config,
            memoize=False,
            **settings.args,
        )
    except Exception as error:
        raise InputError(f"The model {settings.name} cannot be used: {_why(error)}") from None
    watch(model, settings)
    return model


def _why(error: Exception) -> str:
    said = " ".join(compat.message_without_markup(error).split())
    for package, extra in _EXTRAS.items():
        if package in said:
            return f"it needs the extra `{extra}`. In the checkout, run: pip install '.[{extra}]'"
    return Masker().text(said)
