"""Answers that the agent could find without doing the task."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from orchestrate_scorers import workspace
from orchestrator._packs.folder import files_of
from orchestrator._packs.format.pack_file import Task
from orchestrator._packs.format.sandbox import build_context, service_contexts
from orchestrator._packs.pack import Pack

from . import fixes
from .mutants import says
from .played import Played, leaves

_DISTINCTIVE_LINE = 16
_DISTINCTIVE_VALUE = 6


class Leak(NamedTuple):
    """An answer, or a part of one, that lies within the agent's reach."""

    message: str
    fix: str
    is_whole: bool = True
    """Finding it may be all that a pass needs."""
    cause: str = ""


class FolderTexts(dict[Path, str]):
    """All that is written in each folder. Tasks share these, and a world's source can be large."""

    def __missing__(self, root: Path) -> str:
        files = files_of(root, hidden=True)
        self[root] = "\n".join(file.read_text(errors="replace") for file in files)
        return self[root]


def _image_text(pack: Pack, task: Task, texts: FolderTexts) -> str:
    """What the pack puts into the task's image."""
    roots = [pack.world_path, *pack.source_folders]
    if context := build_context(pack.sandbox(task)):
        roots.append(pack.root / context)
    return "\n".join(texts[root] for root in roots if root)


def leaks(
    pack: Pack, task: Task, reference: Played, git_objects: str, texts: FolderTexts
) -> Iterator[Leak]:
    """In a task with no reference, an idle agent's episode stands for it."""
    image = _image_text(pack, task, texts)
    evidence = reference.evidence
    criteria = pack.criteria(task)
    opening = next((m.text for m in evidence.conversation if m.role == "user"), "")
    if (facts := criteria.get("communicate")) and says(reference, facts, opening):
        yield Leak(
            "Every fact that the agent must tell is in the opening message.",
            fixes.FACTS_IN_OPENING,
            is_whole=False,
        )

    # A value that the world never shows or stores has no reason to be in its code.
    surfaced = json.dumps(
        [
            [line.model_dump() for line in evidence.trace],
            [m.text for m in evidence.conversation if m.role != "agent"],
            [spec.parameters for spec in pack.tools.values()],
            [*pack.tools, *evidence.last_state, task.records],
        ],
        ensure_ascii=False,
    )
    # A back end's own data files hold the starting state, which is no answer.
    stored = pack.first_state(task).as_json(evidence.first_state)
    expected = leaves({name: section for name, section in task.criteria if name != "reward_basis"})
    for value in dict.fromkeys(map(str, expected)):
        distinctive = len(value) >= _DISTINCTIVE_VALUE and any(letter.isdigit() for letter in value)
        if not task.has_reference or not distinctive or value in surfaced:
            continue
        if json.dumps(value)[1:-1].encode() not in stored and _stands_in(image, value):
            yield Leak(
                f"The expected value {value[:80]!r} is in the image.",
                fixes.VALUE_IN_IMAGE,
                is_whole=False,
                cause="An expected value is in the image.",
            )

    first = evidence.first_files or {}
    places = {
        "the prompt": pack.instructions(task) + opening,
        "the image": image,
        "the repository's git objects": git_objects,
    }
    own = {
        f"the workspace's {path}": file.text for path, file in workspace.own_files(first).items()
    }
    fix = distinctive_parts_of_fix(first, evidence.last_files or {})
    hidden = [
        check.get("python") or check.get("run")
        for check in (criteria.get("tests") or {}).get("checks", [])
    ]
    served = {
        f"the service built from {folder}": texts[pack.root / folder]
        for folder in service_contexts(pack.sandbox(task))
    }
    for place, text in {**places, **served, **own}.items():
        # The task may well be to fetch something from a service.
        if fix and place not in served and all(line in text for line in fix):
            yield Leak(f"The reference's fix is in {place}.", fixes.ANSWER_IN_REACH)
        if (
            hidden
            and place not in own
            and all(len(code) >= _DISTINCTIVE_LINE and code in text for code in hidden)
        ):
            yield Leak(f"The hidden tests are in {place}.", fixes.ANSWER_IN_REACH)


def _stands_in(text: str, value: str) -> bool:
    """As itself, and not as a part of a longer word or number."""
    for found in re.finditer(re.escape(value), text):
        start, end = found.span()
        if not text[start - 1 : start].isalnum() and not text[end : end + 1].isalnum():
            return True
    return False


def distinctive_parts_of_fix(first: workspace.Files, last: workspace.Files) -> list[str]:
    """The long lines that it adds or, where all are short, the files that it leaves."""
    lines, wholes = [], []
    for path in last.keys() & workspace.changed_paths(first, last):
        before = first[path].text if path in first else ""
        after = last[path].text.strip()
        lines += [line.strip() for line in after.splitlines() if line.strip() not in before]
        if after not in before:
            wholes.append(after)
    long_lines = [line for line in lines if len(line) >= _DISTINCTIVE_LINE]
    return long_lines or [text for text in wholes if len(text) >= _DISTINCTIVE_LINE]
