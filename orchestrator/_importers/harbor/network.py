"""Harbor's network policies, as the hosts that a task asks for and the flags that it needs."""

from collections.abc import Callable
from dataclasses import dataclass

from orchestrate_scorers.workspace import Files
from orchestrator._packs.downloads import hosts_in_script
from orchestrator._settings.hosts import host_pattern

from .format import Environment, Network, Phase, TaskFile

Noter = Callable[[str, str], None]


@dataclass(frozen=True)
class Policy:
    """What one phase of a task may reach."""

    mode: Network
    hosts: list[str]

    def needed_by(self, scripts: Files, image: str) -> list[str]:
        """Those that it lists or, if all are allowed, those that the scripts seem to use."""
        if self.mode != "public":
            return self.hosts
        texts = [file.text for name, file in scripts.items() if name.endswith(".sh")]
        return hosts_in_script("\n".join(texts), image)


def policies(file: TaskFile, note: Noter) -> tuple[Policy, Policy]:
    """The agent's and the verifier's. A phase that names a mode replaces its container's list."""
    if file.agent.network_mode:
        agent = _policy("agent", file.agent, note)
    else:
        agent = _policy("environment", file.environment, note)
    if file.verifier.network_mode:
        verifier = _policy("verifier", file.verifier, note)
    elif file.verifier.environment:
        verifier = _policy("verifier.environment", file.verifier.environment, note)
    else:
        verifier = _policy("environment", file.environment, note)
    if verifier.mode != "public" and set(agent.hosts) - set(verifier.hosts):
        note("verifier.network_mode", "is loosened: the tests may reach the agent's hosts too.")
    return agent, verifier


def _policy(table: str, given: Environment | Phase, note: Noter) -> Policy:
    mode = given.network if isinstance(given, Environment) else given.network_mode
    assert mode
    setting = f"{table}.allowed_hosts"
    if mode != "allowlist":
        if given.allowed_hosts:
            note(setting, 'is ignored, since network_mode is not "allowlist".')
        return Policy(mode, [])
    hosts, others = [], []
    for entry in given.allowed_hosts:
        try:
            hosts.append(host_pattern(entry.strip().rstrip(".")))
        except ValueError:
            others.append(entry)
    if hosts:
        note(setting, "can be reached on ports 80 and 443 only, once you allow them.")
    if others:
        note(f"{setting} ({', '.join(others)})", "cannot be allowed: only host names can.")
    return Policy(mode, list(dict.fromkeys(hosts)))
