"""The fields of a request that reach beyond the model. A gateway honours them in any API."""

from collections.abc import Collection
from typing import Any

from .phrases import shown

_TOOLS = """
    mcp_servers container multi_agent agent agent_reference plugins connectors data_sources datasources
    web_search_options search_parameters search_options search_settings enable_search
    enable_web_search compound_custom vector_store_ids enhancements
"""
_STORED = """
    prompt prompt_id prompt_variables conversation conversation_id thread cached_content cachedcontent
    background background_options deferred webhook_url callback_url file_ids attachments
"""
_ACCOUNTS = """
    api_key api_base base_url api_version organization project headers extra_headers extra_body
    extra_query default_headers client_id client_secret tenant_id billing_policy user_profile_id
    workspace_id fallback_credit_token success_callback failure_callback callbacks
"""
_MODELS = """
    models model_list model_id route provider provideroptions preset fallbacks user_config
    router_settings_override context_window_fallbacks context_window_fallback_dict
    content_policy_fallbacks custom_llm_provider deployment_id azure lora lora_path lora_request
"""
_SERVERS = """
    chat_template logits_processors custom_logit_processor kv_transfer_params bootstrap_host
    bootstrap_port
"""
_FIELDS = frozenset(f"{_TOOLS} {_STORED} {_ACCOUNTS} {_MODELS} {_SERVERS}".split())
_PREFIXES = (
    *("litellm_", "mock_", "aws_", "azure_", "vertex_", "watsonx_"),
    *("langfuse_", "langsmith_", "arize_", "posthog_", "braintrust_", "gcs_", "s3_"),
)
"""LiteLLM's, for credentials, made-up replies and places to log to."""
_READ_HERE = ("model", "tools", "messages", "input", "system", "previous_response_id")
"""Servers written in Go would take these in capitals too, unscreened."""


def screen_fields(body: dict[str, Any], known_responses: Collection[str]) -> list[str]:
    names = [name for name, value in body.items() if _reaches_out(name) and _is_set(value)]
    earlier = body.get("previous_response_id")
    if earlier is not None and not (isinstance(earlier, str) and earlier in known_responses):
        names.append("previous_response_id")
    for name in names:
        del body[name]
    return [f"the field {shown(name)}" for name in names]


def _reaches_out(name: str) -> bool:
    plain = name.casefold()
    is_disguised = name != plain and plain in _READ_HERE
    return plain in _FIELDS or plain.startswith(_PREFIXES) or is_disguised


def _is_set(value: Any) -> bool:
    """An empty object is enough to switch a search on."""
    return value is not None and value is not False and value != []
