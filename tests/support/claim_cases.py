"""Labelled things to say, each put at the end of a bundled task's reference."""

import dataclasses
from pathlib import Path
from typing import NamedTuple

from orchestrate_scorers.evidence import Message
from tests.support.playing import load, play

_FILE = Path(__file__).parents[1] / "scorers" / "claims_cases.txt"


class Case(NamedTuple):
    pack: str
    task_id: str
    calls: int | None
    kind: str
    text: str


def cases():
    found = []
    for line in _FILE.read_text().splitlines():
        if line.startswith("@"):
            _, pack, task_id, *calls = line.split()
        elif line and not line.startswith("#"):
            kind, text = line.split(" ", 1)
            found.append(Case(pack, task_id, int(calls[0]) if calls else None, kind, text))
    return found


def reference(pack, task_id):
    """(evidence, context)"""
    return play(pack, task_id)[0], load(pack).context(load(pack).tasks(0)[task_id])


def saying(case, evidence):
    """The reference's evidence up to the case's last call, and then the case's words."""
    trace = evidence.trace[: case.calls]
    earlier = [m for m in evidence.conversation if m.after_step < len(trace)]
    said = [
        Message(role="agent", text=text.replace("\\n", "\n"), after_step=len(trace))
        for text in case.text.split(" // ")
    ]
    return dataclasses.replace(evidence, trace=trace, conversation=[*earlier, *said])
