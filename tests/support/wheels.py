"""Tiny wheels that stand in for an agent's package, and real ones from pip's index."""

import subprocess
import sys
import zipfile

from orchestrator._files import cache


def unpacked(requirement):
    """A pinned wheel's files. It is downloaded once, and not installed; do not change it."""

    def unpack(into):
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
        subprocess.run([*pip, "--only-binary=:all:", "--dest", into, requirement], check=True)
        [wheel] = into.glob("*.whl")
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(into)
        wheel.unlink()

    folder = cache.cache_folder("tests") / requirement.replace("==", "-")
    with cache.held(folder):
        if not folder.exists():
            cache.make_whole(folder, unpack)
    return folder


def write_wheel(folder, name, version, files, needs=(), tag="py3-none-any", scripts=""):
    """A file that starts with `#!` is executable."""
    stem = f"{name.replace('-', '_')}-{version}"
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    about = {
        "METADATA": metadata + "".join(f"Requires-Dist: {need}\n" for need in needs),
        "WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
        "entry_points.txt": f"[console_scripts]\n{scripts}\n",
        "RECORD": "",
    }
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(folder / f"{stem}-{tag}.whl", "w") as wheel:
        for path, text in {
            **files,
            **{f"{stem}.dist-info/{k}": v for k, v in about.items()},
        }.items():
            entry = zipfile.ZipInfo(path)
            entry.external_attr = (0o100755 if text.startswith("#!") else 0o100644) << 16
            wheel.writestr(entry, text)


def only_wheels_in(folder):
    """Variables under which pip sees no others, and the cache is empty."""
    return {
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": str(folder),
        "XDG_CACHE_HOME": str(folder / "cache"),
    }
