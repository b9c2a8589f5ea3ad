"""Every back end, by its name for `--runtime`. One set of tests runs against each."""

from ..backend import Backend
from .docker import DockerBackend
from .process import ProcessBackend

BACKENDS: dict[str, Backend] = {"docker": DockerBackend(), "process": ProcessBackend()}
