"""The package that an agent program comes in, and the sandbox that holds it."""

from typing import Annotated

from pydantic import AfterValidator, Field

from orchestrator._packs.format.sandbox import Sandbox
from orchestrator._packs.format.strict import Strict

AGENT_FOLDER = "/opt/agent"
"""`lib` in it has the wheels' files, and `bin` their scripts."""
PROGRAM_HOME_MB = 256
"""The size of /var/tmp under the strict profile, for a program's home and caches."""


def _one_command(command: str) -> str:
    if "\0" in command or not command.strip():
        raise ValueError("must be a shell command, such as `/opt/agent/bin/NAME --version`.")
    return command


class AgentPackage(Strict):
    """A distribution on PyPI that holds an agent program."""

    name: str = Field(pattern=r"^[A-Za-z0-9]([A-Za-z0-9._-]{0,98}[A-Za-z0-9])?$")
    version: str = Field(pattern=r"^[0-9][A-Za-z0-9.!+_-]{0,63}$")
    dependencies: bool = Field(
        True, description="False for a wheel that only carries a program, and needs no Python."
    )
    check: Annotated[str, Field(max_length=10_000), AfterValidator(_one_command)] | None = Field(
        None,
        description="A shell command that succeeds only where the program can work, such as "
        "`command -v bash && /opt/agent/bin/NAME --version`. It is run once for each image.",
    )

    @property
    def requirement(self) -> str:
        return f"{self.name}=={self.version}"


class ProgramSandbox(Sandbox):
    """A pack's sandbox as an agent program gets it. No pack's file can describe one."""

    agent_package: AgentPackage | None = None


def for_program(sandbox: Sandbox, package: AgentPackage | None) -> Sandbox:
    """Its container has the package, a world and /var/tmp, and runs commands for any pack."""
    fields = {**dict(sandbox), "agent_package": package}
    if sandbox.profile == "strict" and not isinstance(sandbox, ProgramSandbox):
        fields["memory_mb"] += PROGRAM_HOME_MB  # /var/tmp is in memory.
    return ProgramSandbox(**fields)
