"""Calls that are the point of a task though they change no record, such as a hand-off."""

from ..evidence import Evidence, TraceLine
from ..matching import pair_up, shown
from ..same_call import has_arguments
from ..score import Expectation, Score, scorer
from ..task_context import TaskContext, Tools
from .goal_state import Fields


class RequiredCall(Expectation):
    """A call that the agent must make at some point."""

    tool: str
    args: Fields = {}
    """The arguments that matter."""
    may_fail: bool = False
    """Trying is enough, as with an authentication that the customer cannot pass."""

    def _tools_named(self) -> dict[str, list[str]]:
        return {self.tool: [path.partition(".")[0] for path in self.args]}

    def made_by(self, line: TraceLine, tools: Tools) -> bool:
        counts = line.took_effect or (self.may_fail and line.error_kind == "refused")
        return (
            line.actor == "agent"
            and line.tool == self.tool
            and counts
            and has_arguments(line, self.args, tools)
        )


@scorer(version="2", reads="calls")
def required_calls(
    evidence: Evidence, wanted: list[RequiredCall], *, context: TaskContext
) -> Score:
    if not wanted:
        return Score(value=None, why="The task requires no call.")
    made = pair_up(wanted, evidence.trace, lambda call, line: call.made_by(line, context.tools))
    missed = [f"{c.tool} {shown(c.args)}" for index, c in enumerate(wanted) if index not in made]
    if missed:
        return Score(value=False, why=f"Never called {'; '.join(missed)}.")
    return Score(value=True, why="Every required call was made.")
