"""A task's docker-compose.yaml, laid over the base file and the variables that Harbor supplies."""

import posixpath
import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from orchestrate_scorers.workspace import File, Files
from orchestrator._compose import Composed, Context, MainProcess, read_compose
from orchestrator._errors import InputError
from orchestrator._files import Document, read_document, read_text
from orchestrator._sandbox.images.dockerfile_text import DockerfileText

from .source import Source
from .variables import Variables

COMPOSE = "docker-compose.yaml"

_MAIN = "main"
_MAIN_IMAGE = "harbor-main"
_LOGS = {"VERIFIER_LOGS": "verifier", "AGENT_LOGS": "agent", "ARTIFACTS": "artifacts"}
_LOG_MOUNT = re.compile(rf"\$\{{?HOST_({'|'.join(_LOGS)})_PATH\b")
_LITERAL_IN_DOCKERFILE = re.compile(r"[\w@%+=:,./-]+")


@dataclass(frozen=True)
class Layered:
    """A container's settings, with its folder's compose file applied."""

    sandbox: dict[str, Any]
    overrides: set[str]
    """The keys of task.toml that the compose file decides."""
    process: MainProcess
    builds: bool
    wants_network: bool
    files: Files
    """By path in the pack: the builds of the services that mount the task's own files."""

    @property
    def setup(self) -> str | None:
        lines = []
        if self.process.folders:
            lines.append(shlex.join(["mkdir", "-p", *self.process.folders]))
        if script := self.process.script():
            lines.append(f"(\n{script}) || exit")
        return "\n".join(lines) or None


