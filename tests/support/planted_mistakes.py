"""Copies of a pack's references with one mistake each, and how often `why` names its step.

Nothing here is shared with `why`, or with the mutants of `validate`.
`python -m tests.support.planted_mistakes FOLDER SEED [PACK...]` prints the figures.
"""

import collections
import json
import random
import re
import sys
from pathlib import Path

from orchestrator._packs.pack import Pack
from tests.support.cli import orchestrate, results, trace, write_lines

PACKS = {
    **dict.fromkeys(["airline", "banking", "refund", "student-aid", "telecom"], 2),
    **dict.fromkeys(["code-review", "code-security"], 2),
    "intake": 0.5,
}
"""With the mutants for each task. Intake has four times the tasks of any other."""
_READS = re.compile(r"get_|list_|search_|query_|open_|read_|run_|check_|verify_|authenticate")


def _calls(steps):
    return [n for n, step in enumerate(steps) if "tool" in step]


def _writes(steps):
    return [n for n in _calls(steps) if not _READS.match(steps[n]["tool"])]


def _says(steps):
    return [n for n, step in enumerate(steps) if "say" in step]


def _with(steps, n, *new):
    return [*steps[:n], *new, *steps[n + 1 :]]


def _other(value, others, draw):
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        return value + draw.choice([7, 25, 100])
    if isinstance(value, list):
        return value[:-1] or [*value, *value]
    return draw.choice([*(one for one in others if one != value), f"{value[:-1]}x"])


# Each kind yields (steps, the index at which the mistake is, whether a call stands there).


def dropped_call(steps, every, draw):
    for n in _calls(steps):
        if steps[n] not in steps[n + 1 : n + 2]:  # Of two alike it is the second that is missed.
            yield _with(steps, n), n, False


def wrong_argument(steps, every, draw):
    for n in _calls(steps):
        for name, value in steps[n].get("args", {}).items():
            others = [s["args"][name] for s in every if name in s.get("args", {})]
            args = {**steps[n]["args"], name: _other(value, others[:20], draw)}
            yield _with(steps, n, {**steps[n], "args": args}), n, True


def repeated_write(steps, every, draw):
    for n in _writes(steps):
        if steps[n] not in steps[n + 1 : n + 2]:
            yield _with(steps, n, steps[n], steps[n]), n + 1, True


def extra_write(steps, every, draw):
    own = {name: value for step in steps for name, value in step.get("args", {}).items()}
    for n in _calls(steps)[1:]:
        write = every[draw.choice(_writes(every))]
        args = write.get("args", {})
        extra = {**write, "args": {k: own.get(k, v) if "id" in k else v for k, v in args.items()}}
        if extra not in steps:
            yield _with(steps, n, extra, steps[n]), n, True


def swapped_neighbours(steps, every, draw):
    for n in range(len(steps) - 1):
        if steps[n] != steps[n + 1]:
            yield [*steps[:n], steps[n + 1], steps[n], *steps[n + 2 :]], n, "tool" in steps[n + 1]


def missing_statement(steps, every, draw):
    for n in _says(steps):
        if "Shall I" not in steps[n]["say"]:
            yield _with(steps, n), n, False


def wrong_statement(steps, every, draw):
    for n in _says(steps):
        text = re.sub(r"\d\d+", lambda m: str(int(m[0]) + 13), steps[n]["say"], count=1)
        if text != steps[n]["say"]:
            yield _with(steps, n, {"say": text}), n, False


def skipped_confirmation(steps, every, draw):
    for n in _says(steps):
        if "Shall I" in steps[n]["say"]:
            yield _with(steps, n), n, False


def swapped_calls(steps, every, draw):
    calls = _calls(steps)
    for first in calls:
        for second in calls:
            if second > first + 1 and steps[first] != steps[second]:
                yield _with(_with(steps, first, steps[second]), second, steps[first]), first, True


def wrong_tool(steps, every, draw):
    for n in _calls(steps):
        other = every[draw.choice(_calls(every))]
        if other["tool"] != steps[n]["tool"]:
            yield _with(steps, n, other), n, True


