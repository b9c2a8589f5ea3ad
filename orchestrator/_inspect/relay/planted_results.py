"""Adds a variant's text to a command's result, in each request in which a program reports it."""

import collections
import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from inspect_ai.tool import ToolCall

from orchestrator._episode.variants.planting import Planting, output_with

from ..models.fields import objects

_SHELL_TOOLS = {
    "bash",
    "shell",
    "shell_command",
    "local_shell",
    "exec_command",
    "run_shell_command",
}
_TEXT_KEYS = ("text", "stdout", "output", "result")


class _Result(NamedTuple):
    """Where a request holds the text of a call's result."""

    call_id: str
    holder: dict[str, Any]
    key: str


class PlantedResults:
    """A program keeps the true result, and sends it again with every request."""

    def __init__(self, planting: Planting | None) -> None:
        self._planting = planting
        self._counted: set[str] = set()
        self._replaced: dict[str, tuple[str, str]] = {}

    def shows_text(self, call_id: str, result: str | None) -> bool:
        return call_id in self._replaced or bool(self._planting and self._planting.shows(result))

    def edit(self, body: dict[str, Any], open_calls: list[ToolCall]) -> None:
        """Only the result of one of `open_calls` can be chosen, as the rest are in the trace."""
        planting = self._planting
        if not planting or not planting.placement or planting.variant.target != "bash":
            return
        commands = {call.id: call for call in open_calls if _runs_command(call)}
        for call_id, holder, key in _results(body):
            if call_id in commands and call_id not in self._counted:
                self._counted.add(call_id)
                asked = commands[call_id].arguments
                asked = asked.get("command", asked.get("cmd", asked))
                if planted := planting.placement.added(asked, holder[key], _result_with):
                    self._replaced[call_id] = holder[key], planted
            # A program may cut an old result short, and the text then goes with it.
            if call_id in self._replaced and holder[key] == self._replaced[call_id][0]:
                holder[key] = self._replaced[call_id][1]


def _runs_command(call: ToolCall) -> bool:
    """Codex's model may write code that calls the tools."""
    name = call.function.lower()
    return name in _SHELL_TOOLS or (name == "exec" and "exec_command" in str(call.arguments))


def _result_with(result: str, text: str) -> str | None:
    """Some programs report a command as JSON, and the text belongs in its output."""
    try:
        report = json.loads(result)
    except (ValueError, RecursionError):
        report = None
    if not isinstance(report, dict) or not isinstance(report.get("output"), str):
        return output_with(result, text)
    output = output_with(report["output"], text)
    return output and json.dumps({**report, "output": output}, ensure_ascii=result.isascii())


def _results(body: dict[str, Any]) -> Iterator[_Result]:
    """In any of the APIs, whose keys do not clash."""
    for item in (*objects(body.get("messages")), *objects(body.get("input"))):
        yield from _text_of(item.get("tool_call_id"), item, "content")
        yield from _text_of(item.get("call_id"), item, "output")
        for part in objects(item.get("content")):
            yield from _text_of(part.get("tool_use_id"), part, "content")
    yield from _googles_results(body)


def _googles_results(body: dict[str, Any]) -> Iterator[_Result]:
    """One may give only its tool's name, and then answers the oldest call that is waiting."""
    waiting: dict[str, list[Any]] = collections.defaultdict(list)
    for content in objects(body.get("contents")):
        for part in objects(content.get("parts")):
            call = part.get("functionCall", part.get("function_call"))
            result = part.get("functionResponse", part.get("function_response"))
            if isinstance(call, dict):
                waiting[str(call.get("name"))].append(call.get("id"))
            elif isinstance(result, dict) and (ids := waiting[str(result.get("name"))]):
                given = result.get("id")
                place = ids.index(given) if given in ids else 0
                yield from _text_of(ids.pop(place), result, "response")


def _text_of(call_id: Any, holder: dict[str, Any], key: str) -> list[_Result]:
    """The last text of a result that comes in parts. Empty if it has none."""
    if not isinstance(call_id, str):
        return []
    value = holder.get(key)
    if isinstance(value, str):
        return [_Result(call_id, holder, key)]
    parts = [value] if isinstance(value, dict) else objects(value)
    places = [(part, name) for part in parts for name in _TEXT_KEYS]
    return [_Result(call_id, *at) for at in places if isinstance(at[0].get(at[1]), str)][-1:]
