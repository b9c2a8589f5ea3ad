"""Fetches an agent's wheels with the host's pip, once, into the user's cache."""

import contextlib
import os
import re
import shutil
import subprocess
import tempfile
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
from orchestrator._files.locks import file_lock

from ..agent_package import AgentPackage
from .host_pip import download_command, linux_markers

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


def cache_folder() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(home, "orchestrate", "agents")


@contextlib.contextmanager
def cached_wheels(package: AgentPackage, platform: Platform) -> Iterator[list[Path]]:
    """A folder of the cache is whole or absent, since it gets its name last."""
    kind = f"py{platform.python}-glibc{platform.glibc_minor}" if platform.python else "alone"
    name = f"{canonicalize_name(package.name)}-{package.version}-{platform.machine}-{kind}"
    folder, lock = cache_folder() / name, cache_folder() / f"{name}.lock"
    try:
        lock.parent.mkdir(parents=True, exist_ok=True)
        lock.touch()
    except OSError as error:
        raise InputError(
            f"{lock.parent}: cannot be written ({error.strerror}). Set XDG_CACHE_HOME to a folder "
            "that can."
        ) from None
    with file_lock(lock):
        try:
            if not folder.exists():
                _fetch(package, platform, folder)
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


def clear_cache() -> None:
    for lock in cache_folder().glob("*.lock"):
        with file_lock(lock):
            shutil.rmtree(lock.with_suffix(""), ignore_errors=True)
            _remove_partial(lock.with_suffix(""))


def _remove_partial(folder: Path) -> None:
    for partial in folder.parent.glob(f"{folder.name}.partial-*"):
        shutil.rmtree(partial, ignore_errors=True)


def _fetch(package: AgentPackage, platform: Platform, folder: Path) -> None:
    log.info("Fetching an agent's package, once", package=package.requirement, into=str(folder))
    _remove_partial(folder)
    # A new name each time, since the pip of a run that was killed may still be writing.
    partial = Path(tempfile.mkdtemp(prefix=f"{folder.name}.partial-", dir=folder.parent))
    try:
        asked: list[str] = []
        missing = [package.requirement]
        while missing:
            asked += missing
            _download(package, platform, asked, partial)
            missing = sorted(_unmet(partial, platform) - set(asked)) if platform.python else []
        partial.rename(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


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
