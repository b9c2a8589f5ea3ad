"""Checks the Dockerfiles and build contexts that a sandbox names against its pack."""

from orchestrator._files import Document, Place

from .contents import PackContents
from .format.images import Build
from .format.sandbox import Sandbox
from .format.services import Service


def check_builds(
    pack: PackContents, sandbox: Sandbox, at: Place, document: Document, *, agent_sees: bool = True
) -> None:
    # A task that names an image drops the pack's Dockerfile, and need not drop its `build` too.
    if sandbox.dockerfile or sandbox.build != pack.file.sandbox.build or document is pack.document:
        _check(pack, sandbox, at, document, agent_sees)
    for name, service in sandbox.services.items():
        _check(pack, service, (*at, "services", name), document, agent_sees)


def _check(
    pack: PackContents, source: Sandbox | Service, at: Place, document: Document, agent_sees: bool
) -> None:
    if not source.dockerfile:
        if source.build != Build():
            raise document.error((*at, "build"), "has no `dockerfile` to build. Name one.")
        return
    dockerfile = pack.path(source.dockerfile, (*at, "dockerfile"), document)
    if not dockerfile.is_file():
        raise document.error((*at, "dockerfile"), "is a folder. Name the Dockerfile in it.")
    if source.build.context:
        place = (*at, "build", "context")
        if not pack.path(source.build.context, place, document).is_dir():
            raise document.error(place, "is a file. Name the folder that the build may copy from.")
    elif agent_sees and dockerfile.parent == pack.root:
        problem = "would be built with the pack's answers beside it. Give it a folder of its own."
        raise document.error((*at, "dockerfile"), problem)
