"""task.toml, as far as the import reads it. Whatever else it holds is kept, to be listed."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, TypeAdapter

from orchestrator._files import read_document


def _megabytes(size: Any) -> int:
    found = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) *([KMG])(?:I?B)?", str(size).strip().upper())
    if not found:
        raise ValueError('must be a size like "2G" or "512M".')
    return int(float(found[1]) * 1024.0 ** ("KMG".index(found[2]) - 1))


def _no_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("holds a NUL character. Remove it.")
    return text


def _id_as_text(user: Any) -> Any:
    return str(user) if type(user) is int else user


def _path_as_table(artifact: Any) -> Any:
    return {"source": artifact} if isinstance(artifact, str) else artifact


Text = Annotated[str, AfterValidator(_no_nul)]
User = Annotated[Text, BeforeValidator(_id_as_text)]
Size = Annotated[int, BeforeValidator(_megabytes)]
Seconds = Annotated[float, Field(gt=0)]
Pause = Annotated[float, Field(ge=0)]
Network = Literal["public", "no-network", "allowlist"]


class Table(BaseModel):
    """A table of task.toml, which keeps its unknown keys."""

    model_config = ConfigDict(extra="allow", allow_inf_nan=False)

    def unread(self, prefix: str = "") -> Iterator[tuple[str, Any]]:
        """Each key that no field takes, by its dotted name, with its value."""
        for key, value in (self.model_extra or {}).items():
            yield prefix + key, value
        for key in type(self).model_fields:
            value = getattr(self, key)
            children = value if isinstance(value, list) else [value]
            for child in children:
                if isinstance(child, Table):
                    yield from child.unread(f"{prefix}{key}.")


class Healthcheck(Table):
    """A command that succeeds once the agent's container is ready."""

    command: Text
    interval_sec: Pause = 5
    timeout_sec: Seconds = 30
    start_period_sec: Pause = 0
    start_interval_sec: Pause = 5
    retries: int = 3


class Environment(Table):
    """A container's image, resources and network."""

    docker_image: Text | None = None
    os: str = "linux"
    cpus: Annotated[float, Field(ge=0.01)] | None = None
    memory_mb: Annotated[int, Field(ge=1)] | None = None
    memory: Size | None = None
    workdir: Text | None = None
    env: dict[Text, Text] = {}
    network_mode: Network | None = None
    allowed_hosts: list[str] = []
    allow_internet: bool = True
    healthcheck: Healthcheck | None = None

    @property
    def network(self) -> Network:
        if self.network_mode:
            return self.network_mode
        return "public" if self.allow_internet else "no-network"


class Phase(Table):
    """The settings that the agent's phase and the verifier's both have."""

    timeout_sec: Seconds | None = None
    user: User | None = None
    network_mode: Network | None = None
    allowed_hosts: list[str] = []


class Collect(Table):
    """A command that is run before the tests, to gather what they need."""

    command: Text
    service: str = "main"
    timeout_sec: Seconds = 60
    user: User | None = None


class Verifier(Phase):
    """How the tests are run, and in which container."""

    env: dict[Text, Text] = {}
    environment_mode: Literal["shared", "separate"] | None = None
    environment: Environment | None = None
    collect: list[Collect] = []

    @property
    def separate(self) -> bool:
        return self.environment_mode == "separate" or self.environment is not None


class Artifact(Table):
    """A path that is carried from the agent's container to a separate verifier's."""

    source: Annotated[Text, Field(min_length=1)]
    destination: str | None = None
    """A place in Harbor's own output folder, which the tests never see."""
    exclude: list[str] = []
    service: str = "main"


class Solution(Table):
    """The settings of the reference solution."""

    env: dict[Text, Text] = {}


class TaskFile(Table):
    """The whole of task.toml."""

    schema_version: Any = None
    version: Any = None
    source: Any = None
    task: Any = None
    metadata: dict[str, Any] = {}
    steps: list[Any] = []
    artifacts: list[Annotated[Artifact, BeforeValidator(_path_as_table)]] = []
    agent: Phase = Phase()
    verifier: Verifier = Verifier()
    environment: Environment = Environment()
    solution: Solution = Solution()


_TASK_FILE = TypeAdapter(TaskFile)


def read_task_file(path: Path) -> TaskFile:
    return read_document(path, ".toml").read_as(_TASK_FILE)
