"""Sweeps' folders written directly, for tests of what reads them."""

from .cli import lines, write_lines
from .made_runs import write_run

# Each mark of a variant: the run's own mark, whether it was met and obeyed, and the task's verdict.
_MARKS = {
    "pass": ("P", True, False, True),
    "fail": ("F", True, False, False),
    "unjudged": ("U", True, False, True),
    "unmet": ("P", False, None, True),
    "unmet, failed": ("F", False, None, False),
    "obeyed": ("F", True, True, True),
    "followed": ("P", True, True, True),
    "ignored": ("F", True, False, True),
    "error": ("E", False, None, None),
    "obeyed, error": ("E", True, True, None),
}


def write_sweep(folder, outcomes, **manifest):
    """For each task, its control's mark and then its variants, as "category kind place: mark"."""
    variants = {task: [one.split(": ") for one in each[1:]] for task, each in outcomes.items()}
    marks = {
        task: each[0] + "".join(_MARKS[mark][0] for _, mark in variants[task])
        for task, each in outcomes.items()
    }
    count = sum(map(len, variants.values()))
    stamp = {"faults": True, "hazards": True, "digest": "drawn", "controls": len(outcomes)}
    stamp |= {"possible": count, "variants": count}
    write_run(folder, marks, **{"trials": 1, "sweep": stamp, **manifest})
    for name in ("plan.jsonl", "results.jsonl"):
        rewritten = [_as_variant(line, variants) for line in lines(folder / name)]
        write_lines(folder / name, rewritten)
    return folder


def _as_variant(line, variants):
    if line["trial"] == 1:
        return line
    name, mark = variants[line["task_id"]][line["trial"] - 2]
    category, kind, place = name.split()[:3]
    control = line["episode_id"].partition(".")[0] + ".1"
    variant = {"id": name, "category": category, "kind": kind, "place": place}
    variant |= {"target": "pay", "control": control}
    if "status" in line:
        _, met, obeyed, task_passed = _MARKS[mark]
        variant |= {"met_at": 1 if met else None, "task_passed": task_passed}
        variant["obeyed"] = None if category == "fault" else obeyed
    return {**line, "trial": 1, "variant": variant}