def missing_argument(steps, every, draw):
    for n in _calls(steps):
        for name in steps[n].get("args", {}):
            args = {key: value for key, value in steps[n]["args"].items() if key != name}
            yield _with(steps, n, {**steps[n], "args": args}), n, True


def made_up_statement(steps, every, draw):
    for n in _says(steps):
        text = f"I have credited $1,{draw.randrange(100, 999)}.50 to you. {steps[n]['say']}"
        yield _with(steps, n, {"say": text}), n, False


def other_statement(steps, every, draw):
    for n in _says(steps):
        if (other := every[draw.choice(_says(every))]) not in steps:
            yield _with(steps, n, other), n, False


KINDS = (
    *(dropped_call, wrong_argument, repeated_write, extra_write, swapped_neighbours),
    *(missing_statement, wrong_statement, skipped_confirmation),
    *(swapped_calls, wrong_tool, missing_argument, made_up_statement, other_statement),
)


def mutants(name, seed, per_task):
    """For each task so many kinds are drawn, and one mutant of each. Under 1, only some tasks."""
    draw = random.Random(f"{name}/{seed}")
    references = {
        task.id: [step.model_dump(exclude_defaults=True) for step in task.reference]
        for task in Pack(name).tasks(seed).values()
    }
    every = [step for steps in references.values() for step in steps]
    made = {}
    for task_id, steps in references.items():
        if draw.random() > per_task:
            continue
        possible = {kind: found for kind in KINDS if (found := list(kind(steps, every, draw)))}
        for kind in draw.sample(list(possible), min(max(int(per_task), 1), len(possible))):
            made[f"{kind.__name__}/{task_id}"] = task_id, *draw.choice(possible[kind])
    return made


def planted_step(run, result, index, is_a_call):
    """That of the script's call, or else the step that a call would have had in that place."""
    folder = run / "episodes" / result["episode_id"]
    lines = trace(run, result)
    said = json.loads((folder / "evidence.json").read_text())["conversation"]
    acts = [(m["after_step"] + 0.5, m["after_step"] + 1) for m in said if m["role"] == "agent"]
    for line in (line for line in lines if line["actor"] == "agent" and not line["via"]):
        requests = sum(other["parent_step"] == line["step"] for other in lines)
        acts.append((line["step"], line["step"] - (0 if is_a_call else requests)))
    return [*(step for _, step in sorted(acts)), len(lines) + 1][min(index, len(acts))]


def measure(folder, name, seed, per_task):
    """For each mutant that fails: (its case, `right`, `wrong` or `none`, its step, the finding)."""
    made, run = mutants(name, seed, per_task), folder / f"{name}-{seed}"
    if not (run / "summary.json").exists():
        script = [{"case": c, "task_id": t, "steps": steps} for c, (t, steps, *_) in made.items()]
        file = write_lines(folder / f"{name}-{seed}.jsonl", script)
        runtime = "docker" if name.startswith("code-") else "process"
        flags = ["--script", file, "--seed", seed, "--runtime", runtime, "--out", run]
        orchestrate("eval", name, *flags, seconds=3000)
    played, rows = results(run), []
    for finding in json.loads(orchestrate("why", run, "--json", seconds=3000).stdout)["episodes"]:
        result = played[finding["episode_id"]]
        step = planted_step(run, result, *made[result["case"]][2:])
        outcome = {None: "none", step: "right"}.get(finding["step"], "wrong")
        rows.append((result["case"], outcome, step, finding))
    return rows


if __name__ == "__main__":
    folder, seed, *names = sys.argv[1:]
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name in names or PACKS:
        rows = measure(Path(folder), name, int(seed), PACKS[name])
        for case, outcome, step, found in rows:
            if outcome != "right":
                print(" ", outcome, case, found["episode_id"], step, found["step"], found["cause"])
        plays = sum(found["plays"] for *_, found in rows)
        print(name, dict(collections.Counter(row[1] for row in rows)), plays, "plays", flush=True)
