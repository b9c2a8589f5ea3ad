"""Finds what an agent program needs that an image lacks, and adds it from the base image."""

from orchestrator._errors import InputError

from ..agent_package import AgentPackage
from ..docker.engine import Engine, engine_errors
from ..docker.probe import output_of
from ..image_names import image_user
from .building import build_layer

HAS_PYTHON = "import sys, compileall, json; sys.exit(sys.version_info < (3, 9))"

# A Python that was built small may be unable to run a world that relays and watches.
_PRINT_LACKS = f"""
python3 -c '{HAS_PYTHON}' || echo python world
python3 -S -c 'import _socket, ctypes, fcntl, resource, select, zlib' || echo world
command -v bash >/dev/null || echo bash
[ -d /tmp ] && [ -d /var/tmp ] || echo tmp
for loader in /lib*/ld-linux*.so.? /lib*/ld64.so.?; do [ -e "$loader" ] && exit 0; done
echo glibc
"""
_LENDABLE = {"world", "bash", "tmp", "glibc"}
"""images/copy_python.py writes a script for each."""


def what_it_lacks(engine: Engine, image: str, package: AgentPackage | None) -> set[str]:
    """`python` is one for any world, and `world` one for the world beside a program."""
    if (said := output_of(engine, image, ["/bin/sh", "-c", _PRINT_LACKS])) is None:
        raise InputError(f"The image {image} has no /bin/sh that runs. Add one to it.")
    lacks = set(said.decode(errors="replace").split()) & {"python", *_LENDABLE}
    if not package or package.dependencies:
        lacks.discard("glibc")  # The private Python has its own.
    return lacks


def lent(engine: Engine, image: str, python_image: str, lacks: set[str]) -> str:
    """The image with the private Python, and with these parts in their usual places."""
    with engine_errors("inspect an image"):
        user = image_user(engine.api.inspect_image(image)["Config"])
    parts = " ".join(sorted(lacks & _LENDABLE))
    arguments = {"SOURCE": python_image, "IMAGE_USER": user, "LACKS": parts}
    return build_layer(engine, "lend", image, {}, arguments=arguments)
