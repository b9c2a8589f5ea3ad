"""Writes a reply in OpenAI's Responses API."""

import json
from collections.abc import Iterator

from .answers import Answer, Call
from .values import Json, event

_GROWING = ("content", "summary", "arguments", "input")
_INCOMPLETE = {
    "max_tokens": "max_output_tokens",
    "model_length": "max_output_tokens",
    "content_filter": "content_filter",
}


def reply(answer: Answer, request: Json) -> Json:
    output: list[Json] = []
    if answer.packed_reasoning:
        summary = [{"type": "summary_text", "text": answer.reasoning}] if answer.reasoning else []
        kept = {"summary": summary, "encrypted_content": answer.packed_reasoning}
        output.append({"type": "reasoning", "id": f"rs_{answer.id}", **kept})
    if answer.text or not answer.calls:
        content = [{"type": "output_text", "text": answer.text, "annotations": []}]
        said = {"role": "assistant", "status": "completed", "content": content}
        output.append({"type": "message", "id": f"msg_{answer.id}", **said})
    for place, call in enumerate(answer.calls):
        ids = {"id": f"fc_{answer.id}{place}", "call_id": call.id}
        output.append({**_call(call), **ids, "status": "completed"})
    why = _INCOMPLETE.get(answer.stop)
    return {
        "id": f"resp_{answer.id}",
        "object": "response",
        "created_at": 0,
        "model": answer.model,
        "status": "incomplete" if why else "completed",
        "incomplete_details": {"reason": why} if why else None,
        "error": None,
        "output": output,
        "parallel_tool_calls": request.get("parallel_tool_calls") is not False,
        "tool_choice": request.get("tool_choice") or "auto",
        "tools": request.get("tools") or [],
        "usage": {
            "input_tokens": answer.prompt_tokens,
            "input_tokens_details": {
                "cached_tokens": answer.cached_tokens,
                "cache_write_tokens": answer.usage.input_tokens_cache_write or 0,
            },
            "output_tokens": answer.usage.output_tokens,
            "output_tokens_details": {"reasoning_tokens": answer.usage.reasoning_tokens or 0},
            "total_tokens": answer.prompt_tokens + answer.usage.output_tokens,
        },
    }


def _call(call: Call) -> Json:
    tool, arguments = call.tool, call.arguments
    if tool.kind == "tool_search":
        return {"type": "tool_search_call", "execution": "client", "arguments": arguments}
    if tool.kind == "local_shell":
        action = {"command": [], **arguments, "type": "exec", "env": {}}
        return {"type": "local_shell_call", "action": action}
    if tool.kind == "shell":
        return {"type": "shell_call", "action": {"commands": [], **arguments}}
    if tool.kind == "apply_patch":
        return {"type": "apply_patch_call", "operation": arguments}
    named = {"name": tool.name, **({"namespace": tool.namespace} if tool.namespace else {})}
    if tool.kind == "custom":
        return {"type": "custom_tool_call", **named, "input": call.input}
    return {"type": "function_call", **named, "arguments": json.dumps(arguments)}


def events(response: Json, request: Json) -> Iterator[str]:
    for number, (kind, data) in enumerate(_events(response)):
        yield event({"type": f"response.{kind}", "sequence_number": number, **data})


def _events(response: Json) -> Iterator[tuple[str, Json]]:
    start: Json = {"status": "in_progress", "output": [], "usage": None, "incomplete_details": None}
    yield "created", {"response": response | start}
    yield "in_progress", {"response": response | start}
    for index, item in enumerate(response["output"]):
        empty = {
            name: type(item[name])() for name in _GROWING if isinstance(item.get(name), str | list)
        }
        yield "output_item.added", {"output_index": index, "item": item | empty}
        for kind, data in _growth(item):
            yield kind, {"output_index": index, "item_id": item["id"], **data}
        yield "output_item.done", {"output_index": index, "item": item}
    yield response["status"], {"response": response}


def _growth(item: Json) -> Iterator[tuple[str, Json]]:
    for part in item.get("content", []):
        at: Json = {"content_index": 0}
        yield "content_part.added", {**at, "part": {**part, "text": ""}}
        yield from _whole("output_text", "text", part, {**at, "logprobs": []})
        yield "content_part.done", {**at, "part": part}
    for part in item.get("summary", []):
        at = {"summary_index": 0}
        yield "reasoning_summary_part.added", {**at, "part": {**part, "text": ""}}
        yield from _whole("reasoning_summary_text", "text", part, at)
        yield "reasoning_summary_part.done", {**at, "part": part}
    if item["type"] == "function_call":
        yield from _whole("function_call_arguments", "arguments", item, {"name": item["name"]})
    if item["type"] == "custom_tool_call":
        yield from _whole("custom_tool_call_input", "input", item, {})


def _whole(kind: str, name: str, holder: Json, at: Json) -> Iterator[tuple[str, Json]]:
    yield f"{kind}.delta", {**at, "delta": holder[name]}
    yield f"{kind}.done", {**at, name: holder[name]}
