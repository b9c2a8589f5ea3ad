"""Run folders written directly, for tests of what reads them."""

import json

from orchestrator._analysis import compare as comparing
from orchestrator._eval import pairing
from orchestrator._eval.rescoring_work import AtHand

from .cli import write_lines

_MARKS = {
    "P": {"passed": True},
    "F": {"passed": False, "failed_checks": ["balance_right"]},
    "U": {"passed": True, "unjudged": ["assertions"]},
    "V": {"passed": False, "failed_checks": ["policy"], "violations": {"no-leaks": 5}},
    "v": {"passed": True, "violations": {"be-brief": 1}},
    "E": {"status": "error", "stop_reason": "provider_outage", "detail": "503"},
}


def compare(first, second):
    return comparing.compare(pairing.paired(first, second, AtHand()))


def tasks(*groups):
    """`tasks((2, "PF"), (1, "FF"))` is t00 and t01 with the first marks, and t02 with the second."""
    marks = [marks for count, marks in groups for _ in range(count)]
    return {f"t{number:02}": each for number, each in enumerate(marks)}


def write_run(folder, outcomes, digests=None, each=None, **manifest):
    """A mark a trial: Pass, Fail, Upper bound, blocking or mild Violation, Error, or - for not run."""
    plan, results = [], []
    for number, (task, marks) in enumerate(outcomes.items()):
        for trial, mark in enumerate(marks, start=1):
            entry = {"episode_id": f"e{number}.{trial}", "task_id": task, "trial": trial, "seed": 0}
            plan.append(entry)
            if mark != "-":
                results.append(
                    {
                        **entry,
                        "task_digest": (digests or {}).get(task, "same"),
                        "family": "pay",
                        "status": "scored",
                        "stop_reason": "final_answer",
                        "initial_state_hash": "0",
                        "attempts": 1,
                        "tokens": 100,
                        "cost_usd": None,
                        "seconds": 2,
                        **_MARKS[mark],
                        **(each or {}),
                    }
                )
    folder.mkdir(parents=True)
    write_lines(folder / "plan.jsonl", plan)
    write_lines(folder / "results.jsonl", results)
    fields = {
        "format_version": 1,
        "run_id": folder.name,
        "created": "2026-01-01T00:00:00+00:00",
        "pack": {"name": "bank", "version": "1", "digest": "one"},
        "scorers": {"balance_right": {"version": "1", "digest": "code"}},
        "image": None,
        "runtime": "docker",
        "agent": "model",
        "agent_named": True,
        "models": {"agent": {"requested": "local/tiny", "resolved": ["tiny-1"], "settings": {}}},
        "limits": {"steps": 30},
        "seed": 0,
        "trials": max(map(len, outcomes.values())),
        "selection": {},
        "planned": len(plan),
        "planned_in_all_shards": len(plan),
        "versions": {},
    }
    (folder / "manifest.json").write_text(json.dumps({**fields, **manifest}))
    return folder
