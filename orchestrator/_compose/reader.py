"""From a compose file to the agent's sandbox and its services."""

import graphlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from orchestrator._files import Document
from orchestrator._packs.format.sandbox import Sandbox
from orchestrator._packs.format.services import Service

from .context import Context, Findings, Note, NotKnownYet, Spot
from .main_process import MainProcess, is_idle
from .networks import connect
from .project import Project, load_project
from .service_keys import Described, describe
from .storage import Mount, check_volume

Model = TypeVar("Model", bound=BaseModel)

# Compose sets no limit, and these images were not made with one in mind.
_SERVICE_LIMITS = {"memory_mb": 2048, "cpus": 2, "processes": 1024}
_PROCESS = ("entrypoint", "command", "ready", "ready_seconds")


@dataclass(frozen=True)
class Composed:
    """A compose file, as we would run it. Its paths start as its folder's path does."""

    main: str
    sandbox: Sandbox
    """Its `model_fields_set` holds what the file decides."""
    process: MainProcess
    local_images: list[str]
    """These must not be pulled."""
    copies: dict[str, dict[str, Path]]
    """By service and by its path there, what the caller must add to the service's image."""
    wants_network: bool
    """Whether Compose would let the agent reach the outside."""
    notes: list[Note]


def read_compose(document: Document, folder: Path, context: Context) -> Composed:
    """Raises `InputError` with every problem, or else `NotKnownYet` if a variable did."""
    findings = Findings(context.forgiving)
    project = load_project(document, folder, context, findings)
    services = _started(project)
    _check_volumes(services, project)
    if findings.is_partial:
        findings.raise_problems()
        raise NotKnownYet
    main = _main(services, context)
    if main is None:
        findings.refuse(
            Spot(document, ("services",)),
            f"has {', '.join(services) or 'no service'}, and none is the agent's. Name one "
            "`default`, or give it `x-default: true`.",
        )
        findings.raise_problems()
    assert main
    _choose_images(services)
    copies = _copies(services)
    _order(services, main)
    asking = connect(services, project.networks, main, context)
    if findings.is_partial:
        findings.raise_problems()
        raise NotKnownYet
    findings.raise_problems()

    for name, service in services.items():
        if service.hostname and (name == main or service.hostname != name):
            service.entry.at("hostname").note("is not what `hostname` prints in the container.")
    agent = services[main]
    others = {name: _service(one, agent) for name, one in services.items() if name != main}
    sandbox = _sandbox(main, agent, others)
    if others:
        findings.note(
            Spot(document, ("services",)),
            "are hardened: they have no raw sockets, and setuid programs gain nothing. Where the "
            "file sets no limit, each gets {memory_mb} MB, {cpus} CPUs and {processes} "
            "processes.".format(**_SERVICE_LIMITS),
        )
    findings.raise_problems()
    assert sandbox
    process = MainProcess(
        **{key: agent.settings[key] for key in _PROCESS if key in agent.settings},
        folders=[mount.target for mount in agent.mounts],
    )
    local = [one.settings.get("image") for one in services.values() if one.is_local]
    return Composed(
        main, sandbox, process, list(filter(None, local)), copies, main in asking, findings.notes
    )


def _started(project: Project) -> dict[str, Described]:
    services = {}
    for name, entry in project.services.items():
        if isinstance(entry.value, dict) and entry.value.get("profiles"):
            entry.at("profiles").note("keeps the service from starting: no profile is chosen.")
        else:
            services[name] = describe(entry)
    return services


def _main(services: dict[str, Described], context: Context) -> str | None:
    if context.main:
        return context.main if context.main in services else None
    if marked := [name for name, service in services.items() if service.is_default]:
        return max(marked)  # Inspect takes the last, and Compose lists them by name.
    if len(services) == 1:
        return next(iter(services))
    return "default" if "default" in services else None


def _check_volumes(services: dict[str, Described], project: Project) -> None:
    for entry in project.volumes.values():
        check_volume(entry)
    users: dict[str, str] = {}
    for name, service in services.items():
        findings, spot = service.entry.findings, service.entry.spot.at("volumes")
        for volume in filter(None, (mount.volume for mount in service.mounts)):
            if volume not in project.volumes:
                findings.refuse_key(spot, f"names {volume}, which is not declared. Declare it.")
            elif volume in users:
                findings.refuse_key(
                    spot,
                    f"shares the volume {volume} with {users[volume]}, and here each mount is "
                    "a folder of its own. Run the task with Docker.",
                )
            users[volume] = name


