"""A whole reply, cut into the server-sent events that its provider would stream."""

import json

PIECE = 16
"""The most characters in one delta."""


def _pieces(text):
    return [text[start : start + PIECE] for start in range(0, len(text or ""), PIECE)]


def _named(kind, **data):
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **data})}\n\n".encode()


def chat_events(completion, request):
    (choice,) = completion["choices"]
    message = choice["message"]
    deltas = [{"role": "assistant", "content": ""}]
    for name in ("reasoning_content", "content", "refusal"):
        deltas += [{name: piece} for piece in _pieces(message.get(name))]
    for index, call in enumerate(message.get("tool_calls") or []):
        kind = call["type"]
        text = "input" if kind == "custom" else "arguments"
        parts = [{**call, kind: {**call[kind], text: ""}}]
        parts += [{kind: {text: piece}} for piece in _pieces(call[kind][text])]
        deltas += [{"tool_calls": [{"index": index, **part}]} for part in parts]
    choices = [{"index": 0, "delta": delta, "finish_reason": None} for delta in deltas]
    choices.append({"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]})
    common = {**completion, "object": "chat.completion.chunk"}
    usage = common.pop("usage", None)
    chunks = [{**common, "choices": [one]} for one in choices]
    if (request.get("stream_options") or {}).get("include_usage"):
        chunks.append({**common, "choices": [], "usage": usage})
    return [f"data: {data}\n\n".encode() for data in [*map(json.dumps, chunks), "[DONE]"]]


def messages_events(message, request):
    usage = message.get("usage") or {}
    start = {**message, "content": [], "stop_reason": None, "usage": {**usage, "output_tokens": 1}}
    events = [_named("message_start", message=start), _named("ping")]
    for index, block in enumerate(message["content"]):
        empty, deltas = _block_in_pieces(block)
        events.append(_named("content_block_start", index=index, content_block=empty))
        events += [_named("content_block_delta", index=index, delta=delta) for delta in deltas]
        events.append(_named("content_block_stop", index=index))
    end = {"stop_reason": message["stop_reason"], "stop_sequence": message.get("stop_sequence")}
    written = {"output_tokens": usage.get("output_tokens")}
    return [*events, _named("message_delta", delta=end, usage=written), _named("message_stop")]


def _block_in_pieces(block):
    if block["type"] == "text":
        deltas = [{"type": "text_delta", "text": piece} for piece in _pieces(block["text"])]
        return {**block, "text": ""}, deltas
    if block["type"] == "tool_use":
        pieces = ["", *_pieces(json.dumps(block["input"]))]
        deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
        return {**block, "input": {}}, deltas
    if block["type"] == "thinking":
        deltas = [{"type": "thinking_delta", "thinking": p} for p in _pieces(block["thinking"])]
        deltas.append({"type": "signature_delta", "signature": block["signature"]})
        return {**block, "thinking": "", "signature": ""}, deltas
    return block, []


def responses_events(response, request):
    start = {**response, "status": "in_progress", "output": [], "usage": None}
    events = [("created", {"response": start}), ("in_progress", {"response": start})]
    for index, item in enumerate(response["output"]):
        empty, inner = _item_in_pieces(item)
        at = {"output_index": index}
        events.append(("output_item.added", {**at, "item": empty}))
        events += [(kind, {**at, "item_id": item.get("id"), **data}) for kind, data in inner]
        events.append(("output_item.done", {**at, "item": item}))
    events.append((response["status"], {"response": response}))
    return [
        _named(f"response.{kind}", sequence_number=number, **data)
        for number, (kind, data) in enumerate(events)
    ]


def _item_in_pieces(item):
    def deltas(kind, name, text, **at):
        growing = [(f"{kind}.delta", {**at, "delta": piece}) for piece in _pieces(text)]
        return [*growing, (f"{kind}.done", {**at, name: text})]

    def parts(name, part_kind, text_kind, index_name):
        events = []
        for index, part in enumerate(item[name]):
            at = {index_name: index}
            events.append((f"{part_kind}.added", {**at, "part": {**part, "text": ""}}))
            events += deltas(text_kind, "text", part.get("text", ""), logprobs=[], **at)
            events.append((f"{part_kind}.done", {**at, "part": part}))
        return {**item, name: []}, events

    if item["type"] == "message":
        return parts("content", "content_part", "output_text", "content_index")
    if item["type"] == "reasoning":
        return parts("summary", "reasoning_summary_part", "reasoning_summary_text", "summary_index")
    if item["type"] == "function_call":
        events = deltas("function_call_arguments", "arguments", item["arguments"])
        return {**item, "arguments": ""}, events
    if item["type"] == "custom_tool_call":
        return {**item, "input": ""}, deltas("custom_tool_call_input", "input", item["input"])
    return item, []


STREAMS = {"completions": chat_events, "responses": responses_events, "messages": messages_events}
