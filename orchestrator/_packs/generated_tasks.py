"""Runs a pack's generator, and reads what it gives."""

import json
from pathlib import Path
from typing import Any

from orchestrator._errors import InputError
from orchestrator._files import BadSyntax, Document, json_values
from orchestrator._world.limits import plain

from .contents import PackContents

MAX_GENERATED_TASKS = 250_000
MAX_GENERATED_BYTES = 256 * 2**20


def generated_texts(pack: PackContents, path: Path, seed: int) -> list[str]:
    generate = pack.function(path, "generate(seed)")
    with pack.code.running(path, "could not generate tasks"):
        # Through JSON, so that a generated task is as much data as a listed one.
        texts, size = [], 0
        for task in generate(seed):
            texts.append(_as_text(task))
            size += len(texts[-1])
            if len(texts) > MAX_GENERATED_TASKS or size > MAX_GENERATED_BYTES:
                raise InputError(
                    f"{path}: generates over {MAX_GENERATED_TASKS:,} tasks or "
                    f"{MAX_GENERATED_BYTES >> 20} MiB. Make fewer, and share a state file."
                )
    return texts


def read_generated(path: Path, number: int, text: str) -> Document:
    try:
        json_values.check_size(text)
        task = json_values.parse(text)
    except BadSyntax as problem:
        raise InputError(f"{path}, generated task number {number}: {problem}") from None
    name = task.get("id") if isinstance(task, dict) else None
    return Document(task, lambda _: f"{path}, generated task {name or number}")


def _as_text(task: Any) -> str:
    try:
        return json.dumps(task)
    except TypeError:
        return json.dumps(plain(task))
