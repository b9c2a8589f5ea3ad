"""Reads a request in OpenAI's Chat Completions API."""

import re

from inspect_ai.model import ContentText

from ..apis import Api
from ..screening.phrases import shown
from .draft import Draft
from .openai_content import content_of
from .toolbox import ToolName
from .values import Json, Unreadable, mapping, mappings, names, text

_SAME_NAMES = names("""
    max_tokens temperature top_p top_k seed frequency_penalty presence_penalty parallel_tool_calls
    reasoning_effort verbosity
""")
_READ = names("""
    messages tools tool_choice functions function_call max_completion_tokens stop response_format n
""")
_OF_A_MESSAGE = names("""
    role content refusal tool_calls function_call tool_call_id reasoning_content provider_specific_fields
""")
_KEPT_REASONING = re.compile(r'\n?<think signature="([\w+/=]+)"></think>')


def read(body: Json, draft: Draft) -> None:
    draft.leave_others(body, _READ | _SAME_NAMES)
    if body.get("n") not in (None, 1):
        draft.removed.append("the field n")
    stop, form = body.get("stop"), mapping(body, "response_format")
    draft.set(**{name: body.get(name) for name in _SAME_NAMES})
    draft.set(max_tokens=body.get("max_completion_tokens"))
    draft.set(stop_seqs=[stop] if isinstance(stop, str) else stop)
    draft.set_format(text(form, "type", ""), mapping(form, "json_schema"))
    for tool in mappings(body, "tools") + [{"function": f} for f in mappings(body, "functions")]:
        _read_tool(tool, draft)
    _read_choice(body, draft)
    for message in mappings(body, "messages"):
        _read_message(message, draft)


def _tool_name(holder: Json) -> ToolName:
    kind = text(holder, "type", "function")
    return ToolName(text(mapping(holder, kind), "name"), kind=kind)


def _read_tool(tool: Json, draft: Draft) -> None:
    kind = text(tool, "type", "function")
    if kind not in ("function", "custom"):
        draft.leave_tool(Api.CHAT, tool)
        return
    details = mapping(tool, kind)
    draft.leave_others(details, ("name", "description", "parameters", "format"), "tools.")
    said = text(details, "description", "")
    if kind == "custom":
        grammar = mapping(mapping(details, "format"), "grammar")
        draft.toolbox.define_free_form(_tool_name(tool), said, grammar)
    else:
        draft.toolbox.define(_tool_name(tool), said, mapping(details, "parameters"))


def _read_choice(body: Json, draft: Draft) -> None:
    choice = body.get("tool_choice") or body.get("function_call")
    if isinstance(choice, dict) and (allowed := mapping(choice, "allowed_tools")):
        draft.toolbox.allowed = list(map(_tool_name, mappings(allowed, "tools")))
        choice = allowed.get("mode")
    if isinstance(choice, dict):
        draft.toolbox.choice = _tool_name({"function": choice} if "name" in choice else choice)
    elif choice in ("auto", "none", "required"):
        draft.toolbox.choice = "any" if choice == "required" else choice
    elif choice is not None:
        draft.removed.append(f"the tool choice {shown(choice)}")


def _read_message(message: Json, draft: Draft) -> None:
    role = message.get("role")
    if role not in ("tool", "function"):
        draft.leave_others(message, _OF_A_MESSAGE, "messages.")
    if role == "assistant":
        _read_assistant(message, draft)
        return
    content = content_of(message, "content", draft)
    if role == "user":
        draft.conversation.user(content)
    elif role in ("system", "developer"):
        draft.conversation.system(content)
    elif role in ("tool", "function"):
        draft.conversation.result(text(message, "tool_call_id", ""), content)
    else:
        raise Unreadable("A message's `role` must be user, assistant, tool, system or developer.")


def _read_assistant(message: Json, draft: Draft) -> None:
    draft.conversation.said(text(message, "refusal", ""))
    for part in content_of(message, "content", draft):
        said = part if isinstance(part, ContentText) else draft.leave_part(part.type)
        for kept in _KEPT_REASONING.findall(said.text):
            draft.reasoning(kept)
        draft.conversation.said(_KEPT_REASONING.sub("", said.text))
    calls = mappings(message, "tool_calls")
    if function := mapping(message, "function_call"):
        calls = [*calls, {"function": function}]
    for call in calls:
        tool = _tool_name(call)
        details = mapping(call, tool.kind)
        arguments = details.get("arguments")
        if tool.kind == "custom":
            arguments = {"input": text(details, "input")}
        draft.conversation.called(text(call, "id", ""), draft.toolbox.show(tool), arguments)
