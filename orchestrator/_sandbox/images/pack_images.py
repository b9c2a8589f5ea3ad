"""A pack's image: a base, the pack's packages, then its world."""

from collections.abc import Callable
from functools import partial

from orchestrator._errors import InputError
from orchestrator._files import cache
from orchestrator._packs import host_packages
from orchestrator._packs.format.sandbox import Sandbox
from orchestrator._packs.pack import Pack

from .. import payload
from ..agent_package import ProgramSandbox
from ..confinement.hardening import require_runtime
from ..docker.engine import Engine, engine_errors
from ..docker.probe import succeeds
from ..image_names import (
    BOOTSTRAPPED,
    PRIVATE_WORLD,
    PRIVATE_WORLD_PYTHON,
    PULLED,
    image_key,
    is_bare,
    service_key,
)
from .agent_layer import check_program, with_package
from .agent_wheels import CACHE as AGENTS_CACHE
from .all_images import make_all
from .building import BUILT_LABEL, build_layer
from .lending import HAS_PYTHON, lent, what_it_lacks
from .packages import with_debian_packages, with_python_packages, with_world_packages
from .private_python import python_image
from .sources import source_image


class _NoPython(Exception):
    """The image cannot hold a world."""


def pack_images(
    engine: Engine, pack: Pack, sandboxes: list[Sandbox], named_base: str | None = None
) -> dict[str, str]:
    """For each of these sandboxes and their services, a tag or else why there is none."""
    for sandbox in sandboxes:
        require_runtime(engine.info, sandbox)
    makers: dict[str, Callable[[], str]] = {}
    for sandbox in sandboxes:
        makers[image_key(sandbox)] = partial(pack_image, engine, pack, named_base, sandbox)
        for service in sandbox.services.values():
            make = partial(source_image, engine, pack.root, service, named_base)
            makers[service_key(service)] = make
    return make_all(engine, makers)


def pack_image(
    engine: Engine, pack: Pack, named_base: str | None = None, sandbox: Sandbox | None = None
) -> str:
    sandbox = sandbox or pack.file.sandbox
    base = source_image(engine, pack.root, sandbox, named_base)
    if isinstance(sandbox, ProgramSandbox):
        known_as = str(pack.root / sandbox.dockerfile) if sandbox.dockerfile else base
        return _program_image(engine, base, sandbox, pack, named_base, known_as)
    image = sandbox_image(engine, base, sandbox, pack)
    if is_bare(image) and (pack.world_path or not pack.file.shell):
        raise InputError(
            f"{sandbox.dockerfile or base} has no Python 3.9 or later, which the world of "
            f"{pack.root} needs. Add python3 to the image."
        )
    return image


def sandbox_image(engine: Engine, base: str, sandbox: Sandbox, pack: Pack | None) -> str:
    """`base`, the sandbox's packages and the world. The loose profile can do without the world."""
    base = _with_packages(engine, base, sandbox)
    foreign = sandbox.image or sandbox.dockerfile

    def require_python() -> None:
        """Asking takes a container, and a layer that was built before has proved the answer."""
        may_be_bare = sandbox.profile == "loose" and foreign
        if may_be_bare and not succeeds(engine, base, ["python3", "-c", HAS_PYTHON]):
            raise _NoPython

    try:
        ready = build_layer(engine, "ready", base, {}, check=require_python)
    except _NoPython:
        return build_layer(engine, "bare", base, {})
    return _with_world(engine, ready, pack)


def _program_image(
    engine: Engine,
    base: str,
    sandbox: ProgramSandbox,
    pack: Pack,
    named_base: str | None,
    known_as: str,
) -> str:
    """The agent comes after the packages, whose layers the pack's own image has already, and
    before the world, so that an edit to that copies none of it again."""
    package = sandbox.agent_package
    ours = base in (BOOTSTRAPPED, PULLED)
    base = _with_packages(engine, base, sandbox, lambda: python_image(engine, named_base))
    lacks = set() if ours else what_it_lacks(engine, base, package)
    if sandbox.profile == "strict" or "python" not in lacks:
        base = build_layer(engine, "ready", base, {})
    if lacks:
        base = lent(engine, base, python_image(engine, named_base), lacks)
    if package:
        base = with_package(engine, base, package, named_base)
        check_program(engine, base, sandbox, known_as)
    return _with_world(engine, base, pack, private="world" in lacks)


def _with_packages(
    engine: Engine, base: str, sandbox: Sandbox, lender: Callable[[], str] | None = None
) -> str:
    base = with_debian_packages(engine, base, sandbox.packages, lender)
    base = with_python_packages(engine, base, sandbox.python_packages)
    with engine_errors("inspect an image"):
        if volumes := engine.api.inspect_image(base)["Config"].get("Volumes"):
            raise InputError(
                f"The image {base} declares the volume {min(volumes)}, which no disk limit would "
                "cover. Remove its VOLUME line."
            )
    return base


def _with_world(engine: Engine, base: str, pack: Pack | None, private: bool = False) -> str:
    """`private`: it runs on the Python that was lent to the image."""
    if pack and pack.file.dependencies:
        python = PRIVATE_WORLD_PYTHON if private else "python3"
        base = with_world_packages(engine, base, pack.file.dependencies.requirements, python)
    files = {f"world/{name}": data for name, data in payload.world_files(pack).items()}
    return build_layer(engine, "world", base, files, kind=PRIVATE_WORLD if private else None)


def remove_built(engine: Engine) -> int:
    """Remove the images that we built on a base, and fetched packages. Each comes back if needed."""
    cache.clear(AGENTS_CACHE)
    cache.clear(host_packages.CACHE)
    removed = 0
    with engine_errors("remove images"):
        for image in engine.api.images(filters={"label": BUILT_LABEL}):
            for tag in image["RepoTags"] or []:
                if tag.startswith("orchestrate-"):
                    engine.api.remove_image(tag)
                    removed += 1
    return removed
