"""A machine that has been readied for one run on runc or crun."""

import os
from typing import TYPE_CHECKING

import structlog

from orchestrator._errors import EngineError
from orchestrator._packs.format.sandbox import Sandbox
from orchestrator._packs.pack import Pack
from orchestrator._settings import SandboxSettings

from ..backend import Images
from ..gateway import AllowedHosts
from ..image_names import BASE_VARIABLE, image_key, image_only, why_broken
from ..images.recipes import Recipes
from ..oci import cleanup, image_store, machine
from ..oci.home import HOME_VARIABLE, home, private_folder
from ..oci.image_store import Loaded

if TYPE_CHECKING:
    from .docker_host import DockerHost

log = structlog.get_logger()


class OciHost:
    """This machine. It turns to Docker only for an image that has not been loaded from a file."""

    def __init__(self, run_id: str, settings: SandboxSettings, shared: bool) -> None:
        self._run_id, self._settings, self._shared = run_id, settings, shared
        machine.require_machine()
        self._program = machine.program_for(settings.oci_runtime)
        self._builder: DockerHost | None = None
        self._versions: dict[str, str] = {}

    def remove_orphans(self) -> None:
        try:
            private_folder("layers")
            private_folder("containers")
            if removed := cleanup.remove_orphans():
                log.info("Removed what a dead run had left", count=removed)
        except OSError as error:
            raise EngineError(
                f"{home()} cannot be used ({error}). Name another folder in {HOME_VARIABLE}."
            ) from None

    def base_image(self, pack: Pack, sandboxes: list[Sandbox], named: str | None) -> str | None:
        self.require_enforceable(sandboxes)
        loaded, others = _loaded(pack, sandboxes, named or os.environ.get(BASE_VARIABLE))
        named = named or next((one.base for one in loaded.values() if one.base), None)
        return self._docker(pack).base_image(pack, others, named) if others else named

    def images(self, pack: Pack, sandboxes: list[Sandbox], base: str | None) -> Images:
        self.require_enforceable(sandboxes)
        loaded, others = _loaded(pack, sandboxes, base)
        for one in loaded.values():
            self._versions |= one.versions
        images = {key: one.tag for key, one in loaded.items()}
        return images | self._built_and_unpacked(pack, others, base) if others else images

    def versions(self) -> dict[str, str]:
        built = self._builder.versions() if self._builder else {}
        return {**self._versions, **built, "engine": machine.version_of(self._program)}

    def sweep(self) -> None:
        try:
            if self._shared:
                cleanup.remove_orphans()  # Our own went as their runtime was closed.
            else:
                cleanup.sweep(self._run_id)
        except OSError as error:
            log.warning("Containers may be left; run `orchestrate clean`", why=str(error))

    def close(self) -> None:
        if self._builder:
            self._builder.engine.close()

    def require_enforceable(self, sandboxes: list[Sandbox]) -> None:
        allowed = AllowedHosts.of(self._settings)
        for sandbox in sandboxes:
            machine.require_enforceable(sandbox, allowed)
        for name in {self._settings.oci_runtime or sandbox.oci_runtime for sandbox in sandboxes}:
            self._program = machine.program_for(name)

    def _built_and_unpacked(self, pack: Pack, sandboxes: list[Sandbox], base: str | None) -> Images:
        from ..images.exporting import unpack_images

        docker = self._docker(pack)
        images = docker.images(pack, list(map(image_only, sandboxes)), base)
        unpack_images(docker.engine, {tag for tag in images.values() if not why_broken(tag)})
        return images

    def _docker(self, pack: Pack) -> "DockerHost":
        """Its client is imported only now, as that takes as long as many episodes."""
        from ..docker.engine import Engine
        from .docker_host import DockerHost

        if self._builder is None:
            try:
                self._builder = DockerHost(Engine(), self._run_id, SandboxSettings(), shared=True)
            except EngineError as error:
                raise EngineError(
                    f"No image has been loaded for {pack.name} as it is now, and there is no "
                    "Docker to build one. Run `orchestrate save-images` where there is, with the "
                    "same pack, agent, base and version of Orchestrate, and `orchestrate "
                    f"load-images` here.\nIf this machine should have Docker: {error}"
                ) from None
        return self._builder


def _loaded(
    pack: Pack, sandboxes: list[Sandbox], base: str | None
) -> tuple[dict[str, Loaded], list[Sandbox]]:
    """The images that came in a file, by key, and a sandbox for each of the others."""
    distinct = {image_key(sandbox): sandbox for sandbox in sandboxes}
    recipes, loaded = Recipes(pack), {}
    for key, sandbox in distinct.items() if image_store.has_loaded() else []:
        found = image_store.find_loaded(recipes.digest(sandbox))
        if found and (not base or found.base in (base, None)):
            loaded[key] = found
    return loaded, [sandbox for key, sandbox in distinct.items() if key not in loaded]
