"""Keeps only the tools that the program runs itself, wherever a request defines them."""

import re
from typing import Any

from ...models.fields import field, objects
from ..apis import Api
from .phrases import shown

_CLIENT_TYPES = {
    Api.MESSAGES: re.compile(
        r"custom|(bash|text_editor|computer|memory|wait|(computer|browser)_toolset)_\d{8}"
    ),
    Api.RESPONSES: re.compile(
        "function|custom|namespace|local_shell|apply_patch|computer|computer_use(_preview)?"
    ),
    Api.CHAT: re.compile("function|custom"),
}
_GOOGLES = ("functionDeclarations", "function_declarations", "computerUse", "computer_use")
_NO_TOOL = "[A tool was left out here. It would run at the provider.]"


def runs_in_program(api: Api, tool: dict[str, Any]) -> bool:
    """For any API but Google's. A type that we do not know is taken for the provider's."""
    kind = tool.get("type")
    if kind is None:
        return "name" in tool or "function" in tool
    if api is Api.RESPONSES and kind == "tool_search":
        return tool.get("execution") == "client"
    if api is Api.RESPONSES and kind == "shell":
        return tool.get("environment") is None or field(tool, "environment", "type") == "local"
    return isinstance(kind, str) and bool(_CLIENT_TYPES[api].fullmatch(kind))


def _known_as(tool: dict[str, Any]) -> set[tuple[str, str]]:
    pairs = ((key, tool.get(key)) for key in ("type", "name"))
    return {(key, value) for key, value in pairs if isinstance(value, str)} or {("type", "")}


class ToolScreen:
    """Screens one request, and mends what spoke of the tools that went."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._kept: list[dict[str, Any]] = []
        self._kept_as: set[tuple[str, str]] = set()
        self._gone_as: set[tuple[str, str]] = set()
        self._removed: list[str] = []

    def screen(self, body: dict[str, Any]) -> list[str]:
        had_tools = bool(body.get("tools"))
        self._screen_list(body.get("tools"))
        if self._api is Api.RESPONSES:
            self._screen_items(body.get("input"))
        if self._api is Api.MESSAGES:
            self._screen_blocks(objects(body.get("messages")))
        if had_tools and not body["tools"]:
            del body["tools"]
        self._screen_choice(body)
        if self._gone_as:
            self._mend_kept()
            if not self._kept:
                for name in ("tool_choice", "parallel_tool_calls", "toolConfig", "tool_config"):
                    body.pop(name, None)
        return self._removed

    def _screen_list(self, tools: Any, *, is_nested: bool = False) -> None:
        if isinstance(tools, list):
            tools[:] = [tool for tool in tools if self._keeps(tool, is_nested=is_nested)]

    def _keeps(self, tool: Any, *, is_nested: bool = False) -> bool:
        if not isinstance(tool, dict):
            return self._drop({"type": tool})
        if self._api is Api.GOOGLE:
            others = [key for key in tool if key not in _GOOGLES and tool[key] is not None]
            for kind in others:
                del tool[kind]
                self._drop({"type": kind})
            if others and not tool:
                return False
        elif not runs_in_program(self._api, tool):
            return self._drop(tool)
        elif tool.get("type") == "namespace" and tool.get("tools"):
            if is_nested:
                return self._drop(tool)
            self._screen_list(tool["tools"], is_nested=True)
            if not tool["tools"]:
                return False
        self._kept.append(tool)
        self._kept_as |= _known_as(tool)
        return True

    def _drop(self, tool: dict[str, Any]) -> bool:
        self._gone_as |= _known_as(tool)
        name = tool.get("name") or tool.get("type") or next(iter(tool), None)
        self._removed.append(f"the provider's tool {shown(name)}")
        return False

    def _screen_items(self, items: Any) -> None:
        emptied = set()
        for item in objects(items):
            if tools := item.get("tools"):
                self._screen_list(tools)
                if not tools and item.get("type") == "additional_tools":
                    emptied.add(id(item))
                for change in ("add", "replace"):
                    if isinstance(entries := field(tools, change), list):
                        entries[:] = filter(self._keeps_entry, entries)
            if item.get("environment") and field(item, "environment", "type") != "local":
                del item["environment"]
                self._removed.append("a container of the provider's")
        if emptied:
            items[:] = [item for item in items if id(item) not in emptied]

    def _keeps_entry(self, entry: Any) -> bool:
        """Of an update to the tools. A reference can only name what was defined and screened."""
        if reference := field(entry, "reference"):
            return not field(entry, "definition") and not self._names_gone(reference)
        return self._keeps(field(entry, "definition") or entry)

    def _screen_blocks(self, messages: list[dict[str, Any]]) -> None:
        for message in messages:
            for block in objects(message.get("content")):
                if block.get("type") == "tool_result" and self._gone_as:
                    self._screen_changes(block, "content", _NO_TOOL)
                elif "tool_changes" in block:
                    self._screen_changes(block, "tool_changes", None)
            self._screen_changes(message, "content", _NO_TOOL)

    def _screen_changes(self, holder: dict[str, Any], key: str, if_emptied: str | None) -> None:
        if isinstance(blocks := holder.get(key), list) and blocks:
            holder[key] = list(filter(self._keeps_block, blocks)) or if_emptied

    def _keeps_block(self, block: Any) -> bool:
        kind = block.get("type") if isinstance(block, dict) else None
        if kind == "tool_reference":
            return not self._names_gone({"name": block.get("tool_name")})
        if kind not in ("tool_addition", "tool_removal"):
            return True
        if field(block, "tool", "type") == "tool_reference":
            return not self._names_gone(block["tool"])
        return self._keeps(field(block, "tool", "definition") or block.get("tool"))

    def _screen_choice(self, body: dict[str, Any]) -> None:
        choice = body.get("tool_choice")
        if not isinstance(choice, dict):
            return
        allowed = field(choice, "allowed_tools", "tools") or choice.get("tools")
        if isinstance(allowed, list) and allowed:
            allowed[:] = [tool for tool in allowed if not self._names_gone(tool)]
            is_void = not allowed
        else:
            is_void = self._names_gone(choice)
        if is_void:
            del body["tool_choice"]
            self._removed.append("the choice of a provider's tool")

    def _names_gone(self, mention: Any) -> bool:
        """Anthropic names a provider's tool by its name, and OpenAI by its type."""
        kind, name = field(mention, "type"), field(mention, "name")
        if self._api is Api.MESSAGES:
            key = ("name", name if isinstance(name, str) else "")
            return key in self._gone_as and key not in self._kept_as
        if not isinstance(kind, str) or _CLIENT_TYPES[Api.RESPONSES].fullmatch(kind):
            return False
        return kind != "allowed_tools" and ("type", kind) not in self._kept_as

    def _mend_kept(self) -> None:
        """What only a tool that went could find or call is now offered outright."""
        lost_search = any(kind.startswith("tool_search") for _, kind in self._gone_as)
        can_search = ("type", "tool_search") in self._kept_as
        for tool in self._kept:
            if lost_search and not can_search:
                tool.pop("defer_loading", None)
            if tool.get("allowed_callers") not in (None, ["direct"]):
                del tool["allowed_callers"]
