"""Finding a pack's folder, and the files that belong to it."""

import os
import re
from collections.abc import Set
from pathlib import Path

from pydantic import TypeAdapter

from orchestrator._errors import InputError, suggest
from orchestrator._files import Document, read_document

from .format.pack_file import PackFile, Versioned

PACK_FILE = "pack.yaml"
LITTER = re.compile(r"__pycache__|\.git|\.DS_Store|\.\w+_cache|\..*\.sw[op]")
MAX_PACK_BYTES = 1024 * 2**20
MAX_PACK_ENTRIES = 200_000

_VERSIONED = TypeAdapter(Versioned)
_PACK_FILE = TypeAdapter(PackFile)


def bundled(folder: str) -> Path:
    """`tasks` or `images`: inside the package once installed, beside it in a checkout."""
    package = Path(__file__).parent.parent
    installed = package / "_bundled" / folder
    return installed if installed.is_dir() else package.parent / folder


def bundled_packs() -> dict[str, Path]:
    return {file.parent.name: file.parent for file in sorted(bundled("tasks").glob("*/pack.yaml"))}


def find_pack(name: str | Path) -> Path:
    path = Path(name)
    if path.name == PACK_FILE and path.is_file():
        return path.parent
    if (path / PACK_FILE).is_file():
        return path
    packs = bundled_packs()
    by_name = path.parent == Path() or (path.parent == Path("tasks") and not path.exists())
    if by_name and path.name in packs:
        return packs[path.name]
    if path.exists():
        raise InputError(f"{path}: has no {PACK_FILE}. Name the folder that holds that file.")
    raise InputError(f"{path}: is no folder and no bundled pack. {suggest(path.name, packs)}")


def read_pack_file(root: Path) -> tuple[Document, PackFile]:
    document = read_document(root / PACK_FILE)
    if isinstance(document.value, dict) and "format_version" in document.value:
        document.read_as(_VERSIONED)
    return document, document.read_as(_PACK_FILE)


def import_root(folder: Path) -> Path:
    """What goes on the import path for a source folder, which is a package or holds some."""
    return folder.parent if (folder / "__init__.py").is_file() else folder


def is_run_folder(folder: Path) -> bool:
    """By what its manifest says, since a task's own data may have files of the same names."""
    try:
        with (folder / "manifest.json").open("rb") as manifest:
            start = manifest.read(4096)
    except OSError:
        return False
    return all(key in start for key in (b'"format_version"', b'"run_id"', b'"pack"', b'"scorers"'))


def is_environment(folder: Path) -> bool:
    return os.path.isfile(folder / "pyvenv.cfg") and any(
        os.path.isdir(folder / name) for name in ("bin", "Scripts", "lib")
    )


def files_of(
    root: Path, *, hidden: bool = False, apart_from: Set[Path] = frozenset()
) -> list[Path]:
    """All but caches, virtual environments, run folders and, unless asked, the top's hidden files."""
    if root.is_file():
        return [root]
    found = []
    size = entries = 0
    for folder, folders, names in os.walk(root, followlinks=True):
        in_environment = "pyvenv.cfg" in names and is_environment(Path(folder))
        if in_environment or ("manifest.json" in names and is_run_folder(Path(folder))):
            folders.clear()
            continue
        dotted = hidden or Path(folder) != root
        for listed in (folders, names):
            listed[:] = [n for n in listed if not LITTER.fullmatch(n) and (dotted or n[0] != ".")]
        for link in (Path(folder, name) for name in folders):
            if link.is_symlink() and link.resolve() in (
                parent.resolve() for parent in link.absolute().parents
            ):
                raise InputError(f"{link}: links to a folder that holds it. Remove the link.")
        for file in (Path(folder, name) for name in names):
            if file.is_file():
                found.append(file)
                size += file.stat().st_size
        entries += len(folders) + len(names)
        if size > MAX_PACK_BYTES or entries > MAX_PACK_ENTRIES:
            raise InputError(
                f"{root}: holds over {MAX_PACK_BYTES >> 30} GiB or {MAX_PACK_ENTRIES:,} files and "
                "folders. Move out what the pack does not need."
            )
    if apart_from:
        found = [file for file in found if apart_from.isdisjoint((file, *file.parents))]
    return sorted(found, key=Path.as_posix)
