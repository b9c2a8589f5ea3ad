"""The part of the pack format that describes a task's own services, such as its database."""

import graphlib
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from orchestrator._errors import suggest

from .images import Build, PackPath
from .strict import Strict

ServiceName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$")]
CommandLine = str | list[str]
"""A line for `sh -c`, or a program and its arguments."""


def _own_folder(path: str) -> str:
    if not path.startswith("/") or not path.strip("/") or ":" in path:
        raise ValueError(
            f"'{path}' must be a folder in the service, like /data. Nothing of the host's is "
            "mounted: COPY files in a Dockerfile."
        )
    return path


class Service(Strict):
    """A container that runs beside the agent's, for one episode. Its name is its host name."""

    image: str | None = None
    dockerfile: PackPath | None = None
    build: Build = Build()
    entrypoint: list[str] | None = Field(None, description="Default: the image's.")
    command: CommandLine | None = Field(None, description="Default: the image's.")
    env: dict[str, str] = {}
    user: str | None = Field(None, description="Default: the image's.")
    workdir: str | None = Field(None, description="Default: the image's.")
    init: bool = Field(False, description="The engine's init is process 1, and reaps orphans.")
    volumes: list[Annotated[str, AfterValidator(_own_folder)]] = Field(
        [], description="Folders that are made anew for each episode, as by a VOLUME line."
    )
    ready: CommandLine | None = Field(None, description="Succeeds in it once it is up.")
    ready_seconds: float = Field(120, gt=0)
    once: bool = Field(False, description="It runs to its end, and is ready when it exits with 0.")
    after: list[ServiceName] = Field([], description="Services that must be ready first.")
    networks: list[ServiceName] = Field(
        ["default"], description="It reaches only what shares one of these."
    )
    aliases: list[ServiceName] = Field([], description="Its other host names.")
    network: bool = Field(False, description="A way out. For the loose profile only.")
    memory_mb: int = Field(512, ge=32)
    cpus: float = Field(1, ge=0.01)
    processes: int = Field(256, ge=8)
    shm_mb: int | None = Field(None, ge=1, description="The size of /dev/shm. Default: 64.")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if bool(self.image) == bool(self.dockerfile):
            raise ValueError("needs either an image or a dockerfile. Give one of them.")
        return self


def _startable(services: dict[str, Service]) -> dict[str, Service]:
    for name, service in services.items():
        if "localhost" in {host.lower() for host in (name, *service.aliases)}:
            raise ValueError(f"every container is its own localhost. Give {name} another name.")
        for earlier in service.after:
            if earlier not in services:
                fix = suggest(earlier, services.keys() - {name})
                raise ValueError(f"{name} starts after '{earlier}', which is no service. {fix}")
    try:
        graphlib.TopologicalSorter({name: s.after for name, s in services.items()}).prepare()
    except graphlib.CycleError as error:
        circle = " after ".join(reversed(error.args[1]))
        raise ValueError(f"none of these can start: {circle}. Drop one `after`.") from None
    return services


Services = Annotated[dict[ServiceName, Service], AfterValidator(_startable)]
