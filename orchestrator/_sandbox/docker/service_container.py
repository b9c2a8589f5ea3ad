"""One of a task's services: how its container is configured, started and found ready."""

import asyncio
import contextlib
import posixpath
import re
import secrets
import shlex
from typing import Any

import docker

from orchestrator._errors import EngineError, EngineRefusal
from orchestrator._packs.format.services import Service
from orchestrator._stalls.deadlines import patient_timeout

from ..confinement import hardening
from ..container import ServiceFailed, ServiceNotReady, ServiceState, last_lines
from . import host_memory
from .attach import AttachedSocket, Attachment, attached_socket
from .engine import Engine
from .exit_watch import ExitWatch
from .networks import create_container

LOG_BYTES = 2**18

# Stock entrypoints start as root, chown their data and drop privileges; sshd and su also audit.
_CAPABILITIES = [*hardening.LOOSE_CAPABILITIES, "SETPCAP", "AUDIT_WRITE"]
_LOG = {"Type": "json-file", "Config": {"max-size": "1m", "max-file": "2"}}
_SHELL_SYNTAX = re.compile(r"[|&;<>$`\n]")
_ONE_PROBE_SECONDS = 30
_SETTLE_SECONDS, _SECONDS_TO_LISTEN = 1, 10
"""With no `ready`, a service must last for the first, and has the second to open a port."""
# A socket in state 0A listens. An address that ends in 7F is on loopback, as the engine's name server is.
_LISTENS = ["grep", "-Eqs", "[^F]:.{4} 0+:0000 0A", "/proc/net/tcp", "/proc/net/tcp6"]


def service_config(
    name: str,
    service: Service,
    image: str,
    image_config: dict[str, Any],
    oci_runtime: str | None,
    labels: dict[str, str],
) -> dict[str, Any]:
    folders = [*(image_config.get("Volumes") or {}), *service.volumes]
    # The engine would make these volumes itself, without our labels.
    volumes = [
        {"Type": "volume", "Target": path, "VolumeOptions": {"Labels": labels}}
        for path in sorted(set(map(posixpath.normpath, folders)))
    ]
    return {
        "Image": image,
        "Entrypoint": service.entrypoint,
        "Cmd": _arguments(service, image_config),
        "Env": [f"{variable}={value}" for variable, value in service.env.items()],
        "User": service.user or "",
        "WorkingDir": service.workdir or "",
        "Hostname": name,
        "Labels": labels,
        "Healthcheck": {"Test": ["NONE"]},
        "HostConfig": {
            "NetworkMode": "none",
            "IpcMode": "private",
            "Init": service.init,
            "CapAdd": _CAPABILITIES,
            "LogConfig": _LOG,
            "Mounts": volumes,
            **hardening.confined(service, oci_runtime),
        },
    }


def _arguments(service: Service, image_config: dict[str, Any]) -> list[str] | None:
    line = service.command
    if not isinstance(line, str):
        return line
    entrypoint = service.entrypoint
    if entrypoint is None:
        entrypoint = image_config.get("Entrypoint")
    # A stock entrypoint sets its server up only if its first argument names that server.
    if entrypoint and not _SHELL_SYNTAX.search(line):
        with contextlib.suppress(ValueError):
            return shlex.split(line)
    return ["/bin/sh", "-c", line]


def _ready_command(service: Service, image_config: dict[str, Any]) -> list[str] | None:
    if isinstance(service.ready, str):
        return ["/bin/sh", "-c", service.ready]
    if service.ready:
        return service.ready
    match (image_config.get("Healthcheck") or {}).get("Test"):
        case ["CMD", *argv]:
            return argv
        case ["CMD-SHELL", line]:
            return [*(image_config.get("Shell") or ["/bin/sh", "-c"]), line]
    return None


