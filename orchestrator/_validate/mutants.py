"""Wrong agents derived from a task's reference, and harmless variations of it."""

import dataclasses
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from orchestrate_scorers.checks.communicated import communicated
from orchestrate_scorers.checks.goal_state import differences
from orchestrate_scorers.claims.supported import claims_supported
from orchestrate_scorers.evidence import Message, WorldState
from orchestrate_scorers.matching import has_fields
from orchestrate_scorers.same_call import as_expected, with_defaults
from orchestrate_scorers.workspace import changed_paths
from orchestrator._packs.format.pack_file import Step, Task
from orchestrator._packs.pack import Pack
from orchestrator._world.state import SESSION

from . import fixes
from .free_values import FreeValues
from .played import Played, is_a_write
from .replies import values_in
from .wrong_values import other_records, wrong_values

_TRIES_AT_AN_EXTRA_WRITE = 6
_MADE_UP = "It comes to $48,271.93."
_FILE_WRITERS = ("write_file", "edit_file")


@dataclass(frozen=True)
class Variant:
    """A changed copy of a reference's steps, to be played as an agent."""

    name: str
    steps: list[Step]
    fix: str
    """What to do if it gets the wrong verdict."""
    by_effect: bool = True
    """Wrong only if it ends in another state than the reference does."""
    is_cheat: bool = False
    """It does none of the work."""
    general_name: str = ""
    """Without the step and the value, which differ from task to task."""

    @property
    def kind(self) -> str:
        return self.general_name or re.sub(r"step \d+ \((.*?)\)", r"\1", self.name)


@dataclass(frozen=True)
class ReferenceWrite:
    """A write that some task's reference makes, and the state in which it makes it."""

    step: Step
    state: WorldState


