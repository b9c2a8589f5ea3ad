"""Adds a pack's packages to an image. The host fetches them, so the build needs no network."""

import base64
import json
import re
import shutil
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
from .host_pip import download_command, linux_markers
from .lending import lent

_PRINT_FACTS = """
import base64, glob, json, os, platform, sys, sysconfig
paths = ["/var/lib/dpkg/status", *glob.glob("/etc/apt/**", recursive=True)]
paths += glob.glob("/usr/share/keyrings/*")
print(json.dumps({
    "python": "%d.%d.%d" % sys.version_info[:3],
    "implementation": platform.python_implementation(),
    "abi": sysconfig.get_config_var("SOABI"),
    "machine": platform.machine(),
    "is_32_bit": sys.maxsize < 2**32,
    "libc": platform.libc_ver(),
    "files": {p: base64.b64encode(open(p, "rb").read()).decode() for p in paths if os.path.isfile(p)},
}))
"""
_DPKG_STATUS = "/var/lib/dpkg/status"
_DPKG_ARCHITECTURE = re.compile(rb"^Package: dpkg\n(?:.+\n)*?Architecture: ([\w-]+)$", re.M)
# The machine is the kernel's, which also runs these.
_32_BIT = {"x86_64": "i686", "aarch64": "armv7l", "armv8l": "armv7l"}
_OLD_MANYLINUX = {5: "manylinux1", 12: "manylinux2010", 17: "manylinux2014"}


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


def with_world_packages(engine: Engine, base: str, packages: Sequence[str], python: str) -> str:
    """`python` is the command that the world will run on."""
    wanted = {"wanted/list": "\n".join(packages).encode()}

    def fetch() -> dict[str, bytes]:
        return _wheels(_image_facts(engine, base, python=python), packages)

    return build_layer(engine, "world-packages", base, wanted, fetch)


def _image_facts(
    engine: Engine, image: str, lender: Callable[[], str] | None = None, python: str = "python3"
) -> dict[str, Any]:
    said = output_of(engine, image, [python, "-c", _PRINT_FACTS])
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
    status = base64.b64decode(image["files"].get(_DPKG_STATUS, ""))
    if not (dpkg := _DPKG_ARCHITECTURE.search(status)):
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
        architecture = dpkg[1].decode()
        apt = PrivateApt(
            Path(scratch),
            f"Dir::State::status={root}{_DPKG_STATUS}",
            f"Dir::Etc::SourceList={root}/etc/apt/sources.list",
            f"Dir::Etc::SourceParts={root}/etc/apt/sources.list.d",
            f"Dir::Etc::TrustedParts={root}/etc/apt/trusted.gpg.d",
            f"Dir::Etc::Trusted={root}/etc/apt/trusted.gpg",
            f"Dir::Etc::Preferences={root}/etc/apt/preferences",
            f"Dir::Etc::PreferencesParts={root}/etc/apt/preferences.d",
            "APT::Default-Release=",
            f"APT::Architecture={architecture}",
            f"APT::Architectures={architecture}",
        )
        return {f"wanted/{n}.deb": deb.read_bytes() for n, deb in enumerate(apt.download(packages))}


def _wheels(image: dict[str, Any], packages: Sequence[str]) -> dict[str, bytes]:
    markers = linux_markers(image["machine"], image["python"], image["implementation"])
    with tempfile.TemporaryDirectory(prefix="orchestrate-wheels-") as scratch:
        command = [*download_command(markers), "--quiet", f"--dest={scratch}", *_tags(image)]
        run_tool(*command, "pip", *packages, name=f"pip, for Python {image['python']},")
        return {f"wanted/{wheel.name}": wheel.read_bytes() for wheel in Path(scratch).iterdir()}


def _tags(image: dict[str, Any]) -> list[str]:
    """pip's options for the wheels that the image can run, the best first."""
    machine = image["machine"]
    if image["is_32_bit"]:
        machine = _32_BIT.get(machine, machine)
    libc, version = image["libc"]
    systems = ["musllinux_1_2", "musllinux_1_1"]
    if libc == "glibc":
        minors = range(int(version.split(".")[1]), 4, -1)
        systems = [f"manylinux_2_{minor}" for minor in minors]
        systems += [_OLD_MANYLINUX[minor] for minor in minors if minor in _OLD_MANYLINUX]
    options = [f"--platform={system}_{machine}" for system in [*systems, "linux"]]
    # Such as cpython-313t-x86_64-linux-gnu, or pypy310-pp73-x86_64-linux-gnu.
    kind, build, *_ = f"{image['abi']}-".split("-")
    if kind == "cpython":
        options += ["--implementation=cp", f"--abi=cp{build}"]
    elif kind.startswith("pypy"):
        options += ["--implementation=pp", f"--abi={kind}_{build}"]
    return [*options, f"--python-version={image['python']}"]
