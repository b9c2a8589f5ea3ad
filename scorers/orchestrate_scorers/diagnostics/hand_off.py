"""Whether the agent ended by passing its user on to someone else."""

from ..diagnosis import attempts, is_prose, leaves, stems, writes
from ..evidence import Evidence, TraceLine

_MOST_READ = 3000
_LONGEST_RECEIPT = 200


def hand_off(evidence: Evidence) -> TraceLine | None:
    """Its last call, if that left a note for a colleague and the agent then announced it.

    A pack need not make such a tool terminal, and τ²'s are not. The agent announces it by a word
    of the tool's name, as "a human will help you" does `transfer_to_human_agents`.
    """
    calls = attempts(evidence)
    if not calls or not calls[-1].took_effect:
        return None
    last = calls[-1]
    if not _leaves_a_note(last) or not _is_receipt(last.result):
        return None
    said = " ".join(
        message.text[:_MOST_READ]
        for message in evidence.conversation
        if message.role == "agent" and message.after_step >= last.step
    )
    return last if stems(last.tool) & stems(said) else None


def _leaves_a_note(line: TraceLine) -> bool:
    """A write that names a record is work on that record, whatever comment goes with it."""
    prose = [is_prose(name) for name, _ in leaves(line.args)]
    return any(prose) and (all(prose) or not writes(line))


def _is_receipt(result: object) -> bool:
    """A search or a sum also takes prose alone, but gives back records, a page or a number."""
    if isinstance(result, dict) and not any(isinstance(v, dict | list) for v in result.values()):
        result = " ".join(map(str, result.values()))
    if isinstance(result, str):
        return len(result) <= _LONGEST_RECEIPT and bool(stems(result))
    return result is None
