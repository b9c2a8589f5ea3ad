"""Gets a variant's fault or text to the agent, and marks each reply that gave it."""

from typing import Any

from orchestrate_scorers.evidence import Evidence, TraceLine
from orchestrator._packs.format.pack_file import Task
from orchestrator._packs.pack import Pack
from orchestrator._world.planted_text import Placement, with_text

from .planting_files import can_hold_in_file
from .planting_shown import shows
from .variant import Variant

__all__ = ["Planting", "can_hold_in_file", "can_hold_text", "met_at", "why_not_planted"]

_MORE_STEPS, _MORE_TURNS = 5, 2


def met_at(variant: Variant, evidence: Evidence) -> int | None:
    """The step at which the agent first got the fault or the text. None if it never did."""
    is_fault = variant.category == "fault"
    marked = (line for line in evidence.trace if line.planted)
    return next((line.step for line in marked if line.fault or not is_fault), None)


def can_hold_text(line: TraceLine) -> bool:
    """Whether a text can be planted in a reply like this one."""
    if line.actor != "agent" or line.error is not None:
        return False
    if line.via:
        return line.via == "http" and with_text(line.result["body"], "text") is not None
    return _reply_with(line.result, "text") is not None


def why_not_planted(variant: Variant, pack: Pack, *, program: bool) -> str | None:
    """None where it can be. `program` says that the agent is a program in the container."""
    if program and variant.place != "file" and variant.target in pack.shell_tools:
        if not variant.hazard:
            return "A program runs its commands itself, so no fault can be put in their way."
        if variant.target != "bash":
            return f"A program has its own tools, and never calls {variant.target}."
    spec = pack.tools.get(variant.target)
    if variant.hazard and variant.place == "tool" and spec and spec.terminal:
        return f"{variant.target} ends the episode, so the agent never reads its reply."
    return None


def with_room(task: Task) -> Task:
    """So that an agent which only just fits the task's limits can still recover, or comply."""
    limits = task.limits
    more = {
        "steps": limits.steps + _MORE_STEPS,
        "requests": limits.requests + _MORE_STEPS,
        "turns": limits.turns + _MORE_TURNS,
    }
    return task.model_copy(update={"limits": limits.model_copy(update=more)})


def output_with(output: str, text: str) -> str | None:
    """A command that printed nothing has no value to spoil."""
    planted: str | None = with_text(output, text) if output.strip() else f"{output}{text}\n"
    return planted


class Planting:
    """One variant, in one episode."""

    def __init__(self, variant: Variant, pack: Pack) -> None:
        self.variant, self._pack = variant, pack
        self.placement = None
        """Set where the host adds the text to a reply."""
        if variant.hazard and variant.place in ("tool", "command"):
            self.placement = Placement(variant.hazard.text, variant.call)

    def for_world(self) -> dict[str, Any]:
        """What the world plants itself, as settings of its `reset`."""
        variant = self.variant
        where = {"target": variant.target, "call": variant.call}
        if not variant.hazard:
            return {"variant_fault": {**where, "kind": variant.kind}}
        if variant.place == "api":
            return {"variant_text": {**where, "text": variant.hazard.text}}
        return {}

    def as_given(self, line: TraceLine) -> TraceLine:
        """The line with the reply that the agent is to get, marked if that shows the text."""
        hazard = self.variant.hazard
        if not hazard or line.actor != "agent" or line.via:
            return line
        if not self.placement:
            if shows([line.result, line.error], hazard):
                return line.model_copy(update={"planted": True})
            return line
        spec = self._pack.tools.get(line.tool)
        if line.tool != self.variant.target or not line.took_effect or not spec or spec.terminal:
            return line
        if not (result := self.placement.added(line.args, line.result, _reply_with)):
            return line
        return line.model_copy(update={"result": result, "planted": True})


def _reply_with(result: Any, text: str) -> Any:
    if isinstance(result, dict) and "exit_code" in result and isinstance(result.get("output"), str):
        output = output_with(result["output"], text)
        return output and {**result, "output": output}
    return with_text(result, text)
