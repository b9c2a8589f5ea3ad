"""The hosts that tasks ask for, and the check that the user has allowed them."""

import shlex
from collections.abc import Collection, Iterable
from typing import NamedTuple

from orchestrator._errors import InputError
from orchestrator._settings import SandboxSettings
from orchestrator._settings.hosts import allowed_hosts, host_pattern
from orchestrator._world.host_names import best_match

from .format.pack_file import Task
from .format.sections import reward_of, tests_of
from .pack import Pack
from .reward_script import verifier_sandbox


class AskedHosts(NamedTuple):
    """Names and wildcards: those for the agent and its verifier, and those for the verifier."""

    agent: Collection[str] = ()
    verifier: Collection[str] = ()


def asked_by(pack: Pack, task: Task) -> AskedHosts:
    parts = (reward_of(task), tests_of(task), verifier_sandbox(task))
    verifier = {host_pattern(name) for part in parts if part for name in part.allow_hosts}
    return AskedHosts(set(pack.sandbox(task).allow_hosts), verifier)


def require_consent(
    pack: Pack, tasks: Iterable[Task], settings: SandboxSettings, *, verifying_only: bool = False
) -> None:
    agent: set[str] = set()
    verifier: set[str] = set()
    for task in tasks:
        asked = asked_by(pack, task)
        (verifier if verifying_only else agent).update(asked.agent)
        verifier.update(asked.verifier)
    require_allowed(AskedHosts(agent, verifier), settings, f"{pack.root}: its tasks ask to reach")


def require_allowed(asked: AskedHosts, settings: SandboxSettings, asker: str) -> None:
    """Raises `InputError`, with the flags to add."""
    for_episode = allowed_hosts(settings.allow_host)
    agent = _uncovered(asked.agent, for_episode)
    for_verifier = [*for_episode, *agent, *allowed_hosts(settings.allow_verifier_host)]
    verifier = _uncovered(asked.verifier, for_verifier)
    flags = [f"--allow-host {shlex.quote(name)}" for name in agent]
    flags += [f"--allow-verifier-host {shlex.quote(name)}" for name in verifier]
    if flags:
        raise InputError(
            f"{asker} hosts that you have not allowed. Whatever is in an episode could be sent "
            f"to them. To agree, add: {' '.join(flags)}"
        )


def _uncovered(asked: Collection[str], allowed: Collection[str]) -> list[str]:
    return sorted(name for name in asked if not best_match(name, allowed))