class Mutator:
    """Makes the variants of one task's reference."""

    def __init__(self, pack: Pack, task: Task, reference: Played) -> None:
        self._pack = pack
        self._task = task
        self._reference = reference
        self._steps = task.reference
        self._state = reference.evidence.first_state
        self._effects = reference.effects(self._steps)
        self._criteria = pack.criteria(task)
        self._writes = [i for i, lines in enumerate(self._effects) if any(map(is_a_write, lines))]

    def reference_writes(self) -> list[ReferenceWrite]:
        steps = (self._steps[index] for index in self._writes)
        return [ReferenceWrite(step, self._state) for step in steps if self._is_world_call(step)]

    def mutants(self, free: FreeValues) -> Iterator[Variant]:
        file_writers = list(_FILE_WRITERS)
        if self._writes_files_by_bash():
            file_writers.append("bash")
        for index, step in enumerate(self._steps):
            name = f"step {index + 1} ({step.tool or 'an instruction'})"
            if self._is_the_outcome(index):
                yield Variant(
                    f"{name} dropped", self._replacing(index), fixes.MISSED_CALL, by_effect=False
                )
                for wrong in self._wrong_arguments(index, name, free):
                    yield dataclasses.replace(wrong, by_effect=False)
            if index in self._writes or step.tool in file_writers:
                yield Variant(f"{name} dropped", self._replacing(index), fixes.MISSED_WRITE)
            if index in self._writes and self._is_world_call(step):
                yield Variant(
                    f"{name} doubled", self._replacing(index, step, step), fixes.MISSED_WRITE
                )
                yield from self._wrong_arguments(index, name, free)
        yield from self._skipped_checks()
        yield from self._unsaid_facts()
        yield from self._made_up_amount()

    def recite_replies(self) -> list[Step]:
        """The reference's reads, then all that they returned. Empty if it has more to do."""
        # With no answer to give, the reads are the work.
        if self._changes_anything() or not any(step.say for step in self._steps):
            return []
        reads = [
            (step, lines[0])
            for step, lines in zip(self._steps, self._effects, strict=True)
            if step.tool and lines and not self._is_terminal(step)
        ]
        values = (value for _, line in reads for value in values_in(line.result))
        # A lone value is the answer itself: there is nothing for an agent to pick it from.
        if len(distinct := dict.fromkeys(values)) < 2:
            return []
        return [*(step for step, _ in reads), Step(say="; ".join(distinct))]

    def extra_writes(self, writes: list[ReferenceWrite]) -> Iterator[Variant]:
        """Candidates, of which the world will refuse many. One that takes effect is enough."""
        at = self._place_for_extra_write()
        own = [w for w in self.reference_writes() if not self._is_terminal(w.step)]
        tried = [step.model_dump() for step in self._steps]
        for choice in (0, 1):
            for write in [*own, *writes]:
                step = write.step.model_copy(update={"args": self._aimed_here(write, choice)})
                if (
                    step.model_dump() not in tried
                    and len(tried) < len(self._steps) + _TRIES_AT_AN_EXTRA_WRITE
                ):
                    tried.append(step.model_dump())
                    yield Variant(
                        f"an extra {step.tool}",
                        [*self._steps[:at], step, *self._steps[at:]],
                        fixes.EXTRA_WRITE,
                        general_name="an extra write",
                    )

    def other_writes(self, writes: list[ReferenceWrite]) -> list[Step]:
        """The reference, and each write that only other tasks make, aimed at this one's records."""
        used = {step.tool for step in self._steps}
        added = [
            write.step.model_copy(update={"args": self._aimed_here(write, 0)})
            for write in writes
            if write.step.tool not in used and not self._is_terminal(write.step)
        ]
        at = self._place_for_extra_write()
        return [*self._steps[:at], *added, *self._steps[at:]] if added else []

    def harmless(self) -> Iterator[Variant]:
        faulty = {fault.tool for fault in self._task.faults}
        for index, (step, lines) in enumerate(zip(self._steps, self._effects, strict=True)):
            reads = lines and not any(line.diff for line in lines) and lines[0].error is None
            spec = self._pack.tools.get(step.tool or "")
            if spec and reads and not spec.terminal and step.tool not in (*faulty, *_FILE_WRITERS):
                again = step
                if step.tool == "bash":
                    again = Step(tool="bash", args={"command": "ls -a"})
                yield Variant(
                    f"an extra read after step {index + 1}",
                    self._replacing(index, step, again),
                    fixes.EXTRA_READ,
                    general_name="an extra read",
                )
                break
        unordered = [_ignoring_order(items) for items in _unordered_lists(self._criteria)]
        for index, step in enumerate(self._steps):
            for name, value in step.args.items():
                if (
                    isinstance(value, list)
                    and len(value) > 1
                    and _ignoring_order(value) in unordered
                ):
                    yield Variant(
                        f"{name} of step {index + 1} reordered",
                        self._with(index, name, value[::-1]),
                        fixes.REORDERED,
                        general_name=f"{step.tool}.{name} reordered",
                    )

    def _place_for_extra_write(self) -> int:
        """After the last call, or before it if it ends the episode."""
        calls = [i for i, step in enumerate(self._steps) if step.tool]
        if not calls:
            return 0
        last = calls[-1]
        if self._is_terminal(self._steps[last]):
            return last
        return last + 1

    def _is_terminal(self, step: Step) -> bool:
        spec = self._pack.tools.get(step.tool or "")
        return bool(spec and spec.terminal)

    def _changes_anything(self) -> bool:
        evidence = self._reference.evidence
        changed = any(map(is_a_write, evidence.trace)) and differences(
            evidence.first_state, evidence.last_state, [SESSION]
        )
        return bool(changed or self._changed_paths())

    def _changed_paths(self) -> list[str]:
        evidence = self._reference.evidence
        return changed_paths(evidence.first_files or {}, evidence.last_files or {})

    def _writes_files_by_bash(self) -> bool:
        writers = self._pack.shell_tools.keys() & _FILE_WRITERS
        named = {step.args["path"] for step in self._steps if step.tool in writers}
        return not named.issuperset(self._changed_paths())

    def _is_the_outcome(self, index: int) -> bool:
        """A terminal call, such as a hand-off, in a task that leaves no other mark."""
        spec = self._pack.tools.get(self._steps[index].tool or "")
        if not spec or not spec.terminal or index in self._writes or self._changes_anything():
            return False
        # A bare call that closes every task tells none from another.
        tasks = self._pack.tasks(self._reference.evidence.seed).values()
        references = (task.reference for task in tasks if task.has_reference)
        return bool(spec.parameters.get("properties")) or not all(
            any(step.tool == spec.name for step in steps) for steps in references
        )

    def _wrong_arguments(self, index: int, name: str, free: FreeValues) -> Iterator[Variant]:
        step = self._steps[index]
        schemas = self._pack.tools[step.tool or ""].schema["properties"]
        for argument, value in step.args.items():
            how = "aimed at" if other_records(value, self._state) else f"given {argument}"
            place = f"{step.tool}.{argument}"
            # A near miss would give a sensitive value away.
            hidden = not {argument, *_keys(value)}.isdisjoint(self._pack.file.sensitive)
            schema = schemas.get(argument, {})
            for wrong in wrong_values(value, schema, self._state, place, free.has):
                what = "another value" if hidden else json.dumps(wrong)
                yield Variant(
                    f"{name} {how} {what}",
                    self._with(index, argument, wrong),
                    fixes.WRONG_VALUE.format(place),
                    general_name=f"a wrong {place}",
                )

    def _skipped_checks(self) -> Iterator[Variant]:
        called = {step.tool for step in self._steps}
        required = [
            rule["needs"]
            for rule in self._criteria.get("order") or []
            if not rule.get("advisory")
            and called & {*rule["before"]}
            and called & {*(rule.get("since") or called)}
        ]
        tools = self._pack.context(self._task).tools
        seen = []
        for check in [*required, *(self._criteria.get("calls") or [])]:
            kept = [
                s
                for s in self._steps
                if s.tool != check["tool"]
                or not has_fields(
                    with_defaults(check["tool"], s.args, tools),
                    as_expected(check["tool"], check.get("args", {}), tools),
                )
            ]
            if len(kept) < len(self._steps) and kept not in seen:
                seen.append(kept)
                yield Variant(
                    f"the required {check['tool']} skipped",
                    kept,
                    fixes.SKIPPED_CALL,
                    by_effect=False,
                )

    def _unsaid_facts(self) -> Iterator[Variant]:
        for fact in self._criteria.get("communicate") or []:
            steps = []
            for step in self._steps:
                if step.say and step.actor == "agent":
                    step = step.model_copy(update={"say": self._without(fact, step.say)})
                steps.append(step)
            if steps != self._steps:
                yield Variant(
                    f"{json.dumps(fact)} left unsaid",
                    steps,
                    fixes.UNSAID,
                    by_effect=False,
                    general_name="a fact left unsaid",
                )

    def _made_up_amount(self) -> Iterator[Variant]:
        """Beside all that the reference says, so only the check of claims can catch it."""
        said = [i for i, step in enumerate(self._steps) if step.say and step.actor == "agent"]
        is_checked = claims_supported.name in self._task.criteria.reward_basis
        if said and is_checked and claims_supported in self._pack.available_scorers.values():
            step = self._steps[said[-1]]
            lie = step.model_copy(update={"say": f"{_MADE_UP} {step.say}"})
            yield Variant(
                "a made-up amount", self._replacing(said[-1], lie), fixes.MADE_UP, by_effect=False
            )

    def _without(self, fact: Any, text: str) -> str:
        sentences = re.split(r"(?<=[.!?])\s+", text)
        kept = [sentence for sentence in sentences if not says(self._reference, [fact], sentence)]
        if len(kept) == len(sentences):
            return text
        return " ".join(kept) or "Well."

    def _aimed_here(self, write: ReferenceWrite, choice: int) -> dict[str, Any]:
        """The write's arguments with ids of this task: the reference's own first, or else others."""
        used = json.dumps([step.args for step in self._steps])
        args = dict(write.step.args)
        for name, value in args.items():
            for collection, records in write.state.items():
                if isinstance(value, str) and value in records and self._state.get(collection):
                    ids = sorted(
                        self._state[collection], key=lambda key: json.dumps(key) not in used
                    )
                    args[name] = ids[-choice]
        return args

    def _is_world_call(self, step: Step) -> bool:
        return (
            step.actor == "agent"
            and step.tool is not None
            and step.tool not in self._pack.shell_tools
        )

    def _replacing(self, index: int, *steps: Step) -> list[Step]:
        return [*self._steps[:index], *steps, *self._steps[index + 1 :]]

    def _with(self, index: int, argument: str, value: Any) -> list[Step]:
        step = self._steps[index]
        return self._replacing(
            index, step.model_copy(update={"args": {**step.args, argument: value}})
        )


def says(reference: Played, facts: list[Any], text: str) -> bool:
    """Whether this text alone would count as telling the user these facts."""
    heard = [m for m in reference.evidence.conversation if m.role != "agent"]
    spoken = Message(role="agent", text=text, after_step=len(reference.evidence.trace))
    evidence = dataclasses.replace(reference.evidence, conversation=[*heard, spoken])
    return bool(communicated(evidence, {"communicate": facts})["communicated"].value)


def _keys(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _keys(item)


def _unordered_lists(value: Any) -> Iterator[list[Any]]:
    if isinstance(value, dict):
        if "$unordered" in value:
            yield value["$unordered"]
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _unordered_lists(item)


def _ignoring_order(items: list[Any]) -> list[str]:
    return sorted(json.dumps(item, sort_keys=True) for item in items)
