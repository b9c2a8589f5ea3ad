"""From a domain's folder to a pack that has been loaded and tried."""

import json
from pathlib import Path

from orchestrator._packs.authoring.draft import Draft, new_pack
from orchestrator._packs.pack import Pack
from orchestrator._packs.states import HashedState

from .conversion import LIMITS, ROLE, Converted, Converter, pack_name
from .domain import USE_SOURCE, Domain
from .environment import Environment
from .pack_files.assertion_scorer import NOW
from .refusals import refuse_unmet_needs
from .report import Imported
from .trial import findings

_FILES = Path(__file__).with_name("pack_files")
_RETAIL_COLLECTIONS = {"products", "users", "orders"}
_SCORER_FILES = {
    "database": "database_scorer.py",
    "communicate_info": "scorers.py",
    "env_assertions": "assertion_scorer.py",
    "gold_actions": "action_scorer.py",
}
_README = """\
# {name}

Made by `orchestrate import tau2`. The task format and the rules of scoring are those of
[τ²-bench](https://github.com/sierra-research/tau2-bench), © 2025 Sierra Research, under the MIT
licence. So are the tasks, database and policy of its public domains: keep its licence with them.

A task's `criteria.database` holds the records that its gold actions changed in this world.
If you edit the world or `state.json`, import again.
"""


def import_domain(folder: Path, out: Path, world_path: Path | None = None) -> Imported:
    with new_pack(out) as draft:
        domain = Domain(folder)
        world = _world(domain, world_path)
        converter = Converter(domain, world, HashedState.of(domain.state), not world_path)
        converted = [converter.convert(index) for index in range(len(domain.tasks))]
        _write(draft, domain, world, converted)

        pack = Pack(draft.root)
        return Imported(
            pack=str(out),
            name=pack.name,
            tasks=len(converted),
            splits={name: len(ids) for name, ids in domain.splits.items()},
            built_in_world=not world_path,
            **findings(pack, converted),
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
        advice = (
            f"only retail's tools are built in. {USE_SOURCE} Or give --world FILE, with all "
            "that the tasks use:"
        )
    refuse_unmet_needs(domain, world, advice)
    assert world
    return world


def _write(draft: Draft, domain: Domain, world: Environment, converted: list[Converted]) -> None:
    folder = domain.folder.resolve()
    name = pack_name(folder.name)
    tasks = [one.task for one in converted]
    sections = {section for task in tasks for section in task["criteria"]}
    scorers = [file for section, file in _SCORER_FILES.items() if section in sections]
    world_name = "world" if world.path.is_dir() else "world.py"

    draft.copy(world.path, world_name)
    for file in scorers:
        draft.copy(_FILES / file, file)
    draft.write("state.json", json.dumps(domain.state, separators=(",", ":")))
    draft.write("tasks.json", json.dumps(tasks, indent=1))
    draft.write("instructions.md", ROLE)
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
        defaults={"initial_state_ref": "state.json", "now": NOW, "limits": LIMITS},
        scorers=scorers,
        splits={split: {"tasks": ids} for split, ids in domain.splits.items()},
    )
