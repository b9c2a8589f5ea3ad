"""The bytecode that a world starts with, in one file, which is written as its image is built.

It spares every episode finding and opening some forty files. In a container this is a module of
its own, beside the packages, and so imports nothing of ours.
"""

import marshal
import sys
import zlib
from _frozen_importlib_external import SourceFileLoader, spec_from_file_location

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import CodeType

_FOLDER = __file__.rpartition("/")[0]
_BUNDLE = f"{_FOLDER}/bundle"
_USUAL = [
    "orchestrator._world.server",
    "orchestrator._world.commands",
    "orchestrator._world.dns",
    "orchestrator.world",
    "typing",
    "json",
]

_modules: dict[str, tuple[str, bytes]] = {}


class _Bundled(SourceFileLoader):
    """Finds and loads the modules that the bundle holds."""

    @classmethod
    def find_spec(cls, name: str, *_: object) -> "ModuleSpec | None":
        if name not in _modules:
            return None
        file = _modules[name][0]
        return spec_from_file_location(name, file, loader=cls(name, file))

    def get_code(self, name: str) -> "CodeType | None":
        if name not in _modules:
            return super().get_code(name)
        code: CodeType = marshal.loads(zlib.decompress(_modules.pop(name)[1]))
        return code


def install() -> None:
    with open(_BUNDLE, "rb") as bundle:
        _modules.update(marshal.loads(bundle.read()))
    sys.meta_path.insert(-1, _Bundled)  # After the built-in modules, and before the path.


def write() -> None:
    before = set(sys.modules)
    for name in _USUAL:
        __import__(name)
    loaders = [getattr(sys.modules[n], "__loader__", None) for n in sorted({*sys.modules} - before)]
    from pathlib import Path

    # These can do without docstrings and assertions, unless libraries will read them.
    optimize = 0 if Path(_FOLDER, "orchestrator/_world/dependencies.py").exists() else 2
    modules = {
        loader.name: _compiled(loader.path, optimize)
        for loader in loaders
        if isinstance(loader, SourceFileLoader)
    }
    for file in Path(_FOLDER).glob("orchestrate_pack/**/*.py"):
        name = ".".join(file.relative_to(_FOLDER).with_suffix("").parts)
        try:
            modules[name.removesuffix(".__init__")] = _compiled(str(file), optimize=0)
        except SyntaxError:
            continue  # Its import will say so.
    Path(_BUNDLE).write_bytes(marshal.dumps(modules))


def _compiled(file: str, optimize: int) -> tuple[str, bytes]:
    with open(file, "rb") as source:
        code = compile(source.read(), file, "exec", dont_inherit=True, optimize=optimize)
    return file, zlib.compress(marshal.dumps(code), 9)
