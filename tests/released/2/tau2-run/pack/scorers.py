"""τ²-bench's verdicts on what the agent said, and on how the episode ended."""

from orchestrator.scorers import Evidence, Score, scorer

MAX_STEPS = 200
MAX_ERRORS = 10
_NORMAL_ENDS = ("final_answer", "user_ended", "terminal_tool", "output_limit")


@scorer(version="1", reads="communicate_info")
def communicate_met(evidence: Evidence, infos: list[str]) -> Score:
    # Commas go from the messages alone, and word boundaries do not count.
    messages = [text.lower().replace(",", "") for text in evidence.said()]
    unsaid = [info for info in infos if not any(info.lower() in text for text in messages)]
    if unsaid:
        return Score(value=False, why=f"The agent never said: {'; '.join(unsaid)}")
    return Score(value=True, why="The agent said it all." if infos else "Nothing had to be said.")


@scorer(version="3")
def within_limits(evidence: Evidence) -> Score:
    # τ² counts calls of the domain's tools, and an agent program's own are none of those.
    calls = [
        line
        for line in evidence.trace
        if line.error_kind == "unknown_tool"
        or not (line.via or line.tool == "bash" or line.tool.startswith("program:"))
    ]
    failed = [line.step for line in calls if line.error is not None]
    if len(failed) >= MAX_ERRORS:
        why = f"{len(failed)} calls failed; τ² gives zero from {MAX_ERRORS}."
        return Score(value=False, why=why, steps=failed)
    # A step is a message: the user's opening, then each call or answer and the reply to it.
    spoken = sum(message.role == "user" for message in evidence.conversation)
    answers = spoken - 1 if spoken else len(evidence.said())
    steps = 1 + 2 * (sum(not line.batched for line in calls) + answers)
    if steps >= MAX_STEPS:
        return Score(value=False, why=f"It took {steps} steps; τ² gives zero from {MAX_STEPS}.")
    if evidence.stop_reason not in _NORMAL_ENDS:
        return Score(value=False, why=f"It was cut short by {evidence.stop_reason}.")
    return Score(value=True, why=f"It took {steps} steps, and {len(failed)} calls failed.")
