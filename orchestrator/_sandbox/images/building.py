"""Builds an image once, under a tag that is a digest of its inputs."""

import contextlib
import hashlib
import io
import json
from collections.abc import Callable, Iterator, Mapping

import structlog

from orchestrate_scorers.workspace import File, Files
from orchestrator._errors import EngineError, OrchestrateError
from orchestrator._files.locks import machine_lock
from orchestrator._packs.folder import bundled

from ..archives import pack_files
from ..docker.engine import Engine, engine_errors
from ..image_names import USER_LABEL
from .builders import BuildFailed, BuildOptions, build_by_api
from .pulling import image_id

BUILT_LABEL = "orchestrate.built"

_failures: dict[Engine, dict[str, OrchestrateError]] = {}

log = structlog.get_logger()


def build_layer(
    engine: Engine,
    recipe: str,
    base: str,
    files: Mapping[str, bytes],
    fetch: Callable[[], Mapping[str, bytes]] = dict,
    network: bool = False,
    *,
    arguments: Mapping[str, str] | None = None,
    kind: str | None = None,
    check: Callable[[], None] | None = None,
) -> str:
    """images/RECIPE.Dockerfile on `base`. What `fetch` downloads is left out of the digest.

    `check` may raise to prevent the build. It is not called if the image exists.
    """
    dockerfile = (bundled("images") / f"{recipe}.Dockerfile").read_bytes()

    def context(more: Mapping[str, bytes]) -> Files:
        return {
            name: File(data) for name, data in {**files, **more, "Dockerfile": dockerfile}.items()
        }

    with engine_errors("inspect an image"):
        found = engine.api.inspect_image(base)
    inherited = found["Config"].get("Labels") or {}
    inputs = found["Id"].encode() + pack_files(context({}))
    if arguments:
        inputs += json.dumps(arguments, sort_keys=True).encode()
    labels = {}
    if BUILT_LABEL not in inherited and BUILT_LABEL.encode() not in dockerfile:
        labels[BUILT_LABEL] = "true"
    if b"\nUSER 0" in dockerfile and (user := found["Config"].get("User") or "0") != "0":
        labels[USER_LABEL] = user
        inputs += user.encode()

    def make(tag: str) -> None:
        if check:
            check()
        log.info("Building an image", tag=tag)
        options = BuildOptions(tag, {"BASE": base, **(arguments or {})}, labels, network=network)
        try:
            build_by_api(engine, io.BytesIO(pack_files(context(fetch()))), options)
        except BuildFailed as failure:
            raise EngineError(f"An image could not be built on {base}: {failure}") from None

    return make_once(engine, kind or recipe, inputs, make)


def make_once(engine: Engine, kind: str, inputs: bytes, make: Callable[[str], None]) -> str:
    """`make` is given the tag, and called only if no image has it."""
    tag = f"orchestrate-{kind}:{hashlib.sha256(inputs).hexdigest()[:20]}"
    if image_id(engine, tag):
        return tag
    failures = _failures.get(engine, {})
    with engine_errors("build an image"), machine_lock(tag):
        if tag in failures:
            raise failures[tag]
        try:
            if not image_id(engine, tag):
                make(tag)
        except OrchestrateError as error:
            failures[tag] = error
            raise
    return tag


@contextlib.contextmanager
def failures_remembered(engine: Engine) -> Iterator[None]:
    """Meanwhile, what many images need, such as an agent's package, fails only once."""
    _failures[engine] = {}
    try:
        yield
    finally:
        _failures.pop(engine, None)
