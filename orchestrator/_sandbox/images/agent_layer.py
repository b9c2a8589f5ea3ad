"""Adds an agent program's package to an image, and sees that the program can run there."""

import contextlib
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import structlog

from orchestrator._errors import EngineError, InputError
from orchestrator._files.cache import cache_folder

from ..agent_package import AGENT_FOLDER, AgentPackage, ProgramSandbox
from ..confinement import hardening
from ..docker import probe
from ..docker.engine import Engine, engine_errors
from ..image_names import PRIVATE_PYTHON
from . import wheel_archive
from .agent_wheels import CACHE, Platform, cached_wheels
from .building import BUILT_LABEL, build_layer, make_once
from .private_python import platform_of, python_image

_MACHINES = {"amd64": "x86_64", "arm64": "aarch64", "386": "i686", "arm": "armv7l"}
_LABEL = [f"LABEL {BUILT_LABEL}=true"]
_CHECK_SECONDS = 300
_INSTALL_SECONDS = 3600
# The root is read-only later. A file that cannot be compiled is one that nothing imports.
_COMPILE = f"""
import compileall, py_compile, re
compileall.compile_dir(
    "{AGENT_FOLDER}/lib", rx=re.compile("/tests?/"), quiet=2, workers=0,
    invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH,
)
"""

log = structlog.get_logger()


def with_package(engine: Engine, image: str, package: AgentPackage, named_base: str | None) -> str:
    if package.dependencies:
        source = _python_package(engine, package, python_image(engine, named_base))
    else:
        source = _program_package(engine, package, _machine(engine, image))
    return build_layer(engine, "agent", image, {}, arguments={"SOURCE": source})


def check_program(engine: Engine, image: str, sandbox: ProgramSandbox, known_as: str) -> None:
    """A program that cannot start would be scored as having crashed. A tag records a pass."""
    package = sandbox.agent_package
    if not package or not package.check:
        return
    with engine_errors("inspect an image"):
        found = engine.api.inspect_image(image)
    login = hardening.login(sandbox, found["Config"])
    env = {"HOME": "/tmp", **login.env}
    # The image may have no such user until the task makes one.
    user = login.user if sandbox.profile == "strict" else "0"
    argv = ["/bin/sh", "-c", package.check]

    def check(tag: str) -> None:
        with probe.created(engine, image, argv, user=user, env=env, roomy=True) as container:
            code, said = probe.finished(engine, container, _CHECK_SECONDS)
        if code != 0:
            ending = "did not end" if code is None else f"exited with {code}"
            raise InputError(
                f"{package.requirement} cannot run on {known_as}: its check, `{package.check}`, "
                f"{ending}. Add what it lacks to the image, leave out the tasks that use it, or "
                f"choose another agent.\n{said}".strip()
            )
        engine.api.tag(image, *tag.split(":"))

    inputs = json.dumps([found["Id"], argv, user, env], sort_keys=True)
    make_once(engine, "checked", inputs.encode(), check)


def _machine(engine: Engine, image: str) -> str:
    with engine_errors("inspect an image"):
        architecture: str = engine.api.inspect_image(image)["Architecture"]
    return _MACHINES.get(architecture, architecture)


def _program_package(engine: Engine, package: AgentPackage, machine: str) -> str:
    """An image of the wheel's files and nothing else."""

    def make(tag: str) -> None:
        with _archive(package, Platform(machine)) as archive:
            said = engine.api.import_image_from_data(archive, *tag.split(":"), changes=_LABEL)
        if '"error"' in said:
            raise EngineError(f"The engine could not take in {package.requirement}: {said[-500:]}")

    return make_once(engine, "package", _inputs(package, machine), make)


def _python_package(engine: Engine, package: AgentPackage, python: str) -> str:
    """The private Python with the package installed. A Dockerfile would copy each file thrice."""

    def make(tag: str) -> None:
        argv = [f"{PRIVATE_PYTHON}/bin/python3", "-c", _COMPILE]
        with (
            engine.waiting_up_to(_INSTALL_SECONDS),
            _archive(package, platform_of(engine, python)) as archive,
            probe.created(engine, python, argv, roomy=True) as container,
        ):
            engine.api.put_archive(container, "/", archive)
            code, said = probe.finished(engine, container, _INSTALL_SECONDS)
            if code != 0:
                raise EngineError(f"{package.requirement} could not be compiled:\n{said}")
            engine.api.commit(container, *tag.split(":"), changes=_LABEL)

    return make_once(engine, "package", _inputs(package, python), make)


def _inputs(package: AgentPackage, platform: str) -> bytes:
    layout = Path(wheel_archive.__file__).read_text(encoding="utf-8")
    return json.dumps([package.requirement, platform, layout, _COMPILE]).encode()


@contextlib.contextmanager
def _archive(package: AgentPackage, platform: Platform) -> Iterator[IO[bytes]]:
    with contextlib.ExitStack() as stack:
        with cached_wheels(package, platform) as wheels:
            log.info("Installing an agent's package, once", package=package.requirement)
            # Not in /tmp, which may be in memory.
            archive = stack.enter_context(tempfile.TemporaryFile(dir=cache_folder(CACHE)))
            wheel_archive.write_wheels(wheels, archive, python=bool(platform.python))
        yield archive
