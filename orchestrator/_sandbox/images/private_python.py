"""A Python that an agent program's image brings along, taken from the base image."""

import json
import os

from orchestrator._errors import EngineError
from orchestrator._packs.folder import bundled

from ..docker.engine import Engine
from ..docker.probe import output_of, succeeds
from ..image_names import BASE_VARIABLE, BOOTSTRAPPED, PRIVATE_PYTHON, PULLED
from .agent_wheels import Platform
from .base_image import base_image, default_base
from .building import build_layer

# The loader has had --argv0 since glibc 2.33.
_CAN_BE_COPIED = """
import ctypes, os, shutil, sqlite3, ssl, sys
glibc = tuple(map(int, os.confstr("CS_GNU_LIBC_VERSION").split()[1].split(".")[:2]))
sys.exit(sys.version_info < (3, 10) or glibc < (2, 33) or not all(map(shutil.which, ["ldd", "bash"])))
"""
_PRINT_PLATFORM = """
import json, os, sys
glibc_minor = int(os.confstr("CS_GNU_LIBC_VERSION").split(".")[1])
print(json.dumps([os.uname().machine, "%d.%d" % sys.version_info[:2], glibc_minor]))
"""


def python_image(engine: Engine, named_base: str | None) -> str:
    """An image that has it at `PRIVATE_PYTHON`."""
    base = None
    # Someone who names a base may have no way to get ours.
    if named_base or os.environ.get(BASE_VARIABLE):
        base = base_image(engine, named_base)
        is_usual = base in (PULLED, BOOTSTRAPPED)
        if not (is_usual or succeeds(engine, base, ["python3", "-c", _CAN_BE_COPIED])):
            base = None
    script = {"copy_python.py": (bundled("images") / "copy_python.py").read_bytes()}
    return build_layer(engine, "python", base or default_base(engine), script)


def platform_of(engine: Engine, image: str) -> Platform:
    said = output_of(engine, image, [f"{PRIVATE_PYTHON}/bin/python3", "-c", _PRINT_PLATFORM])
    if said is None:
        raise EngineError(f"The Python in {image} does not run. Run `orchestrate clean --images`.")
    return Platform(*json.loads(said))
