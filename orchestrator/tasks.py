"""What a pack's generator can be written with."""

from orchestrator._packs.authoring.builder import TaskBuilder
from orchestrator._packs.format.user import PERSONAS

__all__ = ["PERSONAS", "TaskBuilder"]
