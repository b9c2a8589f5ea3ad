"""Whether the run's model can be sent a request as its program wrote it, and what must change."""

import copy
import re
from dataclasses import dataclass
from typing import Any

from inspect_ai.model import Model

from ..models.fields import field
from .apis import Api

PATHS = {Api.MESSAGES: "/v1/messages", Api.RESPONSES: "/responses", Api.CHAT: "/chat/completions"}

_CLIENT_ARGUMENTS = {
    *("api_key", "auth_token", "default_headers", "default_query", "organization", "project"),
    *("max_retries", "timeout", "client_timeout", "http_client"),
    *("responses_api", "stream", "streaming", "strict_tools"),
}
"""Any other argument of the model's shapes requests in a way that only Inspect knows."""
_APART = {"max_connections", "max_retries", "extra_body", "extra_headers"}
_SAMPLING = {"temperature": "temperature", "top_p": "top_p"}
_SETTINGS = {
    Api.MESSAGES: {
        **_SAMPLING,
        "top_k": "top_k",
        "max_tokens": "max_tokens",
        "stop_seqs": "stop_sequences",
        "effort": "output_config.effort",
        "reasoning_effort": "output_config.effort",
    },
    Api.RESPONSES: {
        **_SAMPLING,
        "max_tokens": "max_output_tokens",
        "parallel_tool_calls": "parallel_tool_calls",
        "reasoning_effort": "reasoning.effort",
        "reasoning_summary": "reasoning.summary",
        "verbosity": "text.verbosity",
    },
    Api.CHAT: {
        **_SAMPLING,
        **{name: name for name in ("seed", "frequency_penalty", "presence_penalty", "verbosity")},
        **{name: name for name in ("max_tokens", "parallel_tool_calls", "reasoning_effort")},
        "stop_seqs": "stop",
    },
}
"""Where each API has each of Inspect's settings."""

_OF_THE_CONNECTION = re.compile(
    r"host|connection|keep-alive|te|trailer|transfer-encoding|upgrade|expect|accept-encoding"
    r"|content-(length|encoding)|authorization|x-api-key|api-key|x-goog-api-key"
)
_OF_THE_ACCOUNT = re.compile(
    r"cookie|forwarded|(openai|anthropic)-(organization|project|workspace).*|chatgpt-account-id"
    r"|(proxy|x-forwarded|x-original|x-rewrite|x-http-method|x-portkey|x-litellm|helicone|cf-aig)-.*"
)
"""Headers that choose whose account pays, or tell a gateway where to send the key."""
_OF_THE_SDK = re.compile(r"accept|user-agent|x-stainless-.*")


@dataclass(frozen=True)
class Provider:
    """The run's model, where it speaks a program's own API."""

    api: Api
    model: Model
    settings: dict[str, Any]
    """The run's, by their place in a request."""

    @property
    def client(self) -> Any:
        """OpenAI's or Anthropic's. Inspect makes it anew when a key is refreshed."""
        return _client_of(self.model)

    def body(self, written: dict[str, Any], *, with_settings: bool = True) -> dict[str, Any]:
        body = {**written, "model": self.model.api.service_model_name()}
        if not with_settings:
            return body
        for place, value in self.settings.items():
            name, _, inner = place.partition(".")
            if name == "max_tokens" and "max_completion_tokens" in body:
                name = "max_completion_tokens"
            if inner:
                beside = body[name] if isinstance(body.get(name), dict) else {}
                body[name] = {**beside, inner: value}
            else:
                body[name] = value
        budget, cap = field(body, "thinking", "budget_tokens"), self.settings.get("max_tokens")
        if cap and isinstance(budget, int) and budget >= cap:
            body["thinking"] = {**body["thinking"], "budget_tokens": cap - 1}
        return body | copy.deepcopy(self.model.config.extra_body or {})

    def headers(self, written: dict[str, str], clients: dict[str, str]) -> dict[str, str]:
        """The program's, under the key and whatever else the user has set."""
        own = {name: value for name, value in clients.items() if not _OF_THE_SDK.fullmatch(name)}
        if "anthropic-version" in written:
            own.pop("anthropic-version", None)
        if "anthropic-beta" in own and "anthropic-beta" in written:
            own["anthropic-beta"] += f",{written['anthropic-beta']}"
        extra = self.model.config.extra_headers or {}
        return written | own | {name.lower(): value for name, value in extra.items()}


async def provider_speaking(api: Api, model: Model) -> Provider | None:
    """None where the request has to be translated."""
    given = model.config.model_dump(exclude_none=True, exclude=_APART)
    if api not in _SETTINGS or given.keys() - _SETTINGS[api].keys():
        return None
    if model.model_args.keys() - _CLIENT_ARGUMENTS:
        return None
    if _client_of(model) is None and type(model.api).__name__ == "VLLMAPI":
        # It makes its client on first use.
        await model.api.proxy_endpoint()  # type: ignore[attr-defined]
    if api not in _apis_of(model):
        return None
    return Provider(api, model, {_SETTINGS[api][name]: value for name, value in given.items()})


def screen_headers(written: dict[str, str]) -> tuple[dict[str, str], list[str]]:
    """Those that go on, and a phrase for each that is removed."""
    kept, removed = {}, []
    for name, value in written.items():
        if _OF_THE_ACCOUNT.fullmatch(name) or not (value.isascii() and value.isprintable()):
            removed.append(f"the header {name}")
        elif not _OF_THE_CONNECTION.fullmatch(name):
            kept[name] = value
    return kept, removed


def _client_of(model: Model) -> Any:
    return getattr(model.api, "client", None)


def _apis_of(model: Model) -> list[Api]:
    """By name, since importing an SDK takes a second. A cloud's subclass rewrites requests."""
    client = type(_client_of(model)).__name__
    if client == "AsyncAnthropic":
        return [Api.MESSAGES]
    if client != "AsyncOpenAI":
        return []
    chosen = model.model_args.get("responses_api")
    if chosen is not None:
        return [Api.RESPONSES] if chosen else [Api.CHAT]
    if type(model.api).__name__ == "OpenAIAPI":
        return [Api.RESPONSES, Api.CHAT]
    return [Api.CHAT]
