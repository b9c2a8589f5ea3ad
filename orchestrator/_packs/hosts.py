"""The hosts that tasks ask for, and the check that the user has allowed them."""

import dataclasses
import shlex
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import structlog

from orchestrator._errors import InputError
from orchestrator._settings import SandboxSettings
from orchestrator._settings.hosts import host_pattern, names_in
from orchestrator._world.host_names import best_match

from .format.pack_file import Task
from .format.sections import reward_of, tests_of
from .pack import Pack
from .reward_script import verifier_sandbox

log = structlog.get_logger()


class AskedHosts(NamedTuple):
    """Names and wildcards: those for the agent and its verifier, and those for the verifier."""

    agent: Collection[str] = ()
    verifier: Collection[str] = ()

    def keeps_from_agent(self, name: str, for_verifier: Collection[str]) -> bool:
        """--allow-host consents to what a task asks for its verifier, and widens it no further.

        Where --allow-verifier-host has consented already, it can only be meant for the agent.
        """
        asked = best_match(name, self.verifier)
        return bool(asked and not (best_match(name, self.agent) or best_match(asked, for_verifier)))


def asked_by(pack: Pack, task: Task) -> AskedHosts:
    parts = (reward_of(task), tests_of(task), verifier_sandbox(task))
    verifier = {host_pattern(name) for part in parts if part for name in part.allow_hosts}
    return AskedHosts(set(pack.sandbox(task).allow_hosts), verifier)


def require_consent(
    pack: Pack, tasks: Sequence[Task], settings: SandboxSettings, *, verifying_only: bool = False
) -> None:
    agent: set[str] = set()
    verifier: set[str] = set()
    for task in tasks:
        asked = asked_by(pack, task)
        (verifier if verifying_only else agent).update(asked.agent)
        verifier.update(asked.verifier)
    _require_allowed(AskedHosts(agent, verifier), settings, f"{pack.root}: its tasks ask to reach")
    if not verifying_only and (settings.allow_host or settings.allow_verifier_host):
        _warn_of_surprises(pack, tasks, settings)


def require_same_hosts(run: Path, allowed: AskedHosts, settings: SandboxSettings) -> None:
    """A stored run is no consent. Yet without its hosts, its episodes would go otherwise."""
    names = AskedHosts(*map(names_in, allowed))
    _require_allowed(names, settings, f"{run}: its episodes could reach")


def with_hosts(settings: SandboxSettings, given: SandboxSettings | None) -> SandboxSettings:
    """A stored run's settings, with the hosts that this command allows."""
    if given is None:
        return settings
    return dataclasses.replace(
        settings, allow_host=given.allow_host, allow_verifier_host=given.allow_verifier_host
    )


def _warn_of_surprises(pack: Pack, tasks: Sequence[Task], settings: SandboxSettings) -> None:
    """Where the flags do less than they seem to."""
    for_episode, for_verifier = (
        names_in(settings.allow_host),
        names_in(settings.allow_verifier_host),
    )
    kept = {
        name
        for asked in (asked_by(pack, task) for task in tasks)
        for name in asked.verifier
        if best_match(name, for_episode) and asked.keeps_from_agent(name, for_verifier)
    }
    if kept:
        log.warning(
            "Where a task asks for these hosts only for its verifier, the agent does not get them. "
            "To give them to it too, name them in both --allow-host and --allow-verifier-host",
            hosts=" ".join(sorted(kept)),
        )
    if task := next((task for task in tasks if pack.sandbox(task).network), None):
        log.warning(
            "Allowed hosts do not apply to a task with `network: true`, which reaches every host",
            task=task.id,
        )


def _require_allowed(asked: AskedHosts, settings: SandboxSettings, asker: str) -> None:
    """Raises `InputError`, with the flags to add."""
    for_episode = names_in(settings.allow_host)
    agent = _uncovered(asked.agent, for_episode)
    for_verifier = [*for_episode, *agent, *names_in(settings.allow_verifier_host)]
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
