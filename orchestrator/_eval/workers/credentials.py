"""Which of the driver's variables the nodes need in order to call a job's models."""

import os
import re

from orchestrator._agents.services.address import TOKEN_VARIABLE
from orchestrator._episode.job import Job

FORWARD_VARIABLE = "ORCHESTRATE_FORWARD_ENV"
GOOGLE_KEY_FILE = "GOOGLE_APPLICATION_CREDENTIALS"

_OF_ANY_PROVIDER = re.compile(
    r"_(API_KEY|BASE_URL|AUTH_TOKEN|API_VERSION)$|^(OPENAI|ANTHROPIC|AZUREAI)_"
)
# These open more than a model, so they travel only where a model's name holds the word.
# A profile or a token's file is left out, since the node has none by that name.
_AWS = r"AWS_(ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN|(DEFAULT_)?REGION)"
_GOOGLE = rf"{GOOGLE_KEY_FILE}|GOOGLE_(CLOUD|GENAI)_\w+|GOOGLE_USE_ADC|VERTEX_\w+|CLOUD_ML_REGION"
_AZURE = r"AZURE_(CLIENT_ID|CLIENT_SECRET|TENANT_ID|OPENAI_\w+)"
_BY_WORD = {
    "bedrock": rf"{_AWS}|AWS_BEARER_TOKEN_BEDROCK|AWS_ENDPOINT_URL(_BEDROCK_RUNTIME)?",
    "sagemaker": _AWS,
    "google": _GOOGLE,
    "vertex": _GOOGLE,
    "azure": _AZURE,
    "azureai": _AZURE,
    "hf": r"HF_TOKEN",
    "hf-inference-providers": r"HF_TOKEN",
    "cloudflare": r"CLOUDFLARE_(ACCOUNT_ID|API_TOKEN)",
}


def forwarded_variables(job: Job) -> dict[str, str]:
    named = os.environ.get(FORWARD_VARIABLE, "").replace(",", " ").split()
    patterns = [
        _BY_WORD[word]
        for model in job.models.by_role().values()
        for word in _provider_words(model.name)
        if word in _BY_WORD
    ]
    return {
        name: value
        for name, value in os.environ.items()
        if name in named
        or (name == TOKEN_VARIABLE and job.service)
        or _OF_ANY_PROVIDER.search(name)
        or any(re.fullmatch(pattern, name) for pattern in patterns)
    }


def _provider_words(model: str) -> list[str]:
    """The provider, and the cloud that serves it, as in anthropic/bedrock/claude."""
    provider, *rest = model.split("/")
    if provider in ("openai", "anthropic", "mistral"):
        return [provider, *rest[:1]]
    return [provider]
