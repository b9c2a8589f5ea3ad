"""An agent program: a command that runs in the episode's container, named by a YAML file."""

from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field, TypeAdapter

from orchestrator._files import read_document
from orchestrator._packs.format.sandbox import Sandbox
from orchestrator._packs.format.strict import Strict
from orchestrator._sandbox.backend import Runtime
from orchestrator._sandbox.container import Container, ShellContainer

PORT = 13131
FOLDER = "/var/tmp/agent"
VARIABLES = {
    "OPENAI_BASE_URL": f"http://127.0.0.1:{PORT}/v1",
    "OPENAI_API_KEY": "no-key-needed",
    "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{PORT}",
    "ANTHROPIC_API_KEY": "no-key-needed",
    "GOAL_FILE": f"{FOLDER}/goal.txt",
    "INSTRUCTIONS_FILE": f"{FOLDER}/instructions.txt",
    "AGENT_FILES": f"{FOLDER}/files",
}

# The relay's processes share the container, and must not eat into the task's allowance.
_RELAY_MEMORY_MB = 256
_RELAY_PROCESSES = 32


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


class Program(Strict):
    """An agent's YAML file: the command to run, and what it needs in the container."""

    command: Annotated[str, Field(min_length=1), AfterValidator(_fits_in_argument)]
    env: dict[Annotated[str, AfterValidator(_free_variable)], _Argument] = {}
    packages: list[Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9+.=:~-]+$")]] = []
    python_packages: list[Annotated[str, Field(pattern=r"^[A-Za-z0-9][^@/\n]*$")]] = []
    files: dict[Annotated[str, AfterValidator(_relative)], str] = {}

    def added_to(self, sandbox: Sandbox) -> Sandbox:
        """Both lists are resolved together, so that a program cannot move a pack's pins."""
        return sandbox.model_copy(
            update={
                "packages": _joined(sandbox.packages, self.packages),
                "python_packages": _joined(sandbox.python_packages, self.python_packages),
                "memory_mb": sandbox.memory_mb + _RELAY_MEMORY_MB,
                "processes": sandbox.processes + _RELAY_PROCESSES,
            }
        )


def _joined(first: list[str], second: list[str]) -> list[str]:
    return first + [name for name in second if name not in first]


def names_program(agent: str) -> bool:
    return agent.lower().endswith((".yaml", ".yml"))


def read_program(path: Path) -> Program:
    return read_document(path).read_as(TypeAdapter(Program))


class ProgramRuntime:
    """Launches containers that have the program's packages."""

    def __init__(self, runtime: Runtime, program: Program) -> None:
        self._runtime, self._program = runtime, program

    def launch(self, sandbox: Sandbox) -> AbstractAsyncContextManager[Container]:
        return self._runtime.launch(self._program.added_to(sandbox))

    def launch_with_shell(self, sandbox: Sandbox) -> AbstractAsyncContextManager[ShellContainer]:
        return self._runtime.launch_with_shell(self._program.added_to(sandbox))

    def expect(self, sandbox: Sandbox, episodes: int, at_once: int) -> None:
        self._runtime.expect(self._program.added_to(sandbox), episodes, at_once)

    def close(self) -> None:
        """The runtime beneath belongs to the caller."""
