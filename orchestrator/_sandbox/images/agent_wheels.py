"""Fetches an agent's wheels with the host's pip, once, into the user's cache."""

import contextlib
import re
import shutil
import subprocess
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from email.parser import BytesHeaderParser
from pathlib import Path

import structlog
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from orchestrator._errors import EngineError, InputError, OrchestrateError
from orchestrator._files import cache

from ..agent_package import AgentPackage
from .host_pip import download_command, linux_markers

CACHE = "agents"
_FETCH_SECONDS = 3600
_UNREACHABLE = re.compile("connection broken|ConnectionError|timed out|Max retries|incomplete-down")

log = structlog.get_logger()


@dataclass(frozen=True)
class Platform:
    """What the wheels are to run on."""

    machine: str
    """As `uname -m` has it."""
    python: str | None = None
    """None for a wheel that needs no Python."""
    glibc_minor: int = 36

    def markers(self) -> dict[str, str]:
        return linux_markers(self.machine, f"{self.python or '3.12'}.0")

    def pip_options(self) -> list[str]:
        # The oldest first, since pip prefers them in this order and they run on the most images.
        systems = ["manylinux2014"]
        systems += [f"manylinux_2_{minor}" for minor in range(5, self.glibc_minor + 1)]
        if self.python:
            options = [f"--python-version={self.python}"]
        else:
            options = ["--no-deps", "--python-version=3.12", "--ignore-requires-python"]
            systems += ["musllinux_1_1", "musllinux_1_2"]
        return options + [f"--platform={system}_{self.machine}" for system in [*systems, "linux"]]


@contextlib.contextmanager
def cached_wheels(package: AgentPackage, platform: Platform) -> Iterator[list[Path]]:
    kind = f"py{platform.python}-glibc{platform.glibc_minor}" if platform.python else "alone"
    name = f"{canonicalize_name(package.name)}-{package.version}-{platform.machine}-{kind}"
    folder = cache.cache_folder(CACHE) / name
    with cache.held(folder):
        try:
            if not folder.exists():
                wanted = package.requirement
                log.info("Fetching an agent's package, once", package=wanted, into=str(folder))
                cache.make_whole(folder, lambda into: _fetch(package, platform, into))
            yield sorted(folder.glob("*.whl"))
        except (zipfile.BadZipFile, zlib.error) as error:
            shutil.rmtree(folder, ignore_errors=True)
            raise EngineError(
                f"A wheel of {package.requirement} was damaged ({error}), and is now out of "
                f"{folder.parent}. Run again to fetch it anew."
            ) from None
        except OSError as error:
            raise EngineError(
                f"{package.requirement} could not be kept in {folder.parent} ({error.strerror}). "
                "Make room there, or set XDG_CACHE_HOME to another folder."
            ) from None


def _fetch(package: AgentPackage, platform: Platform, into: Path) -> None:
    asked: list[str] = []
    missing = [package.requirement]
    while missing:
        asked += missing
        _download(package, platform, asked, into)
        missing = sorted(_unmet(into, platform) - set(asked)) if platform.python else []


def _download(package: AgentPackage, platform: Platform, wanted: Sequence[str], to: Path) -> None:
    for earlier in to.iterdir():
        earlier.unlink()  # With more asked for, pip may choose other versions.
    command = [*download_command(platform.markers()), f"--dest={to}"]
    try:
        done = subprocess.run(
            [*command, *platform.pip_options(), *wanted],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_FETCH_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise EngineError(f"pip could not fetch {package.requirement}: {error}") from None
    if done.returncode:
        raise _failure(package, platform, done.stderr)


def _failure(package: AgentPackage, platform: Platform, said: str) -> OrchestrateError:
    ending = "\n".join(line[:400] for line in said.strip().splitlines()[-4:])
    found = re.search(r"satisfies the requirement (\S+) \(from versions: (.*)\)", said)
    if _UNREACHABLE.search(said) and (not found or found[2] == "none"):
        return EngineError(
            f"{package.requirement} could not be fetched, because pip cannot reach its index. Check "
            "the network and pip's settings, or put the wheels in a folder and set PIP_NO_INDEX=1 "
            f"and PIP_FIND_LINKS to it. pip said:\n{ending}"
        )
    system = f"Linux on {platform.machine}"
    if platform.python:
        system += f" with Python {platform.python}"
    if not found or found[1] != package.requirement:
        return InputError(
            f"{package.requirement} could not be fetched for {system}, where it and all that it "
            f"needs must have wheels. Choose another version. pip said:\n{ending}"
        )
    if found[2] == "none":
        return InputError(
            f"pip's index has no wheel of {package.name} for {system}. Check the name and pip's "
            "index settings, or use an image of an architecture that its makers build for."
        )
    latest = ", ".join(found[2].split(", ")[-8:])
    return InputError(
        f"{package.name} has no version {package.version} for {system}. Choose one that it has, "
        f"such as: {latest}."
    )


def _unmet(folder: Path, platform: Platform) -> set[str]:
    """Nothing else would show a missing one, should a pip read conditions in a new way."""
    there = platform.markers()
    needs = {canonicalize_name(w.name.partition("-")[0]): _needs(w) for w in folder.glob("*.whl")}
    unmet = set()
    waiting = [(name, "") for name in needs]
    seen = set(waiting)
    while waiting:
        name, extra = waiting.pop()
        for need in needs[name]:
            if need.marker and not need.marker.evaluate({**there, "extra": extra}):
                continue
            if (needed := canonicalize_name(need.name)) not in needs:
                unmet.add(str(need).partition(";")[0])
                continue
            extras = {(needed, one) for one in need.extras} - seen
            seen |= extras
            waiting += extras
    return unmet


def _needs(wheel: Path) -> list[Requirement]:
    with zipfile.ZipFile(wheel) as archive:
        name = next(n for n in archive.namelist() if re.fullmatch(r"[^/]+-info/METADATA", n))
        metadata = BytesHeaderParser().parsebytes(archive.read(name))
    needs = []
    for line in metadata.get_all("Requires-Dist", []):
        with contextlib.suppress(ValueError):  # Older pips accept what `packaging` does not.
            needs.append(Requirement(str(line)))
    return needs
