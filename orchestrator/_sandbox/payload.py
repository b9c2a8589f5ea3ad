"""The files that enter a container: our world package and the pack's world, and no others."""

from pathlib import Path

import orchestrator.world
from orchestrator._packs.folder import files_of
from orchestrator._packs.pack import Pack

_PACKAGE = "orchestrate_pack"


def runtime_files() -> dict[str, bytes]:
    exports = Path(orchestrator.world.__file__)
    sources = [exports, *sorted(exports.with_name("_world").glob("*.py"))]
    files = {s.relative_to(exports.parents[1]).as_posix(): s.read_bytes() for s in sources}
    files["orchestrate_bundle.py"] = files.pop("orchestrator/_world/bundle.py")
    files["typing_extensions.py"] = files.pop("orchestrator/_world/typing_stand_in.py")
    return {"orchestrator/__init__.py": b"", **files}


def world_files(pack: Pack | None) -> dict[str, bytes]:
    files = {**runtime_files(), f"{_PACKAGE}/__init__.py": b""}
    if pack is None or pack.world_path is None:
        return {
            **files,
            f"{_PACKAGE}/world.py": b"from orchestrator.world import *\nworld = World()",
        }
    for source in files_of(pack.world_path):
        name = source.relative_to(pack.world_path.parent).as_posix()
        files[f"{_PACKAGE}/{name}"] = source.read_bytes()
    return files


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


ENVIRONMENT = {
    # So that a world which iterates over a set still gives the same hashes.
    "PYTHONHASHSEED": "0",
    "TZ": "UTC",
    "PYTHONCOERCECLOCALE": "0",  # UTF-8 mode needs no locale to be loaded.
}
