"""Follows an agent that starts from the top, for as long as it repeats what was done already."""

from collections.abc import Sequence
from typing import Any

from orchestrate_scorers.evidence import Message, TraceLine
from orchestrator._packs.format.pack_file import Step
from orchestrator._packs.pack import Pack

from ..handover import Item, PastTurn
from ..plain_values import UnusableArguments, plain_json, plain_text
from .history import arguments_of
from .places import is_call

Move = TraceLine | PastTurn


def is_same_call(line: TraceLine, tool: str | None, args: Any) -> bool:
    try:
        return (line.tool, line.args) == (tool, plain_json(args))
    except UnusableArguments:
        return (line.tool, line.args) == (tool, None)


def changed_state(line: TraceLine) -> bool:
    return line.state_after_hash != line.state_before_hash


def may_have_written(line: TraceLine, pack: Pack) -> bool:
    """No hash shows what a command did to the workspace."""
    return changed_state(line) or (line.tool in pack.shell_tools and line.tool != "read_file")


def is_same_write(earlier: TraceLine, later: TraceLine, pack: Pack) -> bool:
    """A model words a memo or a reason differently each time. A command must be the same."""
    if earlier.tool != later.tool or not may_have_written(earlier, pack):
        return False
    if earlier.tool in pack.shell_tools:
        return bool(earlier.args == later.args)
    return _without_prose(earlier) == _without_prose(later)


def _without_prose(line: TraceLine) -> dict[str, Any]:
    arguments = arguments_of(line).items()
    return {name: one for name, one in arguments if not (isinstance(one, str) and " " in one)}


def in_common(calls: Sequence[Step | TraceLine], lines: Sequence[TraceLine]) -> int:
    """How many calls they share at their start."""
    for count, (call, line) in enumerate(zip(calls, lines, strict=False)):
        if not is_same_call(line, call.tool, call.args):
            return count
    return min(len(calls), len(lines))


def agents_moves(past: Sequence[Item]) -> list[Move]:
    moves: list[Move] = []
    is_open = False
    for item in past:
        if isinstance(item, TraceLine):
            moves += [item] if is_call(item, "agent") else []
        elif item.role == "agent":
            moves.append(PastTurn(item.text, None))
        elif moves and isinstance(last := moves[-1], PastTurn) and last.reply is None:
            moves[-1] = PastTurn(last.text, item.text)
        elif is_open:
            moves.append(PastTurn("", item.text))
        is_open |= isinstance(item, Message)
    return moves


class CatchingUp:
    """Holds an agent's moves against the recorded ones, in order."""

    def __init__(self, moves: Sequence[Move]) -> None:
        self.repeated: list[Move] = []
        self.left = list(moves)

    @property
    def has_every_call(self) -> bool:
        return not any(isinstance(move, TraceLine) for move in self.left)

    def call(self, tool: str, args: Any) -> TraceLine | None:
        for place, move in enumerate(self._next()):
            if isinstance(move, TraceLine) and is_same_call(move, tool, args):
                self._pass(place)
                return move
        return None

    def turn(self, text: str) -> PastTurn | None:
        for place, move in enumerate(self._next()):
            if isinstance(move, PastTurn) and move.text.strip() == plain_text(text).strip():
                self._pass(place)
                return move
        return None

    def _next(self) -> list[Move]:
        """Words that nobody answered, as a model's beside its calls, need not be repeated."""
        for place, move in enumerate(self.left):
            if isinstance(move, TraceLine) or move.reply is not None:
                return self.left[: place + 1]
        return self.left

    def _pass(self, place: int) -> None:
        self.repeated.append(self.left[place])
        del self.left[: place + 1]
