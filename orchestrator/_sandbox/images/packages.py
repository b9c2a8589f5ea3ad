"""Adds a pack's packages to an image. The host fetches them, so the build needs no network."""

import base64
import json
import shutil
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from orchestrator._errors import EngineError, InputError

from ..docker.engine import Engine
from ..docker.probe import output_of
from ..image_names import PRIVATE_WORLD_PYTHON
from .apt import PrivateApt, run_tool
from .building import build_layer
from .lending import lent

_PRINT_FACTS = """
import base64, glob, json, os, platform, sys
paths = ["/var/lib/dpkg/status", *glob.glob("/etc/apt/**", recursive=True)]
paths += glob.glob("/usr/share/keyrings/*")
print(json.dumps({
    "python": "%d.%d" % sys.version_info[:2],
    "machine": platform.machine(),
    "libc": platform.libc_ver(),
    "files": {p: base64.b64encode(open(p, "rb").read()).decode() for p in paths if os.path.isfile(p)},
}))
"""
_DEBIAN_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


def with_debian_packages(
    engine: Engine, base: str, packages: Sequence[str], lender: Callable[[], str] | None = None
) -> str:
    """`lender` gives an image with a private Python, to examine a base that has none."""
    if not packages:
        return base
    wanted = {"wanted/list": "\n".join(sorted(packages)).encode()}
    if not shutil.which("apt-get"):
        # With no apt here, as on macOS, the build has to download them itself.
        return build_layer(engine, "debs", base, wanted, network=True)
    return build_layer(
        engine, "debs", base, wanted, lambda: _debs(_image_facts(engine, base, lender), packages)
    )


def with_python_packages(engine: Engine, base: str, packages: Sequence[str]) -> str:
    if not packages:
        return base
    wanted = {"wanted/list": "\n".join(sorted(packages)).encode()}
    return build_layer(
        engine, "wheels", base, wanted, lambda: _wheels(_image_facts(engine, base), packages)
    )


def _image_facts(
    engine: Engine, image: str, lender: Callable[[], str] | None = None
) -> dict[str, Any]:
    said = output_of(engine, image, ["python3", "-c", _PRINT_FACTS])
    if said is None and lender:
        with_python = lent(engine, image, lender(), set())
        said = output_of(engine, with_python, [PRIVATE_WORLD_PYTHON, "-c", _PRINT_FACTS])
    if said is None:
        raise EngineError(
            f"{image} has no python3. Install the packages in its Dockerfile instead."
        )
    return dict(json.loads(said))


def _debs(image: dict[str, Any], packages: Sequence[str]) -> dict[str, bytes]:
    """From the image's own sources, and only what it lacks."""
    if "/var/lib/dpkg/status" not in image["files"]:
        raise InputError(
            f"The Debian packages {', '.join(packages)} need an image of Debian or Ubuntu. "
            "Install them in the image's Dockerfile instead."
        )
    with tempfile.TemporaryDirectory(prefix="orchestrate-debs-") as scratch:
        root = Path(scratch, "image")
        for path, content in image["files"].items():
            data, target = base64.b64decode(content), root / path.lstrip("/")
            if ".." in target.parts:
                continue
            if path.endswith((".list", ".sources")):
                for keys in (b"/usr/share/keyrings/", b"/etc/apt/"):
                    data = data.replace(keys, bytes(root) + keys)
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(data)
        architecture = _DEBIAN_ARCHITECTURES.get(image["machine"], image["machine"])
        apt = PrivateApt(
            Path(scratch),
            f"Dir::State::status={root}/var/lib/dpkg/status",
            f"Dir::Etc::SourceList={root}/etc/apt/sources.list",
            f"Dir::Etc::SourceParts={root}/etc/apt/sources.list.d",
            f"Dir::Etc::TrustedParts={root}/etc/apt/trusted.gpg.d",
            f"APT::Architecture={architecture}",
            f"APT::Architectures={architecture}",
        )
        return {f"wanted/{n}.deb": deb.read_bytes() for n, deb in enumerate(apt.download(packages))}


def _wheels(image: dict[str, Any], packages: Sequence[str]) -> dict[str, bytes]:
    libc, version = image["libc"]
    machine = image["machine"]
    platforms = [f"musllinux_1_{minor}_{machine}" for minor in (1, 2)]
    if libc == "glibc":
        platforms = [
            f"manylinux_2_{minor}_{machine}" for minor in range(17, int(version.split(".")[1]) + 1)
        ]
        platforms.append(f"manylinux2014_{machine}")
    with tempfile.TemporaryDirectory(prefix="orchestrate-wheels-") as scratch:
        run_tool(
            *(sys.executable, "-m", "pip", "download", "--quiet", "--only-binary=:all:"),
            *(f"--dest={scratch}", f"--python-version={image['python']}"),
            *(f"--platform={platform}" for platform in platforms),
            *("pip", *packages),
        )
        return {f"wanted/{wheel.name}": wheel.read_bytes() for wheel in Path(scratch).iterdir()}
