"""The outline of a world of typed tools that cannot be imported without its dependencies."""

import sys
from pathlib import Path

from orchestrator._errors import InputError

from .dependency_process import DependencyCallFailed, DependencyProcess
from .format.dependencies import Dependencies
from .toolspec import ToolSpec
from .world_outline import WorldOutline

_SCRIPT = Path(__file__).with_name("outline_apart.py")


def outline_of_dependent(
    root: Path, dependencies: Dependencies, module: str, path: Path
) -> WorldOutline:
    ours = sorted({name.partition(".")[0] for name in sys.modules})
    try:
        # A process of its own, since it ends up with our packages.
        with DependencyProcess(root, dependencies) as process:
            told = process.call(_SCRIPT, "outline", module, str(path), sys.path, ours)
    except DependencyCallFailed as failure:
        if failure.kind == InputError.__name__:
            raise InputError(failure.message) from None
        fix = "Fix the code there"
        if failure.kind == ModuleNotFoundError.__name__:
            fix = "Add it to the pack's `dependencies`"
        raise InputError(f"{failure}. {fix}.") from None
    tools = {name: ToolSpec(**spec) for name, spec in told["tools"].items()}
    return WorldOutline(tools, told["routes"])
