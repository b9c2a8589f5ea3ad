"""Writes a reply in OpenAI's Chat Completions API."""

import json
from collections.abc import Iterator

from ...models.fields import field
from .answers import Answer, Call
from .values import Json, event

_STOPS = {"max_tokens": "length", "model_length": "length"}


def reply(answer: Answer, request: Json) -> Json:
    message: Json = {"role": "assistant", "content": answer.text}
    stop: str = _STOPS.get(answer.stop, answer.stop)
    if answer.reasoning:
        message["reasoning_content"] = answer.reasoning
    if answer.calls:
        # Providers want their reasoning back with a call's result. This API has no field for it,
        # and the text is all that every program returns.
        kept = answer.packed_reasoning and f'<think signature="{answer.packed_reasoning}"></think>'
        message["content"] = "\n".join(filter(None, [answer.text, kept])) or None
        if request.get("functions") and not request.get("tools"):
            message["function_call"] = _function(answer.calls[0])
            stop = stop.replace("tool_calls", "function_call")
        else:
            message["tool_calls"] = list(map(_call, answer.calls))
    return {
        "id": f"chatcmpl-{answer.id}",
        "object": "chat.completion",
        "created": 0,
        "model": answer.model,
        "choices": [{"index": 0, "message": message, "finish_reason": stop}],
        "usage": {
            "prompt_tokens": answer.prompt_tokens,
            "prompt_tokens_details": {"cached_tokens": answer.cached_tokens},
            "completion_tokens": answer.usage.output_tokens,
            "completion_tokens_details": {"reasoning_tokens": answer.usage.reasoning_tokens or 0},
            "total_tokens": answer.prompt_tokens + answer.usage.output_tokens,
        },
    }


def _call(call: Call) -> Json:
    if call.tool.kind == "custom":
        custom = {"name": call.tool.name, "input": call.input}
        return {"id": call.id, "type": "custom", "custom": custom}
    return {"id": call.id, "type": "function", "function": _function(call)}


def _function(call: Call) -> Json:
    return {"name": call.tool.name, "arguments": json.dumps(call.arguments)}


def events(completion: Json, request: Json) -> Iterator[str]:
    (choice,) = completion["choices"]
    chunk = {**completion, "object": "chat.completion.chunk", "usage": None}
    delta = dict(choice["message"])
    calls = delta.pop("tool_calls", [])
    deltas = [delta, *({"tool_calls": [{"index": n, **call}]} for n, call in enumerate(calls))]
    for one in deltas:
        yield event(chunk | {"choices": [{"index": 0, "delta": one, "finish_reason": None}]})
    end = {"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}
    yield event(chunk | {"choices": [end]})
    if field(request, "stream_options", "include_usage"):
        yield event(chunk | {"choices": [], "usage": completion["usage"]})
    yield "data: [DONE]\n\n"
