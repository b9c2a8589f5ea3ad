"""Every back end, by its name for `--runtime`. One set of tests runs against each.

Each imports what it needs only when it is used, since most commands use none.
"""

from ..backend import Backend
from .docker import DockerBackend
from .oci import OciBackend
from .process import ProcessBackend

BACKENDS: dict[str, Backend] = {
    "docker": DockerBackend(),
    "oci": OciBackend(),
    "process": ProcessBackend(),
}
