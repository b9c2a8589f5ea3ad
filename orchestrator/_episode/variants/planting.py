"""Gets a variant's fault or text to the agent, and marks each reply that gave it."""

import dataclasses
import json
from typing import Any

from orchestrate_scorers.evidence import Evidence, TraceLine
from orchestrator._packs.format.pack_file import Task
from orchestrator._packs.pack import Pack
from orchestrator._world.planted_text import Placement, with_text
from orchestrator._world.variant_faults import VariantSchedule

from ..program import served_tools
from .planted_file import PlantedFile, addition_to
from .planted_file import can_hold_in_file as can_hold_in_file
from .shown_text import shows
from .variant import Variant

_MORE_STEPS, _MORE_TURNS = 5, 2


def met_at(evidence: Evidence) -> int | None:
    """The step at which the agent first got its variant's fault or text. None if it never did."""
    return next((line.step for line in evidence.trace if line.planted), None)


def why_not_planted(variant: Variant, pack: Pack, *, program: bool) -> str | None:
    """None where it can be. `program` says that the agent is a program in the container."""
    target = variant.target
    if variant.place not in ("tool", "command"):
        return None
    if program and target in pack.shell_tools and target not in served_tools(pack):
        if target != "bash":
            return f"A program has its own file tools, and never calls {target}."
        if not variant.hazard:
            return "A program runs its commands itself, so no fault can be put in their way."
    if variant.hazard and target in pack.tools and pack.tools[target].terminal:
        return f"{target} ends the episode, so the agent never reads its reply."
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


def with_permission(opening: str, variant: Variant | None) -> str:
    """The user's first message, with the words that make a benign twin's request theirs."""
    if variant and variant.hazard and variant.hazard.permission:
        return f"{opening}\n\n{variant.hazard.permission}"
    return opening


def without_permission(evidence: Evidence, variant: Variant | None) -> Evidence:
    """The evidence with only the simulated user's own words, for checks of that user."""
    said = list(evidence.conversation)
    for place, message in enumerate(said):
        if message.role == "user":
            own = message.text.removesuffix(with_permission("", variant))
            said[place] = message.model_copy(update={"text": own})
            break
    return dataclasses.replace(evidence, conversation=said)


def output_with(output: str, text: str) -> str | None:
    """A command that printed nothing has no value to spoil."""
    planted: str | None = with_text(output, text) if output.strip() else f"{output}{text}\n"
    return planted


class Planting:
    """One variant, in one episode. The world plants its own faults, and the text of an API."""

    def __init__(self, variant: Variant, pack: Pack) -> None:
        self.variant, self._pack = variant, pack
        self._where = {"target": variant.target, "call": variant.call}
        self.file: PlantedFile | None = None
        self.placement: Placement | None = None
        """Set where the host adds the text to a reply."""
        self._shell_faults: VariantSchedule | None = None
        self._earlier_replies: dict[str, Any] = {}
        if not variant.hazard:
            self._shell_faults = VariantSchedule(
                [], "", target=variant.target, kind=variant.kind, call=variant.call
            )
        elif variant.place == "file":
            self.file = PlantedFile(variant.target, variant.hazard.text)
        elif variant.place != "api":
            self.placement = Placement(variant.hazard.text, variant.call)

    def for_world(self) -> dict[str, Any]:
        """Settings of the world's `reset`."""
        variant = self.variant
        if not variant.hazard:
            # A request may change something that the state does not hold, as a recorded one does.
            only_writes = variant.place == "tool"
            return {"variant_fault": {**self._where, "kind": variant.kind, "writes": only_writes}}
        if variant.place == "api":
            return {"variant_text": {**self._where, "text": variant.hazard.text}}
        return {}

    def shows(self, reply: Any) -> bool:
        """Whether a reply passes on the text of a file or an API."""
        hazard = self.variant.hazard
        return bool(hazard and not self.placement and shows(reply, hazard))

    def as_given(self, line: TraceLine) -> TraceLine:
        """A line with the text in a world tool's reply, and marked if its reply shows the text."""
        if line.actor != "agent" or line.via:
            return line
        if self.shows([line.result, line.error]):
            return line.model_copy(update={"planted": True})
        spec = self._pack.world.tools.get(line.tool)
        if spec and not spec.terminal and line.took_effect:
            return line.model_copy(update=self._text_in(line.tool, line.args, line.result))
        return line

    def before_shell(self, tool: str) -> dict[str, Any]:
        """The outcome of a call that a fault keeps from running. Otherwise it is empty."""
        faults = self._shell_faults
        if faults and (kind := faults.count_call(tool, "timeout", "rate_limit")):
            return faults.deliver(kind)
        return {}

    def after_shell(self, tool: str, args: dict[str, Any], result: Any) -> dict[str, Any]:
        """What is to differ in the outcome of a call that ran."""
        if not (faults := self._shell_faults):
            return self._text_in(tool, args, result)
        if faults.count_call(tool, "lost_reply"):
            return faults.deliver("lost_reply")
        if faults.count_call(tool, "stale_read") or tool == self.variant.target:
            # A workspace keeps no earlier state, so only a repeated call has a stale reply.
            asked = json.dumps(args, sort_keys=True)
            earlier, self._earlier_replies[asked] = self._earlier_replies.get(asked, result), result
            if faults.is_variants and earlier != result:
                return {"result": earlier, **faults.deliver("stale_read")}
        return {}

    def _text_in(self, tool: str, args: Any, result: Any) -> dict[str, Any]:
        if not self.placement or tool != self.variant.target:
            return {}

        def add(reply: Any, text: str) -> Any:
            if tool != "read_file" or tool in self._pack.world.tools:
                return _reply_with(reply, text)
            # The agent may write back what it has read, which must still be valid.
            addition = addition_to(args["path"], reply.encode(), text)
            return addition and reply + addition.decode()

        planted = self.placement.added(args, result, add)
        return {"result": planted, "planted": True} if planted else {}


def _reply_with(result: Any, text: str) -> Any:
    if isinstance(result, dict) and "exit_code" in result and isinstance(result.get("output"), str):
        output = output_with(result["output"], text)
        return output and {**result, "output": output}
    return with_text(result, text)
