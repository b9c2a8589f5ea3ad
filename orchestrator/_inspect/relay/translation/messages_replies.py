"""Writes a reply in Anthropic's Messages API."""

import json
from collections.abc import Iterator

from .answers import Answer
from .values import Json, event

_STOPS = {
    "stop": "end_turn",
    "tool_calls": "tool_use",
    "max_tokens": "max_tokens",
    "model_length": "model_context_window_exceeded",
    "content_filter": "refusal",
}


def reply(answer: Answer, request: Json) -> Json:
    content: list[Json] = []
    if signature := answer.packed_reasoning:
        content.append({"type": "thinking", "thinking": answer.reasoning, "signature": signature})
    if answer.text or not answer.calls:
        content.append({"type": "text", "text": answer.text})
    for call in answer.calls:
        use = {"id": call.id, "name": call.tool.name, "input": call.arguments}
        content.append({"type": "tool_use", **use})
    return {
        "id": f"msg_{answer.id}",
        "type": "message",
        "role": "assistant",
        "model": answer.model,
        "content": content,
        "stop_reason": _STOPS[answer.stop],
        "stop_sequence": None,
        "usage": {
            "input_tokens": answer.usage.input_tokens,
            "cache_creation_input_tokens": answer.usage.input_tokens_cache_write or 0,
            "cache_read_input_tokens": answer.cached_tokens,
            "output_tokens": answer.usage.output_tokens,
        },
    }


def events(message: Json, request: Json) -> Iterator[str]:
    usage = message["usage"]
    start: Json = {
        **message,
        "content": [],
        "stop_reason": None,
        "usage": {**usage, "output_tokens": 0},
    }
    yield event({"type": "message_start", "message": start})
    for index, block in enumerate(message["content"]):
        empty, deltas = _in_pieces(block)
        yield event({"type": "content_block_start", "index": index, "content_block": block | empty})
        for delta in deltas:
            yield event({"type": "content_block_delta", "index": index, "delta": delta})
        yield event({"type": "content_block_stop", "index": index})
    end = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield event({"type": "message_delta", "delta": end, "usage": usage})
    yield event({"type": "message_stop"})


def _in_pieces(block: Json) -> tuple[Json, list[Json]]:
    """The fields as they are when the block starts, and the deltas that fill them."""
    if block["type"] == "tool_use":
        whole = json.dumps(block["input"])
        return {"input": {}}, [{"type": "input_json_delta", "partial_json": whole}]
    names = [name for name in ("text", "thinking", "signature") if name in block]
    return dict.fromkeys(names, ""), [
        {"type": f"{name}_delta", name: block[name]} for name in names
    ]
