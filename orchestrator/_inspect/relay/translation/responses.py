"""Reads a request in OpenAI's Responses API."""

import json

from inspect_ai.model import Content, ContentText

from ..screening.phrases import shown
from .draft import Draft
from .openai_content import content_of
from .responses_tools import read_choice, read_tools, read_update, tool_name
from .toolbox import ToolName
from .values import Json, Unreadable, mapping, mappings, names, text

_READ = names("""
    input instructions tools tool_choice parallel_tool_calls max_output_tokens temperature top_p
    reasoning text truncation
""")
_ARGUMENTS = {
    "function_call": "arguments",
    "tool_search_call": "arguments",
    "local_shell_call": "action",
    "shell_call": "action",
    "apply_patch_call": "operation",
}
_STORED = "it relies on the provider to keep its conversation, which a translation cannot do."


def read(body: Json, draft: Draft) -> None:
    draft.leave_others(body, _READ)
    if body.get("truncation") == "auto":
        draft.removed.append("the field truncation")
    draft.set(**{name: body.get(name) for name in ("temperature", "top_p", "parallel_tool_calls")})
    draft.set(max_tokens=body.get("max_output_tokens"))
    _read_settings(body, draft)
    read_tools(mappings(body, "tools"), draft)
    draft.conversation.system(content_of(body, "instructions", draft))
    if isinstance(body.get("input"), str):
        draft.conversation.user(content_of(body, "input", draft))
    else:
        for item in mappings(body, "input"):
            _read_item(item, draft)
    read_choice(body, draft)
    if body.get("previous_response_id") or draft.conversation.lacks_start:
        draft.unworkable = _STORED


def _read_settings(holder: Json, draft: Draft) -> None:
    reasoning, form = mapping(holder, "reasoning"), mapping(holder, "text")
    draft.leave_others(reasoning, ("effort", "summary", "mode", "context"), "reasoning.")
    draft.leave_others(form, ("verbosity", "format"), "text.")
    draft.set(
        reasoning_effort=reasoning.get("effort"),
        reasoning_summary=reasoning.get("summary"),
        reasoning_mode=reasoning.get("mode"),
        verbosity=form.get("verbosity"),
    )
    draft.set_format(text(mapping(form, "format"), "type", ""), mapping(form, "format"))


def _read_item(item: Json, draft: Draft) -> None:
    kind = text(item, "type", "message")
    if kind == "message":
        _read_message(item, draft)
    elif kind == "reasoning":
        draft.reasoning(item.get("encrypted_content"))
    elif kind in _ARGUMENTS or kind == "custom_tool_call":
        _read_call(kind, item, draft)
    elif kind.endswith("_call_output") or kind == "tool_search_output":
        own_id = text(item, "id", "") if kind == "local_shell_call_output" else ""
        draft.conversation.result(text(item, "call_id", own_id), _output(kind, item, draft))
    elif kind == "additional_tools":
        read_tools(mappings(item, "tools"), draft)
    elif kind == "configuration_update":
        _read_settings(item, draft)
        read_update(mapping(item, "tools"), draft)
    elif kind == "agent_message":
        draft.conversation.user(content_of(item, "content", draft))
    else:
        draft.removed.append(f"an item of the type {shown(kind)}")
        if kind in ("compaction", "compaction_trigger", "item_reference"):
            draft.unworkable = _STORED


def _read_message(item: Json, draft: Draft) -> None:
    role, content = item.get("role"), content_of(item, "content", draft)
    if role == "user":
        draft.conversation.user(content)
    elif role in ("system", "developer"):
        draft.conversation.system(content)
    elif role == "assistant":
        for part in content:
            said = part if isinstance(part, ContentText) else draft.leave_part(part.type)
            draft.conversation.said(said.text)
    else:
        raise Unreadable("A message's `role` must be user, assistant, system or developer.")


def _read_call(kind: str, item: Json, draft: Draft) -> None:
    if kind == "custom_tool_call":
        tool, arguments = tool_name(item, "custom"), {"input": text(item, "input")}
    elif kind == "function_call":
        tool, arguments = tool_name(item, "function"), item.get("arguments", {})
    else:
        name = kind.removesuffix("_call")
        tool, arguments = ToolName(name, kind=name), item.get(_ARGUMENTS[kind], {})
    draft.conversation.called(text(item, "call_id", ""), draft.toolbox.show(tool), arguments)


def _output(kind: str, item: Json, draft: Draft) -> list[Content]:
    if kind == "tool_search_output":
        found = read_tools(mappings(item, "tools"), draft, are_found=True)
        said = (
            f"These tools can now be called: {', '.join(found)}." if found else "No tool matches."
        )
        return [ContentText(text=said)]
    if kind in ("function_call_output", "custom_tool_call_output"):
        return content_of(item, "output", draft)
    if kind == "computer_call_output":
        return [draft.media(text(mapping(item, "output"), "image_url", ""))]
    output = item.get("output") or item.get("status") or ""
    return [ContentText(text=output if isinstance(output, str) else json.dumps(output))]
