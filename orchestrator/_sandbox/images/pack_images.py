"""A pack's image: a base, the pack's packages, then its world."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path

import docker

from orchestrate_scorers.workspace import File
from orchestrator._errors import InputError
from orchestrator._files import read_text
from orchestrator._packs.folder import MAX_PACK_BYTES
from orchestrator._packs.format.sandbox import Sandbox
from orchestrator._packs.pack import Pack

from .. import payload
from ..agent_package import ProgramSandbox
from ..archives import pack_files
from ..docker.engine import Engine, engine_errors
from ..docker.hardening import require_runtime
from ..docker.probe import succeeds
from ..image_names import PRIVATE_WORLD, image_key, is_bare
from .agent_layer import check_program, with_package
from .agent_wheels import clear_cache
from .base_image import BOOTSTRAPPED, PULLED, base_image
from .building import BUILT_LABEL, build_layer, build_once
from .lending import HAS_PYTHON, lent, what_it_lacks
from .packages import with_debian_packages, with_python_packages
from .private_python import python_image


def pack_images(
    engine: Engine, pack: Pack, sandboxes: list[Sandbox], named_base: str | None = None
) -> dict[str, str]:
    """A tag for each of these sandboxes, by `image_key`."""
    for sandbox in sandboxes:
        require_runtime(engine.info, sandbox)
    distinct = {image_key(sandbox): sandbox for sandbox in sandboxes}
    return {key: pack_image(engine, pack, named_base, one) for key, one in distinct.items()}


def pack_image(
    engine: Engine, pack: Pack, named_base: str | None = None, sandbox: Sandbox | None = None
) -> str:
    sandbox = sandbox or pack.file.sandbox
    if sandbox.dockerfile:
        base = dockerfile_image(engine, pack.root / sandbox.dockerfile, named_base=named_base)
    else:
        base = base_image(engine, sandbox.image or named_base)
    if isinstance(sandbox, ProgramSandbox):
        known_as = str(pack.root / sandbox.dockerfile) if sandbox.dockerfile else base
        world = payload.world_files(pack)
        return _program_image(engine, base, sandbox, world, named_base, known_as)
    image = sandbox_image(engine, base, sandbox, payload.world_files(pack))
    if is_bare(image) and (pack.world_path or not pack.file.shell):
        raise InputError(
            f"{sandbox.dockerfile or base} has no Python 3.9 or later, which the world of "
            f"{pack.root} needs. Add python3 to the image."
        )
    return image


def sandbox_image(engine: Engine, base: str, sandbox: Sandbox, world: Mapping[str, bytes]) -> str:
    """`base`, the sandbox's packages and the world. The loose profile can do without the world."""
    base = _with_packages(engine, base, sandbox)
    foreign = sandbox.image or sandbox.dockerfile
    if (
        sandbox.profile == "loose"
        and foreign
        and not succeeds(engine, base, ["python3", "-c", HAS_PYTHON])
    ):
        return build_layer(engine, "bare", base, {})
    return _with_world(engine, build_layer(engine, "ready", base, {}), world)


def _program_image(
    engine: Engine,
    base: str,
    sandbox: ProgramSandbox,
    world: Mapping[str, bytes],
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
    return _with_world(engine, base, world, PRIVATE_WORLD if "world" in lacks else None)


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


def _with_world(
    engine: Engine, base: str, world: Mapping[str, bytes], kind: str | None = None
) -> str:
    files = {f"world/{name}": data for name, data in world.items()}
    return build_layer(engine, "world", base, files, kind=kind)


def dockerfile_image(
    engine: Engine,
    dockerfile: Path,
    context: Path | None = None,
    arguments: Mapping[str, str] | None = None,
    named_base: str | None = None,
) -> str:
    """A user's Dockerfile, which may use the network. `ARG ORCHESTRATE_BASE` is given our base."""
    context = context or dockerfile.parent
    text = read_text(dockerfile)
    arguments = dict(arguments or {})
    ignore_file = context / ".dockerignore"
    ignored = read_text(ignore_file).splitlines() if ignore_file.exists() else []
    patterns = [line.strip() for line in ignored if line.strip() and not line.startswith("#")]
    files = {".orchestrate.Dockerfile": File(text.encode())}
    names = docker.utils.exclude_paths(str(context), patterns)
    if sum((context / name).lstat().st_size for name in names) > MAX_PACK_BYTES:
        raise InputError(
            f"{context}: the build context of {dockerfile.name} holds over 1 GiB. "
            "List what it does not need in .dockerignore."
        )
    for name in names:
        path = context / name
        if path.is_symlink():
            files[name] = File(bytes(path.readlink()), link=True)
        elif path.is_file():
            files[name] = File(path.read_bytes(), executable=bool(path.stat().st_mode & 0o100))
    base_id = ""
    if "ORCHESTRATE_BASE" in text:
        arguments["ORCHESTRATE_BASE"] = base_image(engine, named_base)
        with engine_errors("inspect an image"):
            base_id = engine.api.inspect_image(arguments["ORCHESTRATE_BASE"])["Id"]
    inputs = json.dumps([arguments, base_id], sort_keys=True).encode() + pack_files(files)
    return build_once(
        engine, "custom", inputs, lambda: files, arguments, True, ".orchestrate.Dockerfile"
    )


def remove_built(engine: Engine) -> int:
    """Remove the images that we built on a base, and agents' wheels. They come back when needed."""
    clear_cache()
    removed = 0
    with engine_errors("remove images"):
        for image in engine.api.images(filters={"label": BUILT_LABEL}):
            for tag in image["RepoTags"] or []:
                if tag.startswith("orchestrate-"):
                    engine.api.remove_image(tag)
                    removed += 1
    return removed
