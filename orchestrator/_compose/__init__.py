"""Reads a compose file as a `Sandbox` with services. Each key is honoured, noted or refused."""

from .context import Context, Note, NotKnownYet
from .main_process import MainProcess
from .reader import Composed, read_compose

__all__ = ["Composed", "Context", "MainProcess", "NotKnownYet", "Note", "read_compose"]
