"""Installs a pack's packages for the host's Python, once, in the user's cache."""

import sys
import sysconfig
from pathlib import Path

import structlog

from orchestrator._files import cache
from orchestrator._world import hashing

from .format.dependencies import Dependencies
from .pip_runner import run_pip

CACHE = "packages"

log = structlog.get_logger()


def host_packages(dependencies: Dependencies) -> Path:
    """A folder for the import path. Our own environment is left as it is."""
    python = f"{sys.implementation.cache_tag}-{sysconfig.get_platform()}"
    folder = cache.cache_folder(CACHE) / hashing.digest(python, dependencies.requirements)[:20]
    if not folder.exists():
        with cache.held(folder):
            if not folder.exists():
                log.info("Installing a pack's packages, once", into=str(folder))
                cache.make_whole(folder, lambda into: _install(dependencies, into))
    return folder


def _install(dependencies: Dependencies, into: Path) -> None:
    # Wheels only, as in the image. A source package would run its own code to be built.
    command = [sys.executable, "-P", "-m", "pip", "install", "--only-binary=:all:", "--no-user"]
    command += ["--quiet", "--no-input", "--disable-pip-version-check", "--no-warn-conflicts"]
    command += [f"--target={into}", *dependencies.requirements]
    run_pip(
        command,
        on_failure="pip could not install the pack's `dependencies`. Check their names and "
        "versions, that each has a wheel, and that pip reaches its index.",
    )
