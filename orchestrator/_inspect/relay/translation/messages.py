"""Reads a request in Anthropic's Messages API."""

from inspect_ai.model import Content, ContentText

from ..apis import Api
from ..screening.phrases import shown
from .defined_tools import anthropics
from .draft import Draft
from .toolbox import ToolName
from .values import Json, Unreadable, mapping, mappings, names, parts, text

_READ = names("""
    messages system tools tool_choice max_tokens temperature top_p top_k stop_sequences thinking
    output_config output_format context_management
""")
_OF_A_TOOL = names("type name description input_schema defer_loading eager_input_streaming")
_OF_A_MESSAGE = names("role content output_config clear_at")
_BILLING_LINE = "x-anthropic-billing-header:"
"""Claude Code's note to Anthropic's servers, which no model is meant to read."""


def read(body: Json, draft: Draft) -> None:
    draft.leave_others(body, _READ)
    _read_settings(body, draft)
    for tool in mappings(body, "tools"):
        _read_tool(tool, draft, hidden=tool.get("defer_loading") is True)
    _read_choice(mapping(body, "tool_choice"), draft)
    system = [b for b in parts(body, "system") if not text(b, "text", "").startswith(_BILLING_LINE)]
    draft.conversation.system(_content(system, draft))
    messages = mappings(body, "messages")
    last_user = max((n for n, m in enumerate(messages) if m.get("role") == "user"), default=0)
    for place, message in enumerate(messages):
        role, blocks = message.get("role"), parts(message, "content")
        draft.leave_others(message, _OF_A_MESSAGE, "messages.")
        if role == "assistant":
            _read_assistant(blocks, draft)
        elif role == "user":
            _read_user(blocks, draft)
        elif role == "system":
            draft.set(reasoning_effort=mapping(message, "output_config").get("effort"))
            content = _content(blocks, draft)
            if message.get("clear_at") != "next_user_message" or place > last_user:
                draft.conversation.system(content)
        else:
            raise Unreadable("A message's `role` must be user, assistant or system.")


def _read_settings(body: Json, draft: Draft) -> None:
    output = mapping(body, "output_config")
    draft.leave_others(output, ("effort", "format"), "output_config.")
    draft.set(**{name: body.get(name) for name in ("max_tokens", "temperature", "top_p", "top_k")})
    draft.set(stop_seqs=body.get("stop_sequences"))
    thinking = mapping(body, "thinking")
    if thinking.get("type") == "disabled":
        draft.removed.append("the setting that turns thinking off")  # Few providers have one.
    else:
        default = "high" if thinking.get("type") == "adaptive" else None
        draft.set(reasoning_effort=output.get("effort") or default)
        draft.set(reasoning_tokens=thinking.get("budget_tokens"))
    form = mapping(output, "format") or mapping(body, "output_format")
    draft.set_format(text(form, "type", ""), form)
    for edit in mappings(mapping(body, "context_management"), "edits"):
        if edit.get("keep") != "all":
            draft.removed.append(f"the provider's edit of the context {shown(edit.get('type'))}")


def _read_tool(tool: Json, draft: Draft, *, hidden: bool) -> None:
    kind = text(tool, "type", "custom")
    if kind == "custom":
        defined = text(tool, "description", ""), mapping(tool, "input_schema")
        draft.leave_others(tool, _OF_A_TOOL, "tools.")
    elif known := anthropics(kind):
        defined = known
    else:
        draft.leave_tool(Api.MESSAGES, tool)
        return
    draft.toolbox.define(ToolName(text(tool, "name")), *defined, hidden=hidden)


def _read_choice(choice: Json, draft: Draft) -> None:
    kind = choice.get("type")
    if kind == "tool":
        draft.toolbox.choice = ToolName(text(choice, "name"))
    elif kind in ("auto", "any", "none"):
        draft.toolbox.choice = kind
    elif choice:
        draft.removed.append(f"the tool choice {shown(kind)}")
    if choice.get("disable_parallel_tool_use"):
        draft.set(parallel_tool_calls=False)


def _read_assistant(blocks: list[Json], draft: Draft) -> None:
    for block in blocks:
        kind = block.get("type")
        if kind == "tool_use":
            name = draft.toolbox.show(ToolName(text(block, "name")))
            draft.conversation.called(text(block, "id"), name, block.get("input"))
        elif kind in ("thinking", "redacted_thinking"):
            draft.reasoning(block.get("signature") or block.get("data"))
        elif kind == "text":
            draft.conversation.said(text(block, "text"))
        elif kind == "compaction" and block.get("content"):
            draft.conversation.said(text(block, "content"))
        else:
            draft.leave_part(kind)


def _read_user(blocks: list[Json], draft: Draft) -> None:
    for block in blocks:
        if block.get("type") == "tool_result":
            content = _content(parts(block, "content"), draft)
            is_error = block.get("is_error") is True
            draft.conversation.result(text(block, "tool_use_id"), content, is_error=is_error)
        else:
            draft.conversation.user(_content([block], draft))


def _content(blocks: list[Json], draft: Draft) -> list[Content]:
    return [part for block in blocks for part in _block(block, draft)]


def _block(block: Json, draft: Draft) -> list[Content]:
    kind = block.get("type")
    if kind == "text":
        return [ContentText(text=text(block, "text"))]
    if kind in ("image", "document"):
        return _labels(block, "title", "context") + _source(mapping(block, "source"), draft)
    if kind == "search_result":
        return _labels(block, "title", "source") + _content(parts(block, "content"), draft)
    if kind == "tool_reference":
        name = draft.toolbox.show(ToolName(text(block, "tool_name")))
        return [ContentText(text=f"The tool {name} can now be called.")]
    if kind in ("tool_addition", "tool_removal"):
        tool = mapping(block, "tool")
        if definition := mapping(tool, "definition"):
            _read_tool(definition, draft, hidden=False)
        elif kind == "tool_addition":
            draft.toolbox.show(ToolName(text(tool, "name", "")))
        else:
            draft.toolbox.hide(ToolName(text(tool, "name", "")))
        return []
    return [draft.leave_part(kind)]


def _labels(block: Json, *keys: str) -> list[Content]:
    return [ContentText(text=text(block, key)) for key in keys if block.get(key)]


def _source(source: Json, draft: Draft) -> list[Content]:
    if source.get("type") == "text":
        return [ContentText(text=text(source, "data"))]
    if source.get("type") == "content":
        return _content(parts(source, "content"), draft)
    return [draft.media(text(source, "data", ""), text(source, "media_type", ""))]
