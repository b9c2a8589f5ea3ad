"""A digest of all that a pack puts in an image, which needs no engine to work out.

What it is built on is left out, since only an engine can say what a name stands for.
"""

import functools
import hashlib
from importlib.metadata import version

from orchestrate_scorers.workspace import File
from orchestrator._packs.folder import bundled
from orchestrator._packs.format.sandbox import Sandbox
from orchestrator._packs.pack import Pack

from .. import payload
from ..archives import pack_files
from ..image_names import image_key
from .build_context import BuildContext


class Recipes:
    """Those of one pack's sandboxes."""

    def __init__(self, pack: Pack) -> None:
        self._pack = pack

    def digest(self, sandbox: Sandbox) -> str:
        digest = hashlib.sha256(
            self._shared + f"{image_key(sandbox)} {type(sandbox).__name__}".encode()
        )
        if sandbox.dockerfile:
            dockerfile, context = self._pack.root / sandbox.dockerfile, sandbox.build.context
            folder = self._pack.root / context if context else dockerfile.parent
            digest.update(dockerfile.read_bytes() + BuildContext(folder, dockerfile).digest())
        return digest.hexdigest()

    @functools.cached_property
    def _shared(self) -> bytes:
        """The world, its dependencies, and our own steps."""
        files = payload.world_files(self._pack)
        files |= {f"steps/{one.name}": one.read_bytes() for one in bundled("images").glob("*.*")}
        files["version"] = version("orchestrate").encode()  # Some steps are in our code.
        if dependencies := self._pack.file.dependencies:
            files["requirements"] = "\n".join(dependencies.requirements).encode()
        return hashlib.sha256(
            pack_files({name: File(data) for name, data in files.items()})
        ).digest()
