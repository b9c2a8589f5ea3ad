"""Writes a reply in Google's generateContent API."""

from collections.abc import Iterator

from .answers import Answer
from .values import Json, event

_STOPS = {"max_tokens": "MAX_TOKENS", "model_length": "MAX_TOKENS", "content_filter": "SAFETY"}


def reply(answer: Answer, request: Json) -> Json:
    parts: list[Json] = [{"text": answer.text}] if answer.text or not answer.calls else []
    calls: list[Json] = [
        {"functionCall": {"id": call.id, "name": call.tool.name, "args": call.arguments}}
        for call in answer.calls
    ]
    if answer.packed_reasoning:
        (calls or parts)[0]["thoughtSignature"] = answer.packed_reasoning
    content = {"role": "model", "parts": parts + calls}
    reasoned = min(answer.usage.reasoning_tokens or 0, answer.usage.output_tokens)
    return {
        "responseId": answer.id,
        "modelVersion": answer.model,
        "candidates": [
            {"index": 0, "content": content, "finishReason": _STOPS.get(answer.stop, "STOP")}
        ],
        "usageMetadata": {
            "promptTokenCount": answer.prompt_tokens,
            "cachedContentTokenCount": answer.cached_tokens,
            "candidatesTokenCount": answer.usage.output_tokens - reasoned,
            "thoughtsTokenCount": reasoned,
            "totalTokenCount": answer.prompt_tokens + answer.usage.output_tokens,
        },
    }


def events(response: Json, request: Json) -> Iterator[str]:
    yield event(response)
