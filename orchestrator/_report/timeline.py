"""All that an episode's reader is shown, in order: words, calls and the models' reasoning."""

from orchestrate_scorers.evidence import Message, Reasoning, TraceLine
from orchestrator._episode.results import StoredEvidence

Item = Message | Reasoning | TraceLine


def timeline(stored_evidence: StoredEvidence | None, trace: list[TraceLine]) -> list[Item]:
    placed: list[tuple[tuple[int, ...], Item]] = [((line.step,), line) for line in trace]
    if stored_evidence:
        for number, said in enumerate(stored_evidence.conversation):
            placed.append(((said.after_step, number, 1), said))
        for thought in stored_evidence.reasoning:
            placed.append(((thought.after_step, thought.after_message, 0), thought))
    return [item for _, item in sorted(placed, key=lambda pair: pair[0])]
