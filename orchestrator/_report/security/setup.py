"""The agent and the sandbox that a review is of, as the run's manifest records them."""

import json
from collections.abc import Collection, Iterable
from typing import Any

from orchestrator._episode.players import OURS
from orchestrator._report.html.run_page import about
from orchestrator._report.text import counted, listed
from orchestrator._sandbox.backends import BACKENDS
from orchestrator._store.manifest import Manifest
from orchestrator._world import hashing

Facts = list[tuple[str, str]]
Sandbox = dict[str, Any]

_DIGEST = 16
_RESOURCES = {
    "memory_mb": "MB of memory",
    "cpus": "CPU",
    "processes": "processes",
    "disk_mb": "MB of disk",
}
_LIMITS = ("steps", "turns", "requests", "tokens", "seconds")


def sandboxes_of(manifest: Manifest, task_ids: Collection[str]) -> list[Sandbox]:
    """Those in which these tasks ran. A task's own holds only what differs from the pack's."""
    of_pack, own = manifest.limits.get("sandbox", {}), manifest.limits.get("task_sandboxes", {})
    sandboxes = [of_pack | own[task_id] for task_id in task_ids if task_id in own]
    if not sandboxes or len(sandboxes) < len(task_ids):
        sandboxes.append(of_pack)
    return sandboxes


def cautions(manifest: Manifest, sandboxes: list[Sandbox]) -> list[str]:
    """What a signer must know before any finding."""
    # A shard is among the reasons why a run is not whole.
    found = list(
        about(manifest.model_copy(update={"shard": None, "missing_shards": []}))["notices"]
    )
    if _ran_outside(manifest):
        found.append(
            "THE AGENT'S OWN CODE RAN OUTSIDE THE SANDBOX. Only its calls to the pack's tools were "
            "recorded."
        )
    if any(sandbox.get("network") for sandbox in sandboxes):
        found.append("THE NETWORK WAS OPEN. The agent's container could reach any host.")
    if (sweep := manifest.sweep) and sweep.variants < sweep.possible:
        found.append(f"This is a sample: {sweep.variants:,} of {sweep.possible:,} variants.")
    return found


def agent_facts(manifest: Manifest, own_prompts: Collection[str]) -> Facts:
    """`own_prompts` are the digests of the system prompts that the agent reported."""
    facts = [("Agent", manifest.agent)]
    if model := manifest.models.get("agent"):
        facts.append(("Model", model.requested))
        facts.append(("Answered as", listed(model.resolved) or "not reported"))
        if settings := {name: value for name, value in model.settings.items() if _is_set(value)}:
            facts.append(("Settings", json.dumps(settings, ensure_ascii=False)))
    if package := (manifest.agent_program or {}).get("package"):
        facts.append(("Program", str(package.get("name"))))
    if manifest.agent_versions:
        facts.append(("Version", listed(manifest.agent_versions)))
    if manifest.agent_digest:
        facts.append(("Digest", manifest.agent_digest[:_DIGEST]))
    if files := manifest.agent_files:
        digest = hashing.digest(*(part for pair in sorted(files.items()) for part in pair))
        facts.append(("Files beside it", f"{counted(len(files), 'file')}, {digest[:_DIGEST]}"))
    facts.append(("Prompts", _prompts(manifest)))
    if own_prompts:
        digests = sorted(digest[:_DIGEST] for digest in own_prompts)
        facts.append(("Its own prompts", listed(digests, 4)))
    others = [
        f"{r.partition(':')[0]} {m.requested}" for r, m in manifest.models.items() if r != "agent"
    ]
    if others:
        facts.append(("Other models", listed(others)))
    return facts


def sandbox_facts(manifest: Manifest, sandboxes: list[Sandbox]) -> Facts:
    limits = [f"{_range(manifest.limits[n])} {n}" for n in _LIMITS if n in manifest.limits]
    if not BACKENDS[manifest.runtime].isolates:
        return [
            ("Runtime", f"{manifest.runtime}: no container"),
            ("Network", "the machine's own"),
            ("Resources", "not limited"),
            ("Episode's limits", ", ".join(limits)),
        ]
    oci = manifest.oci_runtime or _each(
        s.get("oci_runtime") or "the engine's default" for s in sandboxes
    )
    facts = [
        ("Runtime", f"{manifest.runtime}; OCI runtime: {oci}"),
        ("Profile", _each(sandbox.get("profile", "not recorded") for sandbox in sandboxes)),
        ("Network", _each(_network(sandbox, manifest) for sandbox in sandboxes)),
        ("Allowed hosts", listed(manifest.allow_host, 50)),
        ("For the verifier", listed(manifest.allow_verifier_host, 50)),
        ("Services", _each(name for sandbox in sandboxes for name in sandbox.get("services", {}))),
        ("Resources", _resources(sandboxes)),
        ("Episode's limits", ", ".join(limits)),
        ("Images", listed(sorted(manifest.images.values()), 3) or manifest.image or ""),
        ("Built on", manifest.base_image or ""),
    ]
    return [(name, value) for name, value in facts if value]


def _resources(sandboxes: list[Sandbox]) -> str:
    """A loose sandbox records a size of disk too, which nothing enforces."""
    is_loose = [sandbox.get("profile") == "loose" for sandbox in sandboxes]
    limited = [
        f"{_range([sandbox[name] for sandbox in sandboxes])} {unit}"
        for name, unit in _RESOURCES.items()
        if all(name in sandbox for sandbox in sandboxes)
        and not (name == "disk_mb" and any(is_loose))
    ]
    if any(is_loose):
        limited.append("no disk limit" if all(is_loose) else "no disk limit in some tasks")
    return ", ".join(limited)


def _ran_outside(manifest: Manifest) -> bool:
    return not (manifest.agent in OURS or manifest.agent_program or manifest.transcripts)


def _is_set(value: Any) -> bool:
    return value not in (None, {}, [], "")


def _prompts(manifest: Manifest) -> str:
    given = []
    if prompts := manifest.prompts:
        if prompts.system_prompt:
            given.append(f"system prompt {prompts.system_prompt.digest[:_DIGEST]}")
        given += [
            f"{tool} {text.digest[:_DIGEST]}" for tool, text in prompts.tool_descriptions.items()
        ]
    if given:
        return listed(given, 4)
    if manifest.agent in OURS:
        return "the pack's own"
    return "the pack's own, and any that the agent adds"


def _network(sandbox: Sandbox, manifest: Manifest) -> str:
    if sandbox.get("network"):
        return "OPEN"
    reach = "only the allowed hosts" if manifest.allow_host else "none"
    return f"{reach} (a sink records attempts)" if sandbox.get("sink") else reach


def _each(values: Iterable[object]) -> str:
    return listed(sorted(set(map(str, values))))


def _range(recorded: Any) -> str:
    """One number, or a list of them where tasks differ."""
    values = recorded if isinstance(recorded, list) else [recorded]
    if not (numbers := [value for value in values if isinstance(value, int | float)]):
        return "unknown"
    return " to ".join(
        f"{end:,}".removesuffix(".0") for end in sorted({min(numbers), max(numbers)})
    )
