"""The tools that a shell pack offers besides its world's."""

from orchestrator.world import State, World

from .format.sandbox import CommandTool, Shell
from .toolspec import ToolSpec, describe

_signatures = World()


@_signatures.tool
def bash(state: State, command: str) -> None:
    """Run a command in a new bash shell, starting in the workspace.

    Gives its exit code, and stdout and stderr together. Processes in the background keep running.

    Args:
        command: The command line. It gets no input.
    """


@_signatures.tool
def read_file(state: State, path: str) -> None:
    """Read a text file.

    Args:
        path: Absolute, or relative to the workspace.
    """


@_signatures.tool
def write_file(state: State, path: str, content: str) -> None:
    """Create or replace a file, and any folders above it.

    Args:
        path: Absolute, or relative to the workspace.
        content: The whole of the new text.
    """


@_signatures.tool
def edit_file(state: State, path: str, old: str, new: str) -> None:
    """Replace one passage of a text file.

    Args:
        path: Absolute, or relative to the workspace.
        old: The exact text to replace. It must occur once.
        new: What to put in its place.
    """


def shell_specs(shell: Shell) -> dict[str, ToolSpec]:
    built_in = {str(name): describe(name, _signatures._tools[name]) for name in shell.tools}
    return {**built_in, **{name: _spec(name, tool) for name, tool in shell.commands.items()}}


def _spec(name: str, tool: CommandTool) -> ToolSpec:
    parameters = {
        "type": "object",
        "properties": {arg: {"type": "string", "description": d} for arg, d in tool.args.items()},
        "required": list(tool.args),
        "additionalProperties": False,
    }
    return ToolSpec(name, tool.description, parameters, terminal=False, actor="agent")
