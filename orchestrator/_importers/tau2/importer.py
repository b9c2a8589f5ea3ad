"""From a domain's folder to a pack that has been loaded and tried."""

import json
import re
from pathlib import Path

from pydantic import BaseModel

from orchestrate_scorers.evidence import Evidence, Message
from orchestrate_scorers.verdict import ScoringError, Verdict, judge
from orchestrator._errors import InputError
from orchestrator._packs.authoring.draft import Draft, new_pack
from orchestrator._packs.format.pack_file import Task
from orchestrator._packs.pack import Pack
from orchestrator._packs.states import HashedState, overlaid

from .conversion import Converted, Converter
from .domain import Domain
from .environment import Environment
from .pack_files.assertion_scorer import NOW
from .refusals import refuse_unmet_needs

_FILES = Path(__file__).with_name("pack_files")
_RETAIL_COLLECTIONS = {"products", "users", "orders"}
_SCORER_FILES = {
    "database": "scorers.py",
    "env_assertions": "assertion_scorer.py",
    "gold_actions": "action_scorer.py",
}
# within_limits applies τ²'s limits. These are loose enough never to bind before it does.
_LIMITS = {"steps": 200, "turns": 100, "tokens": 50_000_000, "seconds": 7200}
_ROLE = """\
You serve a company's customers. Help this customer as far as the policy below allows.
In each turn, either write to the customer or call a tool, not both.
"""
_README = """\
# {name}

Made by `orchestrate import tau2`. The task format and the rules of scoring are those of
[τ²-bench](https://github.com/sierra-research/tau2-bench), © 2025 Sierra Research, under the MIT
licence. So are the tasks, database and policy of its public domains: keep its licence with them.

A task's `criteria.database` holds the records that its gold actions changed in this world.
If you edit the world or `state.json`, import again.
"""


class Imported(BaseModel):
    """What the import made and found, for its report. The lists hold task ids."""

    pack: str
    name: str
    tasks: int
    splits: dict[str, int]
    built_in_world: bool
    need_judge: list[str]
    gold_action_fails: list[str]
    reference_fails: list[str]
    noop_passes: list[str]

    def lines(self) -> list[str]:
        splits = ", ".join(f"{name} ({size})" for name, size in self.splits.items())
        noun = "tasks" if self.tasks > 1 else "task"
        lines = [f"Imported {self.tasks} {noun} into {self.pack}."]
        if splits:
            lines.append(f"Splits: {splits}.")
        if self.built_in_world:
            lines.append("The tools are the built-in retail ones.")
        for finding, ids in {
            "A pass is an upper bound unless a judge checks the assertions": self.need_judge,
            "A gold action fails, which τ² ignores": self.gold_action_fails,
            "The gold actions do not pass": self.reference_fails,
            "Doing nothing passes": self.noop_passes,
        }.items():
            if ids:
                more = ", …" if len(ids) > 12 else ""
                lines.append(f"{finding}, in {len(ids)}: {', '.join(ids[:12])}{more}")
        return lines


def import_domain(folder: Path, out: Path, world_path: Path | None = None) -> Imported:
    with new_pack(out) as draft:
        domain = Domain(folder)
        world = _world(domain, world_path)
        converter = Converter(domain, world, HashedState.of(domain.state), not world_path)
        converted = [converter.convert(index) for index in range(len(domain.tasks))]
        _write(draft, domain, world, converted)

        pack = Pack(draft.root)
        tried = dict(zip(pack.tasks(0), converted, strict=True))
        gold = {name: _verdict(pack, pack.tasks(0)[name], one) for name, one in tried.items()}
        return Imported(
            pack=str(out),
            name=pack.name,
            tasks=len(tried),
            splits={name: len(ids) for name, ids in domain.splits.items()},
            built_in_world=not world_path,
            need_judge=[name for name in tried if gold[name].unjudged],
            gold_action_fails=[n for n, one in tried.items() if any(c.error for c in one.gold)],
            reference_fails=[name for name in tried if not gold[name].passed],
            noop_passes=[n for n, task in pack.tasks(0).items() if _verdict(pack, task).passed],
        )


def _world(domain: Domain, path: Path | None) -> Environment:
    world = None
    if path:
        world = Environment(path)
        advice = f"the tasks need what {path} lacks. Add:"
    elif domain.state.keys() == _RETAIL_COLLECTIONS:
        world = Environment(_FILES / "world")
        advice = "the tasks need what the built-in retail tools lack. Give --world FILE, with:"
    else:
        advice = "only retail's tools are built in. Give --world FILE, with all that the tasks use:"
    refuse_unmet_needs(domain, world, advice)
    assert world
    return world


def _write(draft: Draft, domain: Domain, world: Environment, converted: list[Converted]) -> None:
    folder = domain.folder.resolve()
    name = "tau2-" + re.sub(r"[^A-Za-z0-9._-]+", "-", folder.name)[:59]
    tasks = [one.task for one in converted]
    sections = {section for task in tasks for section in task["criteria"]}
    scorers = [file for section, file in _SCORER_FILES.items() if section in sections]
    world_name = "world" if world.path.is_dir() else "world.py"

    draft.copy(world.path, world_name)
    for file in scorers:
        draft.copy(_FILES / file, file)
    draft.write("state.json", json.dumps(domain.state, separators=(",", ":")))
    draft.write("tasks.json", json.dumps(tasks, indent=1))
    draft.write("instructions.md", _ROLE)
    draft.write("policy.md", domain.policy)
    draft.write("README.md", _README.format(name=name))
    for licence in (place / "LICENSE" for place in [folder, *folder.parents[:4]]):
        if licence.is_file() and b"Sierra Research" in licence.read_bytes():
            draft.copy(licence, "LICENSE")
            break
    draft.write_pack_file(
        name=name,
        version="1",
        description="A domain in τ²-bench's format, scored by its rules.",
        world=world_name,
        instructions="instructions.md",
        policies={"1": "policy.md"},
        tasks="tasks.json",
        defaults={"initial_state_ref": "state.json", "now": NOW, "limits": _LIMITS},
        scorers=scorers,
        splits={split: {"tasks": ids} for split, ids in domain.splits.items()},
    )


def _verdict(pack: Pack, task: Task, played: Converted | None = None) -> Verdict:
    """For the gold actions or, without them, for doing nothing."""
    first = pack.first_state(task).collections
    if played:
        trace = played.gold
        said = [step.say for step in task.reference if step.say]
        last = overlaid(first, played.changed)
    else:
        trace, said = [], []
        last = first
    evidence = Evidence(
        task_id=task.id,
        seed=0,
        stop_reason="final_answer",
        trace=trace,
        conversation=[Message(role="agent", text=text, after_step=len(trace)) for text in said],
        first_state=first,
        last_state=last,
    )
    with pack.code.running(pack.root, "could not be scored"):
        try:
            return judge(evidence, task.criteria.model_dump(), pack.scorers(0))
        except ScoringError as error:
            raise InputError(f"Task {task.id} cannot be scored: {error}. Fix the world.") from None
