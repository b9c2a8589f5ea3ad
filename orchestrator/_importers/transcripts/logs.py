"""Reads OpenAI-style chat logs: one conversation a line."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, TypeAdapter

from orchestrator._errors import InputError
from orchestrator._files import BadSyntax, Document, json_values, read_document


class _Function(BaseModel):
    """The tool that a logged call names, and its arguments."""

    name: str
    arguments: Any = None


class _ToolCall(BaseModel):
    """A logged call, with the id that its reply refers to."""

    id: str | int | None = None
    function: _Function


class _Message(BaseModel):
    """A logged message of any role."""

    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: Any = None
    refusal: str | None = None
    tool_calls: list[_ToolCall] | None = None
    function_call: _Function | None = None
    tool_call_id: str | int | None = None


class _Parameters(BaseModel):
    """The part of a tool's JSON Schema that a stub needs."""

    properties: dict[str, Any] = {}
    required: list[str] = []


class Declaration(BaseModel):
    """A tool as the log describes it to the model."""

    name: str = ""
    description: str | None = None
    parameters: _Parameters | None = None


class _Tool(Declaration):
    """A declaration, either bare or under the key `function`."""

    function: Declaration | None = None


class _Line(BaseModel):
    """One line of the log."""

    messages: list[_Message]
    tools: list[_Tool] | None = None
    functions: list[_Tool] | None = None


_LINE = TypeAdapter(_Line)


@dataclass
class Said:
    """A turn of text by the user or the agent."""

    by_user: bool
    text: str


@dataclass
class Call:
    """A tool call with the reply that it got."""

    tool: str
    args: Any
    reply: Any = None

    @property
    def worked(self) -> bool:
        """Logs have no mark for a failure, so this goes by the usual wordings."""
        if not isinstance(self.args, dict):
            return False
        if isinstance(self.reply, dict):
            return not self.reply.get("error")
        return not str(self.reply).lstrip().lower().startswith("error")


@dataclass
class Conversation:
    """A line of the log as a system prompt and a series of turns and calls."""

    line: int
    declared: list[Declaration]
    system: str = ""
    events: list[Said | Call] = field(default_factory=list)

    @property
    def calls(self) -> list[Call]:
        return [event for event in self.events if isinstance(event, Call)]


def read_conversations(file: Path) -> list[Conversation]:
    document = read_document(file, suffix=".jsonl")
    if not document.value:
        raise InputError(f'{file}: is empty. Each line holds a conversation: {{"messages": […]}}.')
    return [_conversation(document.at(index)) for index in range(len(document.value))]


def _conversation(entry: Document) -> Conversation:
    if isinstance(entry.value, list):
        entry = entry.holding({"messages": entry.value})
    line = entry.read_as(_LINE)
    declared = [tool.function or tool for tool in line.tools or line.functions or []]
    talk = Conversation(int(entry.locate(()).rpartition(" ")[2]), declared)
    unanswered: list[tuple[str | int | None, Call]] = []
    for index, message in enumerate(line.messages):
        text = _text(message.content) or message.refusal or ""
        calls = message.tool_calls or []
        if message.function_call:
            calls = [_ToolCall(function=message.function_call)]
        if message.role in ("system", "developer"):
            talk.system = f"{talk.system}\n\n{text}".strip()
        elif message.role in ("tool", "function"):
            asked = [pair for pair in unanswered if message.tool_call_id in (None, pair[0])]
            if not asked:
                raise entry.error(("messages", index), "answers no call. Check its tool_call_id.")
            unanswered = [pair for pair in unanswered if pair is not asked[0]]
            asked[0][1].reply = _parsed(text or message.content)
        elif calls:
            # Words beside a call do not hand the turn to the user, so they are left out.
            made = [
                (c.id, Call(c.function.name, _parsed(c.function.arguments or {}))) for c in calls
            ]
            unanswered = made + unanswered
            talk.events += [call for _, call in made]
        elif text.strip():
            _add(talk.events, Said(message.role == "user", text.strip()))
    return talk


def _add(events: list[Said | Call], said: Said) -> None:
    if events and isinstance(last := events[-1], Said) and last.by_user == said.by_user:
        last.text += f"\n\n{said.text}"
    else:
        events.append(said)


def _text(content: Any) -> str:
    if isinstance(content, list):
        texts = [part.get("text") for part in content if isinstance(part, dict)]
        return "\n".join(text for text in texts if isinstance(text, str))
    return content if isinstance(content, str) else ""


def _parsed(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    try:
        return json_values.parse(value)
    except BadSyntax:
        return value