def _copies(services: dict[str, Described]) -> dict[str, dict[str, Path]]:
    copies: dict[str, dict[str, Path]] = {}
    earlier: list[tuple[str, Path, Mount]] = []
    for name, service in services.items():
        findings, spot = service.entry.findings, service.entry.spot.at("volumes")
        for mount in service.mounts:
            if not (path := mount.copy_of):
                continue
            for other, its_path, its in earlier:
                overlap = path.is_relative_to(its_path) or its_path.is_relative_to(path)
                if overlap and other != name and not (mount.read_only and its.read_only):
                    findings.refuse(
                        spot,
                        f"shares {path.name} with {other}, and here each gets a copy of its own. "
                        "If neither writes there, mark both `:ro`.",
                    )
            earlier.append((name, path, mount))
            copies.setdefault(name, {})[mount.target] = path
        if name in copies and "dockerfile" in service.settings:
            findings.refuse(spot, "mounts files in an image that is built. COPY them there.")
        elif name in copies:
            findings.note(
                spot, "are copied over the image's own files. Root owns them, and may change them."
            )
    return copies


def _choose_images(services: dict[str, Described]) -> None:
    built = {}
    for service in services.values():
        entry, build, settings = service.entry, service.build, service.settings
        keys = entry.value if isinstance(entry.value, dict) else {}
        if keys.get("build") is not None:
            folder = build.get("context", entry.folder)
            try:
                dockerfile = entry.path(build.pop("dockerfile", "Dockerfile"), folder)
            except ValueError as problem:
                entry.findings.refuse(entry.spot.at("build"), str(problem))
                continue
            settings.update(dockerfile=str(dockerfile), build={**build, "context": str(folder)})
            # Beside a build, `image` only names the result, for other services to use.
            if name := settings.pop("image", None):
                built[name.removesuffix(":latest")] = settings
        elif not settings.get("image"):
            entry.findings.refuse(entry.spot, "needs an image or a build.")
    for service in services.values():
        if maker := built.get(service.settings.get("image", "").removesuffix(":latest")):
            del service.settings["image"]
            service.settings.update(dockerfile=maker["dockerfile"], build=maker["build"])


def _order(services: dict[str, Described], main: str) -> None:
    """Every service is ready before the agent's container starts, whatever that depends on."""
    for name, service in services.items():
        findings, spot = service.entry.findings, service.entry.spot.at("depends_on")
        after = service.settings["after"] = []
        for other, condition in service.depends_on.items():
            if other not in services:
                if other not in service.optional:
                    findings.refuse(spot, f"names {other}, which is not started. Check the name.")
            elif other == main and name != main:
                if condition != "service_started":
                    findings.refuse(spot, f"waits for {main}, which starts last. Remove the wait.")
                findings.note(spot, f"is not honoured for {main}, which starts last.")
            else:
                after.append(other)
                if condition == "service_completed_successfully":
                    services[other].settings["once"] = True
        for alias, other in service.links.items():
            if other in services and alias != other:
                services[other].aliases.append(alias)
    try:
        graph = {name: service.settings["after"] for name, service in services.items()}
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        circle = error.args[1]
        entry = services[circle[0]].entry
        entry.findings.refuse(
            entry.spot.at("depends_on"), f"makes a circle: {', '.join(circle)}. Break it."
        )


def _common(service: Described) -> dict[str, Any]:
    settings = {**service.settings, "aliases": list(dict.fromkeys(service.aliases))}
    if service.file_env:
        settings["env"] = {**service.file_env, **settings.get("env", {})}
    return settings


def _service(service: Described, agent: Described) -> Service | None:
    settings = {**_SERVICE_LIMITS, **_common(service)}
    settings["volumes"] = [mount.target for mount in service.mounts if not mount.copy_of]
    runtime, entry = settings.pop("oci_runtime", None), service.entry
    shared = agent.settings.get("oci_runtime")
    if runtime and runtime != (shared or "runc"):
        entry.findings.refuse(
            entry.spot.at("runtime"), "differs from the agent's, and all share one. Give it that."
        )
    if settings.get("once"):
        settings.pop("ready", None)
    if service.holds_stdin:
        if (
            "entrypoint" not in settings
            and settings.get("command")
            and is_idle(settings["command"])
        ):
            settings["command"] = ["tail", "-f", "/dev/null"]
        else:
            entry.note("has no terminal or input, so a shell as its command would exit at once.")
    return _validated(Service, settings, service)


def _sandbox(main: str, agent: Described, others: dict[str, Service | None]) -> Sandbox | None:
    settings = {key: value for key, value in _common(agent).items() if key in Sandbox.model_fields}
    if others:
        settings["services"] = {name: service for name, service in others.items() if service}
        settings["aliases"] = list(dict.fromkeys([main, *settings["aliases"]]))
    else:
        del settings["networks"], settings["aliases"]
    if None in others.values():
        return None
    return _validated(Sandbox, {**settings, "profile": "loose"}, agent)


def _validated(model: type[Model], settings: dict[str, Any], service: Described) -> Model | None:
    try:
        return model.model_validate(settings)
    except ValidationError as invalid:
        for error in invalid.errors():
            field = ".".join(map(str, error["loc"]))
            problem = error["msg"].removeprefix("Value error, ").rstrip(".")
            service.entry.findings.refuse(
                service.entry.spot, f"cannot be run as a pack's {field or 'sandbox'}: {problem}."
            )
        return None