class ServiceContainer:
    """A service's container. It stays after it exits, so that its last output can be read."""

    def __init__(self, engine: Engine, exit_watch: ExitWatch, name: str, service: Service) -> None:
        # Named before it exists, so that it can be removed even if the engine's reply is lost.
        self.container = f"orchestrate-{secrets.token_hex(8)}"
        self._engine, self._exit_watch = engine, exit_watch
        self._name, self._service = name, service
        self._starting: asyncio.Future[None] | None = None
        self._paused = False
        self._probe_said = b""

    @property
    def has_exited(self) -> bool:
        return self._exit_watch.saw_exit(self.container)

    async def start(self, config: dict[str, Any], image_config: dict[str, Any]) -> None:
        """Returns once it is ready."""

        def start() -> None:
            self._exit_watch.watch(self.container)
            create_container(self._engine.api, config, self.container)
            self._engine.api.start(self.container)

        self._starting = self._engine.awaitable("start a service", self._engine.queue_start(start))
        try:
            await asyncio.shield(self._starting)
        except EngineRefusal as refusal:
            raise ServiceFailed(self._name, "did not start", str(refusal).encode()) from None
        probe = _ready_command(self._service, image_config)
        if not probe and not self._service.once:
            await self._until_likely_ready()
            return
        try:
            async with patient_timeout(self._service.ready_seconds):
                await self._until_ready(probe or [])
        except TimeoutError:
            late = f"was not ready in {self._service.ready_seconds:g} s"
            if said := self._probe_said.decode(errors="replace").strip():
                late += f" (`ready` said: {said})"
            raise ServiceNotReady(self._name, late, await self._log()) from None

    async def require_running(self) -> None:
        if ended := self._how_it_ended(await self._inspect()):
            raise ServiceFailed(self._name, f"{ended} before the agent started", await self._log())

    async def state(self) -> ServiceState:
        found = await self._inspect()
        ended = self._how_it_ended(found)
        if not found or found["Status"] in ("removing", "dead"):
            return ServiceState(b"", ended, from_outside=True)
        # An exit code proves nothing: code that runs in the service can choose its own.
        from_outside = bool(ended) and await self._exit_watch.was_signalled(self.container)
        return ServiceState(await self._log(), ended, from_outside)

    async def host_killed_a_process(self) -> bool:
        """For cgroup v2. The engine has figures only while the service runs."""
        if not self._exit_watch.saw_a_kill_for_memory(self.container):
            return False
        return await host_memory.never_reached_limit(self._engine, self.container)

    async def pause(self) -> None:
        """One that has ended, or that the agent keeps too busy to freeze, is no fault."""
        if not self._paused:
            with contextlib.suppress(EngineRefusal):
                await self._engine.run_in_thread(
                    "pause a service", lambda: self._engine.api.pause(self.container)
                )
                self._paused = True

    async def resume(self) -> None:
        if self._paused:
            self._paused = False
            try:
                await self._engine.run_in_thread(
                    "resume a service", lambda: self._engine.api.unpause(self.container)
                )
            except EngineRefusal:
                # It may have been on its way out when it was paused.
                if (await self._inspect()).get("Paused"):
                    raise

    async def remove(self) -> None:
        if self._starting:
            # Where the engine is down, the sweep at the end of the run tries again.
            with contextlib.suppress(EngineError):
                await self._starting
            with contextlib.suppress(EngineError):
                await self._engine.run_in_thread(
                    "remove a service", lambda: self._engine.remove(self.container)
                )
            self._exit_watch.forget(self.container)

    async def _until_likely_ready(self) -> None:
        """An agent must not be refused by a server that is still starting. Not all are servers."""
        with contextlib.suppress(TimeoutError):
            async with patient_timeout(min(_SECONDS_TO_LISTEN, self._service.ready_seconds)):
                await asyncio.sleep(_SETTLE_SECONDS)
                await self._until_ready(_LISTENS)

    async def _until_ready(self, probe: list[str]) -> None:
        once, wait = self._service.once, 0.05
        while True:
            found = await self._inspect()
            if ended := self._how_it_ended(found):
                raise ServiceFailed(self._name, f"{ended} before it was ready", await self._log())
            if once and not found["Running"]:
                return
            if not once and await self._succeeds(probe):
                return
            await asyncio.sleep(wait)
            wait = min(2 * wait, 1)

    async def _succeeds(self, argv: list[str]) -> bool:
        """Not through a shell, which an image may lack."""
        api = self._engine.api

        def start() -> tuple[str, AttachedSocket]:
            name = api.exec_create(self.container, argv)["Id"]
            return name, attached_socket(api.exec_start(name, socket=True))

        try:
            async with patient_timeout(_ONE_PROBE_SECONDS):
                name, attached = await self._engine.run_in_thread("run `ready`", start)
                said = b""
                with contextlib.closing(await Attachment.of(attached)) as attachment:
                    async for _, chunk in attachment.streams():
                        self._probe_said = said = (said + chunk)[-300:]
                while True:
                    ran = await self._engine.run_in_thread(
                        "run `ready`", lambda: api.exec_inspect(name)
                    )
                    if ran["ExitCode"] is not None and not ran["Running"]:
                        return bool(ran["ExitCode"] == 0)
                    await asyncio.sleep(0.02)
        except EngineRefusal as refusal:
            self._probe_said = str(refusal).encode()[-300:]
        except (TimeoutError, ConnectionError):
            pass
        return False

    async def _inspect(self) -> dict[str, Any]:
        """Empty if the container is gone."""

        def inspect() -> dict[str, Any]:
            try:
                return dict(self._engine.api.inspect_container(self.container)["State"])
            except docker.errors.NotFound:
                return {}

        return await self._engine.run_in_thread("inspect a service", inspect)

    def _how_it_ended(self, found: dict[str, Any]) -> str | None:
        if not found:
            return "was removed"
        if found["Running"] or found["Paused"] or (self._service.once and not found["ExitCode"]):
            return None
        if found["OOMKilled"]:
            return "ran out of memory"
        return f"exited with code {found['ExitCode']}"

    async def _log(self) -> bytes:
        def read() -> bytes:
            try:
                return bytes(self._engine.api.logs(self.container))
            except docker.errors.APIError as error:
                # The agent may be behind it, as by a flood, so this must not be a fault.
                return f"[The engine could not read this log: {error.explanation}]\n".encode()

        log = await self._engine.run_in_thread("read a service's log", read)
        if len(log) <= LOG_BYTES:
            return log
        return b"[Earlier output is left out.]\n" + last_lines(log, LOG_BYTES)