class ComposeFile:
    """The compose file of one of a task's folders. Raises `InputError` if it cannot be run."""

    def __init__(
        self,
        source: Source,
        name: str,
        files: Files,
        home: str,
        variables: Variables,
        note: Callable[[str, str], None],
    ) -> None:
        """`files` are the folder's, and `home` is the pack's folder for this task's files."""
        self._files = files
        self._name, self._home, self._variables, self._note = name, home, variables, note
        self._folder = (source.folder / name).absolute()
        self._document = read_document(source.file(f"{name}/{COMPOSE}"), decimal=str)

    def over(self, settings: dict[str, Any], image: str | None) -> Layered | None:
        """`settings` are task.toml's. None if the file has only the agent's service, and is unusable.

        Such a task has always been imported, so what cannot be honoured in it is only noted.
        """
        top = self._document.value if isinstance(self._document.value, dict) else {}
        services = top.get("services")
        if not isinstance(services, dict):
            services = {}
        alone = not services.keys() - {_MAIN} and "include" not in top
        main = self._main(services.get(_MAIN), image)
        document = self._document.holding({**top, "services": {**services, _MAIN: main}})
        try:
            composed = self._read(document, settings, image, alone)
            layered = self._layered(composed, settings)
        except InputError as problem:
            if not alone:
                raise
            self._note(f"{self._name}/{COMPOSE}", f"is not honoured at all. {problem}")
            return None
        for note in composed.notes:
            # The import's own note on task.toml's network covers a lone container.
            if not (alone and note.key == f"services.{_MAIN}"):
                self._note(f"{self._name}/{COMPOSE} {note.key}", note.text)
        return layered

    def _main(self, given: Any, image: str | None) -> Any:
        if not isinstance(given, dict | None):
            return given
        main = {"command": ["sh", "-c", "sleep infinity"], **(given or {})}
        if image:
            main.pop("build", None)
            if "image" not in main or "MAIN_IMAGE_NAME" in str(main["image"]):
                main["image"] = image
        elif "build" in main or "image" not in main or (self._folder / "Dockerfile").is_file():
            main = {"build": ".", "image": _MAIN_IMAGE, **main}
        if isinstance(main.get("volumes"), list):
            # Older tasks mount Harbor's log folders, which we make ourselves.
            main["volumes"] = [one for one in main["volumes"] if not _LOG_MOUNT.search(str(one))]
        return main

    def _read(
        self,
        document: Document,
        settings: dict[str, Any],
        image: str | None,
        alone: bool,
    ) -> Composed:
        supplied: dict[str, str] = {
            "TEST_DIR": "/tests",  # Only older versions of Harbor supply it, and their tasks use it.
            **settings["env"],
            "CONTEXT_DIR": str(self._folder),
            "MAIN_IMAGE_NAME": image or _MAIN_IMAGE,
            "CPUS": str(settings["cpus"]),
            "MEMORY": f"{settings['memory_mb']}M",
            **({"PREBUILT_IMAGE_NAME": image} if image else {}),
        }
        for key, folder in _LOGS.items():
            supplied[f"ENV_{key}_PATH"] = supplied[f"HOST_{key}_PATH"] = f"/logs/{folder}"

        def variable(name: str) -> str | None:
            if name in supplied:
                return supplied[name]
            return self._variables.given(name, f"{self._name}/{COMPOSE} ${name}", self._note)

        context = Context(
            variable,
            how_to_set="Give --env {name} to read it from this machine, or --env {name}=VALUE.",
            allow_network=settings["network"],
            how_to_allow="See --allow-network, which opens it if task.toml does not forbid that.",
            main=_MAIN,
            within=self._folder,
            copies_mounts=True,
            forgiving=alone,
            host_uses_ports=False,
        )
        return read_compose(document, self._folder, context)

    def _layered(self, composed: Composed, settings: dict[str, Any]) -> Layered:
        given = composed.sandbox.model_dump(exclude_unset=True)
        process = composed.process
        dockerfile = composed.sandbox.dockerfile
        if process.entrypoint is None and dockerfile and Path(dockerfile).is_file():
            # The image does not exist yet.
            text, build = DockerfileText(read_text(Path(dockerfile))), composed.sandbox.build
            process = replace(process, entrypoint=text.entrypoint(build.args, build.target))
        sources = [given, *given.get("services", {}).values()]
        built = [source for source in sources if "dockerfile" in source]
        for source in built:
            source["dockerfile"] = self._in_pack(source["dockerfile"], "file")
            source["build"]["context"] = self._in_pack(source["build"]["context"], "folder")
        files: Files = {}
        for name, copies in composed.copies.items():
            files |= self._with_copies(name, given["services"][name], copies)
        sandbox = {**settings, **given, "env": {**given.get("env", {}), **settings["env"]}}
        sandbox["network"] = settings["network"] and composed.wants_network
        if "workdir" in settings:
            sandbox["workdir"] = settings["workdir"]
        overrides = {key for key in ("memory_mb", "cpus") if sandbox[key] != settings[key]}
        if not composed.wants_network:
            overrides.add("network_mode")
        return Layered(sandbox, overrides, process, bool(built), composed.wants_network, files)

    def _with_copies(self, name: str, service: dict[str, Any], copies: dict[str, Path]) -> Files:
        """Has the service built from its image and what it mounts. Gives that build's files."""
        image, home = service.pop("image"), f"{self._home}/mounts/{self._name}/{name}"
        for word in (image, *copies):
            if not _LITERAL_IN_DOCKERFILE.fullmatch(word):
                raise InputError(
                    f"{self._name}/{COMPOSE}: {name} mounts files, and {word!r} cannot stand in "
                    "the Dockerfile that copies them. Write its own, with COPY."
                )
        lines = [f"FROM {image}"]
        files: Files = {}
        for number, target in enumerate(sorted(copies)):  # A folder before what lies in it.
            top = copies[target].relative_to(self._folder.resolve())
            found = {
                Path(home, str(number), Path(path).relative_to(top)).as_posix(): file
                for path, file in self._files.items()
                if Path(path).is_relative_to(top)
            }
            if found:
                lines.append(f"COPY {number} {posixpath.normpath(target)}")
            else:
                service["volumes"].append(target)
            files |= found
        service["dockerfile"] = f"{home}/Dockerfile"
        return {**files, service["dockerfile"]: File("\n".join([*lines, ""]).encode())}

    def _in_pack(self, name: str, kind: str) -> str:
        path = Path(name)
        if not (path.is_file() if kind == "file" else path.is_dir()):
            raise InputError(f"{path}: is missing, and {COMPOSE} builds from that {kind}. Add it.")
        inside = path.resolve().relative_to(self._folder.resolve())
        return Path(self._home, self._name, inside).as_posix()
