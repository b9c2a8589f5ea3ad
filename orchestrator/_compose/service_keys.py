"""What each key of a service means here."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from orchestrator._packs.format.sandbox import Sandbox

from . import values
from .main_process import probe_argv
from .project import Entry
from .storage import Mount, mounts, tmpfs_mounts

_LEAST_READY_SECONDS = 120
_CONDITIONS = ("service_started", "service_healthy", "service_completed_successfully")
_NEVER = "which the orchestrate sandbox never gives. Remove it, or run the task with Docker."
_PRIVILEGE = f"asks for a privilege, {_NEVER}"
_GPU = f"asks for a GPU or another device, {_NEVER}"
_PORT = f"asks for a published port, {_NEVER} Services reach each other without one."


@dataclass
class Described:
    """One service, as its keys describe it."""

    entry: Entry
    settings: dict[str, Any] = field(default_factory=dict)
    """By the names of `Service`'s and `Sandbox`'s fields."""
    build: dict[str, Any] = field(default_factory=dict)
    file_env: dict[str, str] = field(default_factory=dict)
    networks: list[str] = field(default_factory=list)
    network_mode: str | None = None
    hostname: str | None = None
    aliases: list[str] = field(default_factory=list)
    links: dict[str, str] = field(default_factory=dict)
    """A host name, and the service that it leads to."""
    depends_on: dict[str, str] = field(default_factory=dict)
    optional: set[str] = field(default_factory=set)
    mounts: list[Mount] = field(default_factory=list)
    is_default: bool = False
    is_local: bool = False
    holds_stdin: bool = False


Rule = Callable[[Described, Entry, Any], None]


def describe(entry: Entry) -> Described:
    service = Described(entry)
    _read_section(service, entry, _SERVICE)
    return service


def _read_section(service: Described, section: Entry, rules: dict[str, Any]) -> None:
    for key in section.names():
        entry, rule = section.at(key), rules.get(key)
        if rule is _BUILD and isinstance(entry.value, str):
            rule = _context
        with entry.checked():
            if isinstance(rule, dict):
                _read_section(service, entry, rule)
            elif rule is None and not key.startswith("x-"):
                raise ValueError(values.UNSUPPORTED)
            elif rule and rule is not _no_effect and entry.value is not None:
                rule(service, entry, entry.filled())


def _sets(name: str, read: Callable[[Any], Any]) -> Rule:
    def rule(service: Described, entry: Entry, value: Any) -> None:
        found = read(value)
        if name in Sandbox.model_fields:
            try:
                Sandbox.model_validate({"profile": "loose", name: found})
            except ValidationError as invalid:
                raise ValueError(f"as {name}: {invalid.errors()[0]['msg'].lower()}.") from None
        if service.settings.setdefault(name, found) != found:
            raise ValueError("disagrees with the same limit set elsewhere. Keep one.")

    return rule


def _builds(name: str) -> Rule:
    def rule(service: Described, entry: Entry, value: Any) -> None:
        service.build[name] = values.text(value)

    return rule


def _marks(name: str) -> Rule:
    def rule(service: Described, entry: Entry, value: Any) -> None:
        if values.flag(value):
            setattr(service, name, True)

    return rule


def _refused(problem: str, *harmless: str) -> Rule:
    def rule(service: Described, entry: Entry, value: Any) -> None:
        if value and not all(str(one).lower() in harmless for one in values.listed(value)):
            raise ValueError(problem)

    return rule


def _no_effect(service: Described, entry: Entry, value: Any) -> None:
    """For what holds already, or shows only to whoever runs Compose."""


def _context(service: Described, entry: Entry, value: Any) -> None:
    service.build["context"] = entry.path(values.text(value))


def _given(entry: Entry, value: Any) -> dict[str, str]:
    return {
        name: entry.variables.passed_on(name, entry.note) if given is None else given
        for name, given in values.pairs(value).items()
    }


def _arguments(service: Described, entry: Entry, value: Any) -> None:
    service.build["args"] = _given(entry, value)


def _environment(service: Described, entry: Entry, value: Any) -> None:
    service.settings["env"] = _given(entry, value)


def _env_file(service: Described, entry: Entry, value: Any) -> None:
    for one in values.listed(value):
        options = values.mapping(
            one if isinstance(one, dict) else {"path": one}, "path", "required"
        )
        path = entry.path(values.text(options.get("path")))
        if path.is_file():
            found = entry.variables.read_file(path, entry.note)
            service.file_env.update(found)
        elif values.flag(options.get("required", True)):
            raise ValueError(f"names {path}, which is no file. Create it.")


def _healthcheck(service: Described, entry: Entry, value: Any) -> None:
    times = {"interval": "30s", "timeout": "30s", "start_period": "0s", "start_interval": "5s"}
    check = values.mapping(value, "test", "retries", "disable", *times)
    took = {name: values.seconds(check.get(name, default)) for name, default in times.items()}
    tries = values.number(check.get("retries", 3))
    # As long as Docker could take to call it unhealthy.
    longest = took["start_period"] + tries * (took["interval"] + took["timeout"])
    service.settings["ready_seconds"] = max(longest, _LEAST_READY_SECONDS)
    test = check.get("test")
    if values.flag(check.get("disable", False)):
        test = ["NONE"]
    if test:
        words = values.texts(test) if isinstance(test, list) else ["CMD-SHELL", values.text(test)]
        service.settings["ready"] = probe_argv(words)


def _depends_on(service: Described, entry: Entry, value: Any) -> None:
    for name, given in values.named(value).items():
        options = values.mapping(given, "condition", "required", "restart")
        condition = options.get("condition", _CONDITIONS[0])
        service.depends_on[name] = values.one_of(*_CONDITIONS)(condition)
        if not values.flag(options.get("required", True)):
            service.optional.add(name)


def _links(service: Described, entry: Entry, value: Any) -> None:
    for link in values.texts(value):
        name, _, alias = link.partition(":")
        service.links[alias or name] = name
        service.depends_on.setdefault(name, _CONDITIONS[0])


def _networks(service: Described, entry: Entry, value: Any) -> None:
    for name, given in values.named(value).items():
        service.aliases += values.texts(values.mapping(given, "aliases").get("aliases", []))
        service.networks.append(name)


def _network_mode(service: Described, entry: Entry, value: Any) -> None:
    service.network_mode = values.one_of("none", "bridge")(value)


def _container_name(service: Described, entry: Entry, value: Any) -> None:
    service.aliases.append(values.text(value))


def _hostname(service: Described, entry: Entry, value: Any) -> None:
    service.hostname = values.text(value)
    if service.hostname != "localhost":
        service.aliases.append(service.hostname)


def _extra_hosts(service: Described, entry: Entry, value: Any) -> None:
    lines = values.texts(list(value.values()) if isinstance(value, dict) else value)
    if not all(line.endswith("host-gateway") for line in lines):
        raise ValueError(values.UNSUPPORTED)
    entry.note("is left out: no name leads to this machine.")


def _ports(service: Described, entry: Entry, value: Any) -> None:
    if value and entry.context.host_uses_ports:
        raise ValueError(_PORT)
    if value:
        entry.note("are not published on this machine. Services reach each other without that.")


def _restart(service: Described, entry: Entry, value: Any) -> None:
    if values.text(value) not in ("no", "false"):
        entry.note("is not honoured: what stops stays stopped.")


def _replicas(service: Described, entry: Entry, value: Any) -> None:
    if values.text(value) != "1":
        raise ValueError(values.UNSUPPORTED)


def _pull_policy(service: Described, entry: Entry, value: Any) -> None:
    policy = values.text(value)
    if policy == "never":
        service.is_local = True
    elif policy not in ("missing", "if_not_present", "build"):
        entry.note("is not honoured: an image is pulled only if the engine lacks it.")


def _platform(service: Described, entry: Entry, value: Any) -> None:
    entry.note("is not honoured: images are built and pulled for the engine's own platform.")


def _runtime(service: Described, entry: Entry, value: Any) -> None:
    if values.text(value) == "nvidia":
        raise ValueError(_GPU)
    service.settings["oci_runtime"] = values.text(value)


def _volumes(service: Described, entry: Entry, value: Any) -> None:
    service.mounts += mounts(entry, value)


def _tmpfs(service: Described, entry: Entry, value: Any) -> None:
    service.mounts += tmpfs_mounts(value)
    entry.note("is an ordinary folder: it keeps the image's files, and has no size or options.")


_CPUS = _sets("cpus", values.number)
_MEMORY = _sets("memory_mb", values.megabytes)
_PROCESSES = _sets("processes", values.number)
_BUILD = {
    "context": _context,
    "dockerfile": _builds("dockerfile"),
    "args": _arguments,
    "target": _builds("target"),
    **dict.fromkeys(("cache_from", "cache_to", "labels", "tags"), _no_effect),
}
# Each key has a rule, or its section's rules.
_SERVICE: dict[str, Any] = {
    "image": _sets("image", values.text),
    "build": _BUILD,
    "platform": _platform,
    "pull_policy": _pull_policy,
    "x-local": _marks("is_local"),
    "x-default": _marks("is_default"),
    "entrypoint": _sets("entrypoint", values.argv),
    "command": _sets("command", values.argv),
    "working_dir": _sets("workdir", values.text),
    "user": _sets("user", values.text),
    "environment": _environment,
    "env_file": _env_file,
    "stdin_open": _marks("holds_stdin"),
    "tty": _marks("holds_stdin"),
    "healthcheck": _healthcheck,
    "depends_on": _depends_on,
    "restart": _restart,
    "init": _sets("init", values.flag),
    "networks": _networks,
    "network_mode": _network_mode,
    "links": _links,
    "container_name": _container_name,
    "hostname": _hostname,
    "extra_hosts": _extra_hosts,
    "volumes": _volumes,
    "tmpfs": _tmpfs,
    "runtime": _runtime,
    "cpus": _CPUS,
    "mem_limit": _MEMORY,
    "pids_limit": _PROCESSES,
    "shm_size": _sets("shm_mb", values.megabytes),
    "deploy": {
        "replicas": _replicas,
        "resources": {
            "limits": {"cpus": _CPUS, "memory": _MEMORY, "pids": _PROCESSES},
            "reservations": {"cpus": _no_effect, "memory": _no_effect, "devices": _refused(_GPU)},
        },
    },
    "privileged": _refused(_PRIVILEGE, "false"),
    "cap_add": _refused(_PRIVILEGE),
    "security_opt": _refused(
        _PRIVILEGE, "no-new-privileges", "no-new-privileges:true", "no-new-privileges=true"
    ),
    "devices": _refused(_GPU),
    "gpus": _refused(_GPU),
    "ports": _ports,
    **dict.fromkeys(
        (
            "expose",
            "mem_reservation",
            "stop_grace_period",
            "stop_signal",
            "labels",
            "logging",
            "profiles",
        ),
        _no_effect,
    ),
}
