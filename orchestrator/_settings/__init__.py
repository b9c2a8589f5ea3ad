"""A run's settings, each declared once. `--help` imports this, so it needs only the standard library."""

from .declaration import Declaration, declarations
from .gates import Gates
from .groups import (
    AgentChoice,
    BudgetLimits,
    EpisodeLimits,
    Execution,
    HelperModels,
    ModelSettings,
    Outputs,
    Persona,
    Placement,
    PlanSettings,
    RunFolders,
    RuntimeName,
    SandboxSettings,
    Selection,
    Settings,
)
from .listening import Listening
from .prompts import PromptFiles
from .sweep import SweepSettings

__all__ = [
    "AgentChoice",
    "BudgetLimits",
    "Declaration",
    "EpisodeLimits",
    "Execution",
    "Gates",
    "HelperModels",
    "Listening",
    "ModelSettings",
    "Outputs",
    "Persona",
    "Placement",
    "PlanSettings",
    "PromptFiles",
    "RunFolders",
    "RuntimeName",
    "SandboxSettings",
    "Selection",
    "Settings",
    "SweepSettings",
    "declarations",
]
