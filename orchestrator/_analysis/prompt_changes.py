"""How two runs differ in what their agents were told, by their packs or by their flags."""

import collections
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from orchestrator._errors import InputError
from orchestrator._packs.masks import task_masker
from orchestrator._packs.pack import Pack
from orchestrator._packs.prompts import Prompts
from orchestrator._packs.toolspec import ToolSpec
from orchestrator._redaction.masking import Masker
from orchestrator._store import aspects, compatibility
from orchestrator._store.aspects import Part
from orchestrator._store.compatibility import Identity, TaskDifferences
from orchestrator._store.manifest import Manifest, PromptsStamp

from .comparison import PromptChange
from .text_diff import text_diff

SYSTEM_PROMPT = "system prompt"
_PACKS_OWN = "(the pack's own)"
_MOST_SYSTEM_PROMPTS = 20
"""Pairs of them that are diffed. With a date in it, each task may have its own."""


@dataclass(frozen=True)
class _Told:
    """What one run's agent was told of the paired tasks."""

    pack: Pack
    prompts: Prompts
    seed: int

    def system_prompt(self, task_id: str) -> str:
        return self.prompts.in_place_of(self.pack.instructions(self.pack.tasks(self.seed)[task_id]))

    def tools(self) -> dict[str, str]:
        tools = self.prompts.described(self.pack.tools)
        return {name: _tool_text(tool) for name, tool in tools.items() if tool.actor == "agent"}

    def masker(self, task_id: str) -> Masker:
        return task_masker(self.pack, self.pack.tasks(self.seed)[task_id])


def prompt_changes(
    old: Identity, new: Identity, differences: TaskDifferences
) -> list[PromptChange]:
    """Loads the packs only if something differs."""
    paired = sorted(compatibility.unchanged_tasks(differences, aspects.TO_COMPARE))
    edited = not compatibility.unchanged_tasks(differences, {Part.PROMPT}).issuperset(paired)
    varied = compatibility.run_differences(old.manifest, new.manifest, {Part.PROMPT})
    if not paired or not (edited or varied):
        return []
    # Both packs are asked at one seed, since a seed changes dates and not the wording.
    seed = min(new.tasks[paired[0]].digests)
    first, second = (_told(run, seed, paired) for run in (old, new))
    if not first or not second:
        return list(_of_flags(_prompts(old.manifest), _prompts(new.manifest)))
    return [*_of_system_prompts(first, second, paired), *_of_tools(first, second, paired[0])]


def _told(run: Identity, seed: int, paired: list[str]) -> _Told | None:
    """None if the run's copy of its pack is lost, or is not what its episodes were shown."""
    for task_id in paired:
        if any(aspects.TOOLS in played for played in run.tasks[task_id].played_as):
            return None
    try:
        if run.pack.tasks(seed).keys() >= set(paired):
            return _Told(run.pack, _prompts(run.manifest), seed)
    except InputError:
        pass
    return None


def _prompts(manifest: Manifest) -> Prompts:
    stamp = manifest.prompts or PromptsStamp()
    return Prompts(
        system_prompt=stamp.system_prompt.text if stamp.system_prompt else None,
        tool_descriptions={name: one.text for name, one in stamp.tool_descriptions.items()},
    )


def _of_flags(first: Prompts, second: Prompts) -> Iterator[PromptChange]:
    if diff := text_diff(first.in_place_of("{instructions}"), second.in_place_of("{instructions}")):
        yield PromptChange(of=SYSTEM_PROMPT, diff=diff)
    for name in first.tool_descriptions | second.tool_descriptions:
        was, now = (told.tool_descriptions.get(name, _PACKS_OWN) for told in (first, second))
        if diff := text_diff(was, now):
            yield PromptChange(of=f"tool {name}", diff=diff)


def _of_system_prompts(first: _Told, second: _Told, paired: list[str]) -> Iterator[PromptChange]:
    """One for each distinct edit, since tasks may fall under different policies."""
    tasks_by_texts = collections.defaultdict(list)
    for task_id in paired:
        was, now = first.system_prompt(task_id), second.system_prompt(task_id)
        if was != now:
            tasks_by_texts[was, now].append(task_id)
    # An edit is known by the lines that it touches, whatever stands beside them.
    by_edit = collections.defaultdict(list)
    for (was, now), tasks in tasks_by_texts.items():
        touched = frozenset(was.split("\n")) ^ frozenset(now.split("\n"))
        by_edit[touched].append((was, now, tasks))
    for alike in list(by_edit.values())[:_MOST_SYSTEM_PROMPTS]:
        was, now, [task_id, *_] = alike[0]
        diff = text_diff(first.masker(task_id).text(was), second.masker(task_id).text(now))
        affected = sorted(name for *_, tasks in alike for name in tasks)
        if diff:
            only = affected if affected != paired else []
            yield PromptChange(of=SYSTEM_PROMPT, only_for=only, diff=diff)


def _of_tools(first: _Told, second: _Told, task_id: str) -> Iterator[PromptChange]:
    was, now = first.tools(), second.tools()
    mask_old, mask_new = first.masker(task_id).text, second.masker(task_id).text
    for name in was | now:
        if diff := text_diff(mask_old(was.get(name, "")), mask_new(now.get(name, ""))):
            yield PromptChange(of=f"tool {name}", diff=diff)


def _tool_text(tool: ToolSpec) -> str:
    """A docstring also describes the arguments."""
    return "\n".join([tool.description, *_described_parts(tool.schema, "")])


def _described_parts(schema: dict[str, Any], path: str) -> Iterator[str]:
    if "description" in schema:
        yield f"{path}: {schema['description']}"
    for name, part in schema.get("properties", {}).items():
        yield from _described_parts(part, f"{path}.{name}".removeprefix("."))
    for part in [schema.get("items"), schema.get("additionalProperties"), *schema.get("anyOf", [])]:
        if isinstance(part, dict):
            yield from _described_parts(part, path)
