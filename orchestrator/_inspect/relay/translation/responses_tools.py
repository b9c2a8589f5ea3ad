"""Reads the tools of a request in OpenAI's Responses API."""

from ..apis import Api
from ..screening.phrases import shown
from ..screening.tools import runs_in_program
from .defined_tools import OPENAIS
from .draft import Draft
from .toolbox import ToolName
from .values import Json, mapping, mappings, names, text

_OF_A_TOOL = names(
    "type name namespace description parameters format defer_loading execution environment"
)


def tool_name(holder: Json, kind: str) -> ToolName:
    """Of a call, or of any other mention of a tool."""
    if kind in ("function", "custom"):
        return ToolName(text(holder, "name"), text(holder, "namespace", ""), kind)
    return ToolName(kind, kind=kind)


def read_tools(tools: list[Json], draft: Draft, *, are_found: bool = False) -> list[str]:
    """Returns the names that the model gets. A tool that a search has found is not deferred."""
    given = []
    for tool in tools:
        members = _members(tool) if tool.get("type") == "namespace" else [tool]
        for member in members:
            hidden = member.get("defer_loading") is True and not are_found
            if name := _read_tool(member, draft, hidden=hidden):
                given.append(draft.toolbox.name_for_model(name))
    return given


def read_update(update: Json, draft: Draft) -> None:
    if update.get("replace") is not None:
        draft.toolbox.hide_all()
    for reference in mappings(update, "remove"):
        if reference.get("type") == "namespace":
            draft.toolbox.hide_all(text(reference, "name"))
        else:
            draft.toolbox.hide(tool_name(reference, text(reference, "type")))
    for entry in mappings(update, "replace") + mappings(update, "add"):
        if definition := mapping(entry, "definition"):
            read_tools([definition], draft)
        else:
            reference = mapping(entry, "reference")
            draft.toolbox.show(tool_name(reference, text(reference, "type")))


def read_choice(body: Json, draft: Draft) -> None:
    choice = body.get("tool_choice")
    if isinstance(choice, dict) and choice.get("type") == "allowed_tools":
        draft.toolbox.allowed = [tool_name(t, text(t, "type")) for t in mappings(choice, "tools")]
        choice = choice.get("mode")
    if isinstance(choice, dict):
        draft.toolbox.choice = tool_name(choice, text(choice, "type"))
    elif choice in ("auto", "none", "required"):
        draft.toolbox.choice = "any" if choice == "required" else choice
    elif choice is not None:
        draft.removed.append(f"the tool choice {shown(choice)}")


def _members(namespace: Json) -> list[Json]:
    """The first carries what is said of them all."""
    name, about = text(namespace, "name"), text(namespace, "description", "")
    members = []
    for tool in mappings(namespace, "tools"):
        heading = "" if name == "functions" else f"In the namespace {name}."
        said = " ".join(filter(None, [heading, about])), text(tool, "description", "")
        members.append({**tool, "namespace": name, "description": "\n\n".join(filter(None, said))})
        about = ""
    return members


def _read_tool(tool: Json, draft: Draft, *, hidden: bool) -> ToolName | None:
    kind, said = text(tool, "type", "function"), text(tool, "description", "")
    is_known = kind in ("function", "custom", "tool_search", *OPENAIS)
    if not (is_known and runs_in_program(Api.RESPONSES, tool)):
        draft.leave_tool(Api.RESPONSES, tool)
        return None
    draft.leave_others(tool, _OF_A_TOOL, "tools.")
    name = tool_name(tool, kind)
    if kind == "custom":
        draft.toolbox.define_free_form(name, said, mapping(tool, "format"), hidden=hidden)
    else:
        defined = OPENAIS.get(kind) or (said, mapping(tool, "parameters"))
        draft.toolbox.define(name, *defined, hidden=hidden)
    return name
