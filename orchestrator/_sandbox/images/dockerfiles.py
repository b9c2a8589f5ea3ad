"""Builds a user's Dockerfile as `docker build` would, with a builder that can, or refuses it."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NoReturn

import structlog

from orchestrator._errors import EngineError
from orchestrator._files import read_text

from ..docker.engine import Engine, engine_errors
from .base_image import base_image
from .build_context import BuildContext
from .builders import BuildFailed, BuildOptions, build_by_api, build_by_command, has_buildx
from .building import BUILT_LABEL, make_once
from .dockerfile_text import HERE_DOCUMENT, DockerfileText
from .pulling import image_id, pull_if_missing

BASE_ARGUMENT = "ORCHESTRATE_BASE"

_STAND_IN = ".orchestrate.Dockerfile"
"""The name under which a Dockerfile is sent that is no part of its context."""
_INSTALL_BUILDX = "Install the `docker` command with its buildx plugin."

log = structlog.get_logger()


def dockerfile_image(
    engine: Engine,
    dockerfile: Path,
    context: Path | None = None,
    arguments: Mapping[str, str] | None = None,
    named_base: str | None = None,
    target: str | None = None,
) -> str:
    """Its build may use the network. `ARG ORCHESTRATE_BASE` is given our base."""
    text = DockerfileText(read_text(dockerfile))
    files = BuildContext(context or dockerfile.parent, dockerfile)
    arguments = dict(arguments or {})
    if BASE_ARGUMENT in text.text:
        arguments[BASE_ARGUMENT] = base_image(engine, named_base)
    bases = text.images({**_platform_arguments(engine), **arguments}, target)
    for image, platform in bases.items():
        try:
            pull_if_missing(engine, image, platform)
        except EngineError as error:
            raise EngineError(f"{dockerfile} could not be built. {error}") from None
    base_ids = [image_id(engine, image) for image in bases]
    inputs = json.dumps([text.text, arguments, target, base_ids], sort_keys=True).encode()

    def make(tag: str) -> None:
        log.info("Building an image", dockerfile=str(dockerfile))
        options = BuildOptions(tag, arguments, {BUILT_LABEL: "true"}, target)
        try:
            _Build(engine, dockerfile, text, files, options).run()
        except BuildFailed as failure:
            hint = f"\n{_INSTALL_BUILDX}" if "no active session" in str(failure) else ""
            raise EngineError(f"{dockerfile} could not be built: {failure}{hint}") from None
        if not image_id(engine, tag):
            raise EngineError(f"The build of {dockerfile} ended, but left no image on this engine.")

    return make_once(engine, "custom", inputs + files.digest(), make)


def _platform_arguments(engine: Engine) -> dict[str, str]:
    """Those that BuildKit sets by itself, and by which a FROM may choose its stage or image."""
    with engine_errors("describe itself"):
        architecture = engine.api.version()["Arch"]
    values = {"OS": "linux", "ARCH": architecture, "PLATFORM": f"linux/{architecture}"}
    return {side + name: one for side in ("TARGET", "BUILD") for name, one in values.items()}


@dataclass
class _Build:
    """One Dockerfile on one engine."""

    engine: Engine
    path: Path
    dockerfile: DockerfileText
    context: BuildContext
    options: BuildOptions

    def run(self) -> None:
        needs = self.dockerfile.needs_of_buildkit()
        version = self.engine.api.version()
        release = tuple(map(int, re.findall(r"\d+", version["Version"])[:2]))
        if any("Podman" in part.get("Name", "") for part in version.get("Components") or []):
            self._on_podman(needs, release)
        elif os.environ.get("DOCKER_BUILDKIT", "").lower() in ("0", "false", "f"):
            self._with_classic(needs, "DOCKER_BUILDKIT turns it off. Unset that.")
        else:
            # Before 23, `docker build` meant the classic builder.
            is_usual = release >= (23,)
            skips = self.dockerfile.has_unused_stage(self.options.arguments, self.options.target)
            if needs or is_usual or skips:
                self._with_buildkit(needs, knows_here_documents=is_usual)
            else:
                self._by_api(self.dockerfile.text, buildkit=False)

    def _on_podman(self, needs: dict[str, int], release: tuple[int, ...]) -> None:
        """Its own builder knows what BuildKit's usual syntax has."""
        if self.dockerfile.has_own_syntax:
            self._refuse(needs, "Podman would ignore that line. Build it on Docker.")
        if HERE_DOCUMENT in needs and release < (4, 8):
            self._refuse({HERE_DOCUMENT: needs[HERE_DOCUMENT]}, "Podman has those from 4.8 on.")
        self._by_api(self.dockerfile.text, buildkit=False)

    def _with_buildkit(self, needs: dict[str, int], *, knows_here_documents: bool) -> None:
        text, has_front_end = self.dockerfile.text, self._has_front_end()
        if self.dockerfile.syntax and not has_front_end:
            text = self.dockerfile.without_syntax()
        if HERE_DOCUMENT in needs and not (has_front_end or knows_here_documents):
            self._refuse(
                {HERE_DOCUMENT: needs[HERE_DOCUMENT]},
                "this engine's is too old for one. Use Docker 23 or later, or begin the file with "
                "`# syntax=docker/dockerfile:1` on an engine that can pull that image.",
            )
        if has_buildx():
            build_by_command(self.context.folder, text, self.context.rules.text, self.options)
        elif self.context.name_of(self.path) or not self.dockerfile.may_copy(_STAND_IN):
            self._by_api(text, buildkit=True)
        else:
            self._with_classic(
                needs,
                "through the engine's API it would copy the Dockerfile, which is no part of the "
                f"context, into the image. {_INSTALL_BUILDX}",
            )

    def _with_classic(self, needs: dict[str, int], why_not_buildkit: str) -> None:
        """The platform's arguments are all that it can be given of what BuildKit has."""
        declared, platform = self.dockerfile.declared_arguments(), _platform_arguments(self.engine)
        given = {name: one for name, one in platform.items() if name in declared}
        if unmet := {need: line for need, line in needs.items() if need not in given}:
            self._refuse(unmet, why_not_buildkit)
        without_default = {name: one for name, one in given.items() if not declared[name]}
        self.options = replace(self.options, arguments=without_default | {**self.options.arguments})
        self._by_api(self.dockerfile.text, buildkit=False)

    def _has_front_end(self) -> bool:
        """The image that `# syntax=` names. For Docker's own, the engine's can stand in."""
        if not (image := self.dockerfile.syntax):
            return False
        try:
            pull_if_missing(self.engine, image)
        except EngineError as error:
            if self.dockerfile.has_own_syntax:
                raise BuildFailed(str(error)) from None
            log.info(f"{image} cannot be pulled, so the engine's own syntax is used")
            return False
        return True

    def _by_api(self, text: str, *, buildkit: bool) -> None:
        name = self.context.name_of(self.path) or _STAND_IN
        written = {name: text}
        is_copied, rules = ".dockerignore" in self.context.entries, self.context.rules.text
        if name == _STAND_IN and not buildkit:
            # Having read them, these builders remove the files that .dockerignore lists.
            written[".dockerignore"] = f"{rules if is_copied else '.dockerignore'}\n{_STAND_IN}\n"
        elif is_copied and not buildkit and self.context.has_own_rules:
            written[".dockerignore"] = rules  # Podman would apply the context's rules as well.
        with self.context.archive(written) as archive:
            build_by_api(self.engine, archive, self.options, name, buildkit=buildkit)

    def _refuse(self, needs: dict[str, int], why: str) -> NoReturn:
        need, line = next(iter(needs.items()))
        raise EngineError(f"{self.path}, line {line}: {need} needs BuildKit, but {why}")
