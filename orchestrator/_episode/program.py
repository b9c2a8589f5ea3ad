"""An agent program: a command that runs in the episode's container, named by a YAML file."""

import contextlib
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Annotated, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, TypeAdapter

from orchestrator._files import read_document
from orchestrator._packs.format.sandbox import Sandbox, ShellTool
from orchestrator._packs.format.strict import Strict
from orchestrator._packs.pack import Pack
from orchestrator._sandbox.agent_package import AgentPackage, for_program
from orchestrator._sandbox.backend import Runtime
from orchestrator._sandbox.container import Container, ShellContainer

PORT = 13131
FOLDER = "/var/tmp/agent"
HOME = f"{FOLDER}/home"
VARIABLES = {
    "OPENAI_BASE_URL": f"http://127.0.0.1:{PORT}/v1",
    "OPENAI_API_KEY": "no-key-needed",
    "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{PORT}",
    "ANTHROPIC_API_KEY": "no-key-needed",
    "GOAL_FILE": f"{FOLDER}/goal.txt",
    "INSTRUCTIONS_FILE": f"{FOLDER}/instructions.txt",
    "AGENT_FILES": f"{FOLDER}/files",
}
"""No file may set these."""


def _fits_in_argument(text: str) -> str:
    if "\0" in text or len(text.encode()) > 100_000:
        raise ValueError("holds a NUL character or is over 100 kB. Put it in `files`.")
    return text


def _free_variable(name: str) -> str:
    if name in VARIABLES:
        raise ValueError(f"{name} is set by Orchestrate. Remove it.")
    if not (name.isascii() and name.isidentifier()):
        raise ValueError(f"'{name}' is not a variable's name. Use letters, digits and _.")
    return name


def _relative(path: str) -> str:
    if "\0" in path or {"", ".", ".."} & set(path.split("/")):
        raise ValueError(f"'{path}' must be a path inside $AGENT_FILES, like bin/agent.py.")
    return path


_Argument = Annotated[str, AfterValidator(_fits_in_argument)]
_Script = Annotated[str, Field(min_length=1), AfterValidator(_fits_in_argument)]


class SettingsFolder(Strict):
    """The folder in which a program's users keep their own settings."""

    folder: str = Field(pattern=r"^\.?[\w-][\w.-]*(/\.?[\w-][\w.-]*)*$")
    """Its usual place, from a user's home."""
    reads: list[str] = Field(min_length=1)
    """The program's own names in it. A set-up with none of them would change nothing."""
    leave_out: list[str] = []
    """Its credentials and history, as lines of a .gitignore."""


class SettingsFile(BaseModel):
    """One file of a user's set-up, as the container gets it."""

    model_config = ConfigDict(frozen=True, ser_json_bytes="base64", val_json_bytes="base64")

    data: bytes
    executable: bool


SetUp = dict[str, SettingsFile]
"""What `--agent-settings` held, by path."""


class Program(Strict):
    """An agent's YAML file: the command to run, and what it needs in the container."""

    command: _Script
    resume: _Script | None = None
    setup: _Script | None = None
    mcp: bool = False
    env: dict[Annotated[str, AfterValidator(_free_variable)], _Argument] = {}
    package: AgentPackage | None = None
    packages: list[Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9+.=:~-]+$")]] = []
    python_packages: list[Annotated[str, Field(pattern=r"^[A-Za-z0-9][^@/\n]*$")]] = []
    files: dict[Annotated[str, AfterValidator(_relative)], str] = {}
    settings: SettingsFolder | None = None
    # The program shares the container, and must not eat into the task's allowance.
    extra_memory_mb: int = Field(256, ge=0, le=2**20)
    extra_processes: int = Field(32, ge=0, le=2**16)

    def added_to(self, sandbox: Sandbox) -> Sandbox:
        """Both lists are resolved together, so that a program cannot move a pack's pins."""
        larger = sandbox.model_copy(
            update={
                "packages": _joined(sandbox.packages, self.packages),
                "python_packages": _joined(sandbox.python_packages, self.python_packages),
                "memory_mb": sandbox.memory_mb + self.extra_memory_mb,
                "processes": sandbox.processes + self.extra_processes,
            }
        )
        return for_program(larger, self.package)

    def variables(self, model: str, pack: Pack) -> dict[str, str]:
        """A file may have had its own use for the names that came after the first release."""
        offered = {
            "AGENT_HOME": HOME,
            "AGENT_MODEL": model.rpartition("/")[2],
            "MESSAGE_FILE": f"{FOLDER}/message.txt",
        }
        if self.mcp and served_tools(pack):
            offered["MCP_URL"] = f"http://127.0.0.1:{PORT}/mcp"
        elif self.mcp:
            offered["MCP_URL"] = ""
        return {**offered, **self.env, **VARIABLES}


def served_tools(pack: Pack) -> list[str]:
    """Those that a program gets over MCP. It brings its own for the shell and files."""
    brought = set(get_args(ShellTool)) & set(pack.shell_tools)
    if pack.file.shell:
        brought -= set(pack.file.shell.commands)
    return [n for n, tool in pack.tools.items() if tool.actor == "agent" and n not in brought]


def _joined(first: list[str], second: list[str]) -> list[str]:
    return first + [name for name in second if name not in first]


def names_program(agent: str) -> bool:
    return agent.lower().endswith((".yaml", ".yml"))


def read_program(path: Path) -> Program:
    return read_document(path).read_as(TypeAdapter(Program))


class ProgramRuntime:
    """Launches one episode's containers, which have the program and can run it."""

    container: ShellContainer
    """The current attempt's. An episode of a pack with no shell does not know it as such."""

    def __init__(self, runtime: Runtime, program: Program) -> None:
        self._runtime, self._program = runtime, program

    def launch(self, sandbox: Sandbox) -> AbstractAsyncContextManager[Container]:
        return self.launch_with_shell(sandbox)

    @contextlib.asynccontextmanager
    async def launch_with_shell(self, sandbox: Sandbox) -> AsyncIterator[ShellContainer]:
        async with self._runtime.launch_with_shell(self._program.added_to(sandbox)) as container:
            self.container = container
            yield container

    def require_images(self, sandbox: Sandbox) -> None:
        self._runtime.require_images(self._program.added_to(sandbox))

    def expect(self, sandbox: Sandbox, episodes: int, at_once: int) -> None:
        self._runtime.expect(self._program.added_to(sandbox), episodes, at_once)

    def close(self) -> None:
        """The runtime beneath belongs to the caller."""
