"""What a pack's own scorers are written with."""

from orchestrate_scorers.activity import Activity
from orchestrate_scorers.checks.canaries import Canary, leaks
from orchestrate_scorers.connection import Connection
from orchestrate_scorers.evidence import Evidence, Message, PolicyEvent, TraceLine
from orchestrate_scorers.pack_scorers import scorer
from orchestrate_scorers.score import Expectation, Score
from orchestrate_scorers.workspace import File, changed_paths

from ._packs.dependency_process import run_with_dependencies

__all__ = [
    "Activity",
    "Canary",
    "Connection",
    "Evidence",
    "Expectation",
    "File",
    "Message",
    "PolicyEvent",
    "Score",
    "TraceLine",
    "changed_paths",
    "leaks",
    "run_with_dependencies",
    "scorer",
]
