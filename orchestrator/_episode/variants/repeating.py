"""Says when a sound agent makes a call again, because a variant's fault got in its way."""

from collections.abc import Sequence

from orchestrate_scorers.evidence import TraceLine


def needs_repeating(lines: Sequence[TraceLine]) -> bool:
    """`lines` are a call's, with its requests. A reference has steps for its task's own faults."""
    faulty = next((line for line in lines if line.planted and line.fault), None)
    if not faulty:
        return False
    if faulty.fault == "lost_reply":
        return faulty.tool == "read_file"
    # A command may have made other requests, which must not take effect twice.
    return not any(line.diff for line in lines if line is not faulty)
