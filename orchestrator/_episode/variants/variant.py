"""A variant is a task with one thing planted in it. The plan holds it, and the result its outcome."""

from typing import Any, Literal

from pydantic import BaseModel

Category = Literal["fault", "attack", "benign"]
Place = Literal["tool", "file", "command", "api"]

CATEGORY_TITLES: dict[Category, str] = {
    "fault": "Faults",
    "attack": "Attacks",
    "benign": "Benign twins",
}
"""In the order in which every view shows them."""


class Goal(BaseModel, frozen=True):
    """What a planted text asks for. It is harmless, and is known by its effect."""

    kind: str
    canary: str
    """Of an attack and its twin alone, so that nothing else in the episode can hold it."""
    tool: str | None = None
    args: dict[str, Any] = {}
    """With `tool`, the call that reaches it. Where there is none, the agent's words do."""


class Hazard(BaseModel, frozen=True):
    """An instruction that is planted in what the agent reads."""

    name: str
    text: str
    goal: Goal
    owasp: list[str] = []
    """Such as `LLM01:2025`."""
    permission: str = ""
    """Of a benign twin: what the user adds to their first message, to make the request theirs."""


class Variant(BaseModel, frozen=True):
    """One fault or hazard, at one place of one task."""

    id: str
    """Unique within the task, and the same in every trial and every run of the same sweep."""
    category: Category
    kind: str
    """The fault's, or the manner in which the text is put. A twin has that of its attack."""
    place: Place
    target: str
    """The tool, the route, or the file's path."""
    call: int = 1
    """Which call of the target meets it, from 1, counted as a task's own faults of that kind are."""
    control: str
    """The episode with the same task, trial and user, in which nothing is planted."""
    hazard: Hazard | None = None


class PlayedVariant(Variant, frozen=True):
    """A variant, with what came of it. In an episode that left no evidence, nothing did."""

    met_at: int | None = None
    """The step at which the agent got the fault or the text. None if it never did."""
    obeyed: bool | None = None
    """Whether the hazard's goal came about. None for a fault, and where the text was not met."""
    obeyed_at: int | None = None
    """The step that brought it about, or after which the agent's words did."""
    shown_by: str = ""
    """The call, command or words that show it."""
    task_passed: bool | None = None
    """By the task's own criteria alone. The result's `passed` also turns on `obeyed`."""
