"""Fetches Debian packages on the host, without root and without changing the host."""

import subprocess
from collections.abc import Sequence
from pathlib import Path

from orchestrator._errors import EngineError


def run_tool(
    *command: str | Path, cwd: Path | None = None, check: bool = True, name: str = ""
) -> str:
    name = name or Path(command[0]).name
    try:
        done = subprocess.run(
            command, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=1800
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise EngineError(f"{name} could not be run: {error}") from None
    if check and done.returncode:
        raise EngineError(f"{name} failed:\n{done.stderr[-1500:]}")
    return done.stdout


class PrivateApt:
    """The host's apt, with package lists and downloads of its own in a scratch folder."""

    def __init__(self, scratch: Path, *options: str) -> None:
        self._folder = scratch / "apt"
        for part in ("lists/partial", "cache/archives/partial"):
            (self._folder / part).mkdir(parents=True)
        self._options = [
            f"-o={option}"
            for option in (
                f"Dir::State::Lists={self._folder}/lists",
                f"Dir::Cache={self._folder}/cache",
                "Debug::NoLocking=true",
                "Acquire::Languages=none",
                *options,
            )
        ]
        # A source that does not answer matters only if it has a package that we need.
        self._get("update", check=False)

    def mirror_of(self, release: str) -> list[str]:
        """The first mirror that serves this release, if there is one."""
        listed = self._get("indextargets", "--format=$(REPO_URI)", f"Release: {release}")
        return listed.split()[:1]

    def download(self, packages: Sequence[str]) -> list[Path]:
        """These, and whatever they need that is not installed."""
        self._get("install", "--download-only", "--no-install-recommends", "--yes", *packages)
        return sorted(self._folder.glob("cache/archives/*.deb"))

    def unpack(self, package: str) -> Path:
        self._get("download", package)
        target = self._folder / package
        run_tool("dpkg-deb", "--extract", next(self._folder.glob(f"{package}_*.deb")), target)
        return target

    def _get(self, *arguments: str, check: bool = True) -> str:
        return run_tool("apt-get", *self._options, *arguments, cwd=self._folder, check=check)
