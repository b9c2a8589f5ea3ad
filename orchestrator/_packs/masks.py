"""Maskers that know the sensitive values of a pack's task, or of one of its states."""

import functools

from orchestrator._redaction.fields import is_value, sensitive_values
from orchestrator._redaction.masking import Masker
from orchestrator._redaction.tokens import Secrets, Value

from .format.pack_file import Task
from .pack import Pack
from .per_task import per_task


def state_masker(pack: Pack, reference: str | None) -> Masker:
    return Masker(pack.file.sensitive, [_shared_secrets(pack, reference)])


def task_masker(pack: Pack, task: Task) -> Masker:
    own, canaries = _own_secrets(pack, task)
    shared = _shared_secrets(pack, task.initial_state_ref)
    return Masker(pack.file.sensitive, [own, shared], canaries)


@per_task
def _own_secrets(pack: Pack, task: Task) -> tuple[Secrets, list[str]]:
    """And the canaries, which are never masked."""
    fields = set(pack.file.sensitive)
    whole = task.model_dump()
    data = [task.records, whole["criteria"], [step.args for step in task.reference]]
    if task.user:
        data.append([action.args for action in task.user.actions])
    own = sensitive_values(data, fields)
    # Elsewhere a field's name marks nothing, but text may still be shaped like a key.
    own += sensitive_values([whole, pack.instructions(task)], fields=())
    own += _sensitive_facts(task, fields)
    canaries = [canary["value"] for canary in whole["criteria"].get("canaries") or ()]
    return Secrets(own), canaries


def _sensitive_facts(task: Task, fields: set[str]) -> list[Value]:
    if not task.user:
        return []
    values: list[Value] = []
    for fact in task.user.facts:
        if fact.name in fields:
            values += filter(is_value, (fact.value, fact.mistaken or ""))
    return values


@functools.lru_cache(maxsize=16)
def _shared_secrets(pack: Pack, reference: str | None) -> Secrets:
    collections = pack.shared_state(reference).collections
    return Secrets(sensitive_values(collections, set(pack.file.sensitive)))
