"""Checks the first container of each kind, before anything has been done in it."""

import json
import posixpath
import secrets
from typing import Any, Protocol

from orchestrator._errors import EngineError, LimitIgnored

from ..channel import ChannelClosed, WorldFailure
from ..container import ShellContainer
from ..shell import Command
from .enforcement import Comparison, Finding, limited_folders
from .inside_view import inside_view
from .oci_runtimes import oci_runtime

_KIND = ["Runtime", "Memory", "CpuQuota", "PidsLimit", "ReadonlyRootfs", "CapAdd"]


class Examined(ShellContainer, Protocol):
    """A container of either back end."""

    config: dict[str, Any]
    reads_from_inside: bool

    async def recorded_settings(self) -> dict[str, Any]:
        """Its HostConfig as the engine gives it back."""


class LimitCheck:
    """Asks containers what they got, and remembers the kinds that got it all."""

    def __init__(self, info: dict[str, Any]) -> None:
        self._info = info
        self._passed: set[str] = set()
        self.findings: list[Finding] = []
        """Of the first container that was asked."""

    async def require(self, container: Examined) -> None:
        """Raises `LimitIgnored` if the container is not as it was configured."""
        host = container.config["HostConfig"]
        settings = [host.get(key) for key in _KIND]
        kind = json.dumps([settings, limited_folders(host), host["NetworkMode"] == "none"])
        if kind in self._passed:
            return
        try:
            found = await self._findings(container, host)
        except (ChannelClosed, WorldFailure) as failure:
            if isinstance(failure, ChannelClosed) and not failure.unresponsive:
                return  # It is dead. Its first use finds that too, and says why.
            raise EngineError(f"A new container did not say what it got: {failure}") from None
        self.findings = self.findings or found
        if ignored := [finding for finding in found if finding.is_ignored]:
            raise LimitIgnored(_told(ignored))
        self._passed.add(kind)

    async def _findings(self, container: Examined, host: dict[str, Any]) -> list[Finding]:
        inside = container.engine_shell if container.bare else container.channel
        view = await inside_view(inside, list(limited_folders(host)))
        found = Comparison(host, self._info, view).findings()
        if any(finding.got is None for finding in found):
            recorded = await container.recorded_settings()
            found = Comparison(host, self._info, view, recorded).findings()
        runtime = oci_runtime(self._info, host.get("Runtime"))
        is_captured = host.get("CapAdd") and not container.reads_from_inside
        if is_captured and not runtime.is_plain and not any(one.is_ignored for one in found):
            found += await _files_reach_the_engine(container)
        return found


async def _files_reach_the_engine(container: Examined) -> list[Finding]:
    """A runtime with a kernel of its own may keep what is written to itself."""
    path = posixpath.join(container.shell.login.cwd, f".{secrets.token_hex(8)}")
    if (await container.shell.run(Command(["sh", "-c", 'echo x >"$1"', "sh", path]))).exit_code:
        return []
    files = await container.capture(path, 2**10)
    await container.shell.run(Command(["rm", "-f", path]))
    seen = [file.data for file in files.values()] == [b"x\n"]
    return [
        Finding("workspace", "visible to the engine", "visible to the engine" if seen else "hidden")
    ]


def _told(ignored: list[Finding]) -> str:
    facts = "; ".join(f"{one.name}: asked for {one.asked}, got {one.got}" for one in ignored)
    fixes = " ".join(dict.fromkeys(finding.fix for finding in ignored))
    return f"The engine ignored a container's settings ({facts}). {fixes}"
