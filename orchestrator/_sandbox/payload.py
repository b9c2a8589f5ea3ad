"""The files that enter a container: our world package and the pack's world, and no others."""

from pathlib import Path
from typing import Any

import orchestrator.world
from orchestrator._packs.dependency_process import ENVIRONMENT as ENVIRONMENT
from orchestrator._packs.folder import files_of, import_root
from orchestrator._packs.pack import Pack

_PACKAGE = "orchestrate_pack"
_IMAGE_PACKAGES = "/opt/orchestrate-packages"
_FOR_DEPENDENCIES = {"adapted_session.py", "dependencies.py", "dependent_world.py"}
_ENTER = """\
from orchestrator._world.dependencies import enter
enter([__file__.rsplit("/", 2)[0] + "/" + name for name in {source!r}], {packages!r})
"""


def _runtime_files(dependencies: bool) -> dict[str, bytes]:
    exports = Path(orchestrator.world.__file__)
    unused = {
        "function_server.py",
        *({"typing_stand_in.py"} if dependencies else _FOR_DEPENDENCIES),
    }
    modules = sorted(exports.with_name("_world").glob("*.py"))
    sources = [exports, *(module for module in modules if module.name not in unused)]
    files = {s.relative_to(exports.parents[1]).as_posix(): s.read_bytes() for s in sources}
    files["orchestrate_bundle.py"] = files.pop("orchestrator/_world/bundle.py")
    if not dependencies:
        files["typing_extensions.py"] = files.pop("orchestrator/_world/typing_stand_in.py")
    return {"orchestrator/__init__.py": b"", **files}


def world_files(pack: Pack | None, packages: str = _IMAGE_PACKAGES) -> dict[str, bytes]:
    """`packages` is the folder in which the world will find those of its dependencies."""
    dependent = pack is not None and pack.file.dependencies is not None
    files = {**_runtime_files(dependent), f"{_PACKAGE}/__init__.py": b""}
    if pack is None or pack.world_path is None:
        return {
            **files,
            f"{_PACKAGE}/world.py": b"from orchestrator.world import World\nworld = World()",
        }
    for source in files_of(pack.world_path):
        name = source.relative_to(pack.world_path.parent).as_posix()
        files[f"{_PACKAGE}/{name}"] = source.read_bytes()
    if dependent:
        files |= _dependency_files(pack.source_folders, packages)
    return files


def _dependency_files(folders: list[Path], packages: str) -> dict[str, bytes]:
    places = [f"source/{number}" for number in range(len(folders))]
    files = {f"{_PACKAGE}/__init__.py": _ENTER.format(source=places, packages=packages).encode()}
    for place, folder in zip(places, folders, strict=True):
        top = import_root(folder)
        for file in files_of(folder):
            files[f"{place}/{file.relative_to(top).as_posix()}"] = file.read_bytes()
    return files


def dependency_settings(pack: Pack) -> dict[str, Any]:
    """What a world that has dependencies is told besides, as its episode opens."""
    if pack.file.dependencies is None:
        return {}
    actors = {name: tool.actor for name, tool in pack.world.tools.items()}
    return {"dependencies": True, "actors": actors if pack.file.tools else None}


def world_module(pack: Pack) -> str:
    if pack.world_path:
        return f"{_PACKAGE}.{pack.world_path.stem}"
    return f"{_PACKAGE}.world"


def command(python: str, folder: str, module: str = "server", bundled: bool = False) -> list[str]:
    """An image has a bundle of bytecode."""
    steps = ["import sys", f"sys.path[0] = {folder!r}"]
    if bundled:
        steps += ["import orchestrate_bundle", "orchestrate_bundle.install()"]
    steps += [f"from orchestrator._world.{module} import main", "main()"]
    return [python, "-S", "-X", "utf8", "-c", "; ".join(steps)]
