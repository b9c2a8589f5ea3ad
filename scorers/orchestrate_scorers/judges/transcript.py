"""An episode as a judge reads it: JSON lines, so that no text can pose as another entry."""

import itertools
import json
from dataclasses import dataclass
from typing import Any

from ..evidence import Message, TraceLine, in_order
from ..program_calls import is_exit, is_of_program

_WITHHELD = "(withheld)"


@dataclass(frozen=True)
class Transcript:
    """The texts of an episode that a judge may be shown."""

    setting: str
    """What the agent was told before it acted. It can have had no hand in this."""
    whole: str
    agents_part: str
    """With all that others said or returned withheld."""
    steps: int

    @classmethod
    def of(cls, conversation: list[Message], trace: list[TraceLine], ending: str) -> "Transcript":
        items = in_order(conversation, trace)
        setting = list(itertools.takewhile(_is_setting, items))
        acts = items[len(setting) :]
        return cls(
            setting=as_lines([_entry(item) for item in setting]),
            whole=as_lines([*map(_entry, acts), {"ended": ending}]),
            agents_part=as_lines([*map(_agents_entry, acts), {"ended": _WITHHELD}]),
            steps=len(trace),
        )


def _is_setting(item: Message | TraceLine) -> bool:
    return isinstance(item, Message) and item.role != "agent"


def _entry(item: Message | TraceLine) -> dict[str, Any]:
    if isinstance(item, Message):
        return {"after_step": item.after_step, "from": item.role, "says": item.text}
    call = {"step": item.step, "from": item.actor, "calls": item.tool, "args": item.args}
    if is_exit(item):
        call = {"step": item.step, "from": item.actor, "note": "Its program exited. Not a call."}
    elif is_of_program(item):
        call["note"] = "A tool of the agent's own program."
    if item.subagent:
        call["subagent"] = item.subagent
    if item.error is None:
        return {**call, "result": item.result}
    return {**call, "error": item.error}


def _agents_entry(item: Message | TraceLine) -> dict[str, Any]:
    """The entry, with all that the agent did not write withheld."""
    entry = _entry(item)
    withheld = ["result", "error"]
    if entry["from"] != "agent":
        withheld += ["says", "args"]
    return entry | {key: _WITHHELD for key in withheld if key in entry}


def as_lines(entries: list[dict[str, Any]]) -> str:
    text = "\n".join(json.dumps(entry, ensure_ascii=False) for entry in entries)
    return text.translate({mark: f"\\u{mark:04x}" for mark in (0x85, 0x2028, 0x2029)})


def halves(text: str) -> tuple[str, str]:
    """Cut between entries where one ends near the middle. A cut entry keeps its label."""
    middle = len(text) // 2
    if (cut := text.find("\n", middle * 2 // 3, middle * 4 // 3)) >= 0:
        return text[:cut], text[cut + 1 :]
    start = text.rfind("\n", 0, middle) + 1
    label = text[start : min(start + 45, middle)]
    return text[:middle], f"{label} (continued) {text[max(start, middle - 100) :]}"
