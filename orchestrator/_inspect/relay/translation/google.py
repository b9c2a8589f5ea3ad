"""Reads a request in Google's generateContent API."""

import collections
import json
import re

from inspect_ai.model import Content, ContentText

from ..screening.phrases import shown
from .draft import Draft
from .toolbox import ToolName
from .values import Json, Unreadable, mapping, mappings, text

_READ = ("contents", "systemInstruction", "tools", "toolConfig", "generationConfig")
_SETTINGS = {
    "maxOutputTokens": "max_tokens",
    "temperature": "temperature",
    "topP": "top_p",
    "topK": "top_k",
    "seed": "seed",
    "stopSequences": "stop_seqs",
    "presencePenalty": "presence_penalty",
    "frequencyPenalty": "frequency_penalty",
}
_OTHER_SETTINGS = ("thinkingConfig", "responseMimeType", "responseSchema", "responseJsonSchema")
_UNSIGNED = ("skip_thought_signature_validator", "context_engineering_is_the_way_to_go")
"""What Google tells programs to put where they have no signature."""

_Waiting = dict[str, collections.OrderedDict[str, None]]
"""By a tool's name, the ids of its calls that lack results. A result may give only the name."""


def read(body: Json, draft: Draft) -> None:
    body = _camel(body)
    draft.leave_others(body, _READ)
    _read_settings(_object(body, "generationConfig"), draft)
    for tool in _objects(body, "tools"):
        _read_tool(tool, draft)
    _read_choice(_object(_object(body, "toolConfig"), "functionCallingConfig"), draft)
    if isinstance(system := body.get("systemInstruction"), str):
        draft.conversation.system([ContentText(text=system)])
    else:
        for content in _objects(body, "systemInstruction"):
            draft.conversation.system([_part(part, draft) for part in _objects(content, "parts")])
    waiting: _Waiting = collections.defaultdict(collections.OrderedDict)
    for place, content in enumerate(_objects(body, "contents")):
        for number, part in enumerate(_objects(content, "parts")):
            if content.get("role") == "model":
                _read_models(part, draft, waiting, spare_id=f"c{place:05}{number:03}")
            else:
                _read_users(part, draft, waiting)


def _camel(holder: Json) -> Json:
    """The API takes each name in snake case too."""
    return {re.sub("_(.)", lambda m: m[1].upper(), key): value for key, value in holder.items()}


def _object(holder: Json, key: str) -> Json:
    return _camel(mapping(holder, key))


def _objects(holder: Json, key: str) -> list[Json]:
    """It also takes one object for a list of one."""
    if isinstance(holder.get(key), dict):
        return [_object(holder, key)]
    return list(map(_camel, mappings(holder, key)))


def _read_settings(config: Json, draft: Draft) -> None:
    if config.get("candidateCount") == 1:
        del config["candidateCount"]
    draft.leave_others(config, [*_SETTINGS, *_OTHER_SETTINGS], "generationConfig.")
    draft.set(**{ours: config.get(name) for name, ours in _SETTINGS.items()})
    thinking = _object(config, "thinkingConfig")
    draft.set(reasoning_effort=text(thinking, "thinkingLevel", "").lower() or None)
    if thinking.get("thinkingBudget") not in (0, -1):  # Off, and left to the model.
        draft.set(reasoning_tokens=thinking.get("thinkingBudget"))
    if schema := mapping(config, "responseJsonSchema") or mapping(config, "responseSchema"):
        draft.set_format("json_schema", {"schema": schema})
    elif (kind := text(config, "responseMimeType", "")) != "text/plain":
        draft.set_format(kind, {})


def _read_tool(tool: Json, draft: Draft) -> None:
    for function in _objects(tool, "functionDeclarations"):
        schema = mapping(function, "parametersJsonSchema") or mapping(function, "parameters")
        name = ToolName(text(function, "name"))
        draft.toolbox.define(name, text(function, "description", ""), schema)
    for kind, details in tool.items():
        if kind != "functionDeclarations" and details is not None:
            draft.removed.append(f"the tool {shown(kind)}")
            if kind == "computerUse":
                draft.unworkable = "its tool computerUse has no translation."


def _read_choice(config: Json, draft: Draft) -> None:
    mode = text(config, "mode", "").lower()
    if mode in ("any", "none"):
        draft.toolbox.choice = "any" if mode == "any" else "none"
    if names := config.get("allowedFunctionNames"):
        if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
            raise Unreadable("`allowedFunctionNames` must be a list of strings.")
        draft.toolbox.allowed = list(map(ToolName, names))


def _read_models(part: Json, draft: Draft, waiting: _Waiting, spare_id: str) -> None:
    if part.get("thoughtSignature") not in _UNSIGNED:
        draft.reasoning(part.get("thoughtSignature"))
    if call := mapping(part, "functionCall"):
        name, call_id = text(call, "name"), text(call, "id", "") or spare_id
        waiting[name][call_id] = None
        draft.conversation.called(call_id, draft.toolbox.show(ToolName(name)), call.get("args"))
    elif not part.get("thought") and part.keys() - {"thoughtSignature"}:
        said = _part(part, draft)
        said = said if isinstance(said, ContentText) else draft.leave_part(said.type)
        draft.conversation.said(said.text)


def _read_users(part: Json, draft: Draft, waiting: _Waiting) -> None:
    result = mapping(part, "functionResponse")
    if not result:
        draft.conversation.user([_part(part, draft)])
        return
    ids, call_id = waiting[text(result, "name", "")], text(result, "id", "")
    if call_id not in ids:
        call_id = next(iter(ids), call_id)
    ids.pop(call_id, None)
    response = result.get("response")
    if isinstance(response, dict) and len(response) == 1:
        response = next((response[k] for k in ("output", "result") if k in response), response)
    said = response if isinstance(response, str) else json.dumps(response, ensure_ascii=False)
    content = [ContentText(text=said), *(_part(one, draft) for one in _objects(result, "parts"))]
    draft.conversation.result(call_id, content)


def _part(part: Json, draft: Draft) -> Content:
    if part.get("text") is not None:
        return ContentText(text=text(part, "text"))
    if inline := _object(part, "inlineData"):
        return draft.media(text(inline, "data"), text(inline, "mimeType"))
    return draft.leave_part(next(iter(part), None))
