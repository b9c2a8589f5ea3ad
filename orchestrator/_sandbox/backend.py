"""What the rest of Orchestrate needs from a way to run containers. `backends` lists them."""

from contextlib import AbstractAsyncContextManager, AbstractContextManager
from typing import Protocol

from orchestrator._packs.format.sandbox import Sandbox
from orchestrator._packs.pack import Pack
from orchestrator._settings import SandboxSettings

from .container import Container, ShellContainer

Images = dict[str, str]
"""What a back end has built for each sandbox, by `image_key`: a tag, or else why it is broken."""


class Runtime(Protocol):
    """Launches the containers of one pack, in the process that plays their episodes."""

    def launch(self, sandbox: Sandbox) -> AbstractAsyncContextManager[Container]:
        """A fresh container, gone when the block ends.

        That raises `HostOutOfMemory` if the host's shortage has spoilt what was done in it.
        """

    def launch_with_shell(self, sandbox: Sandbox) -> AbstractAsyncContextManager[ShellContainer]:
        """The same, for a pack whose agent runs code, or for any agent program."""

    def require_images(self, sandbox: Sandbox) -> None:
        """Raises `BrokenImage` if its image, or that of one of its services, could not be had."""

    def expect(self, sandbox: Sandbox, episodes: int, at_once: int) -> None:
        """A hint that these are coming, so that their containers can start ahead of them."""

    def close(self) -> None: ...


class Host(Protocol):
    """A machine that has been readied for one run."""

    def base_image(self, pack: Pack, sandboxes: list[Sandbox], named: str | None) -> str | None:
        """Obtains the base, if any of these is built on it. Gives the one for a run to keep to."""

    def images(self, pack: Pack, sandboxes: list[Sandbox], base: str | None) -> Images:
        """Builds those that are missing."""

    def versions(self) -> dict[str, str]:
        """For the manifest."""

    def sweep(self) -> None:
        """Remove whatever is left of the run's containers."""


class Backend(Protocol):
    """One choice of `--runtime`."""

    isolates: bool

    def require_playable(self, pack: Pack) -> None:
        """Refuses a pack that it cannot play safely, before anything starts."""

    def default_base_image(self) -> str | None:
        """The one that this machine's environment names."""

    def open_host(
        self, run_id: str, settings: SandboxSettings, *, shared: bool = False
    ) -> AbstractContextManager[Host]:
        """`shared`: other processes play the same run on this machine, so sweep only our own."""

    def runtime(
        self,
        pack: Pack,
        images: Images,
        run_id: str,
        settings: SandboxSettings,
        *,
        var_tmp: bool = False,
    ) -> Runtime:
        """`var_tmp`: the agent needs a writable /var/tmp, as Inspect's own tools do."""


class IdleHost:
    """A machine on which no container will run, with nothing to build or sweep."""

    def base_image(self, pack: Pack, sandboxes: list[Sandbox], named: str | None) -> str | None:
        return named

    def images(self, pack: Pack, sandboxes: list[Sandbox], base: str | None) -> Images:
        return {}

    def versions(self) -> dict[str, str]:
        return {}

    def sweep(self) -> None: ...
