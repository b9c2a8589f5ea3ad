"""Imports a pack's Python files on the host. A pack is code that its user has chosen to trust."""

import contextlib
import importlib
import itertools
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from orchestrator._errors import InputError
from orchestrator._files.text import is_utf8

from .folder import files_of

_serial = itertools.count()


class PackCode:
    """The pack's folder as a package of its own, so that its files can import each other."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._package = ModuleType(f"orchestrate_pack_{next(_serial)}")
        self._package.__path__ = [str(root.resolve())]
        sys.modules[self._package.__name__] = self._package
        importlib.invalidate_caches()

    def load(self, path: Path) -> ModuleType:
        name = self.module_name(path)
        with self.running(path, "could not be imported"):
            return importlib.import_module(f"{self._package.__name__}.{name}")

    def module_name(self, path: Path) -> str:
        """Within the pack."""
        module = path / "__init__.py" if path.is_dir() else path
        if module.suffix != ".py" or not module.is_file():
            raise InputError(
                f"{path}: is not Python. Name a .py file, or a folder with __init__.py."
            )
        if any("." in part for part in module.relative_to(self.root).with_suffix("").parts):
            raise InputError(f"{path}: Python cannot import a name with a dot in it. Rename it.")
        return ".".join(path.relative_to(self.root).with_suffix("").parts)

    @contextlib.contextmanager
    def running(self, path: Path, failure: str) -> Iterator[None]:
        """Keeps the pack's code off stdout and bytecode out of its folder, and locates errors."""
        was, sys.dont_write_bytecode = sys.dont_write_bytecode, True
        try:
            with contextlib.redirect_stdout(sys.stderr):
                yield
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            if "null bytes" in str(error):
                require_utf8(self.root)
            said = error.msg if isinstance(error, SyntaxError) else str(error)
            raise InputError(
                f"{self._place(error) or path}: {failure}: {type(error).__name__}: "
                f"{said.replace(self._package.__name__, '')}. Fix the code there."
            ) from None
        finally:
            sys.dont_write_bytecode = was

    def _place(self, error: BaseException) -> str | None:
        frames = [(f.filename, f.lineno) for f in traceback.extract_tb(error.__traceback__)]
        if isinstance(error, SyntaxError) and error.filename:
            frames.append((error.filename, error.lineno))
        root = self.root.resolve()
        for file, line in reversed(frames):
            if Path(file).is_relative_to(root):
                return f"{self.root / Path(file).relative_to(root)}, line {line}"
        return None


def require_utf8(root: Path) -> None:
    for file in files_of(root):
        if file.suffix == ".py" and not is_utf8(file.read_bytes()):
            raise InputError(f"{file}: Python cannot read UTF-16. Save the file as UTF-8.")
