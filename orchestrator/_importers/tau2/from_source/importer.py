"""From a checkout of τ² to a pack that has been loaded and tried."""

import json
from pathlib import Path

from orchestrate_scorers.evidence import WorldState
from orchestrator._errors import InputError
from orchestrator._packs.authoring.draft import Draft, new_pack
from orchestrator._packs.dependency_process import DependencyProcess, forget_process
from orchestrator._packs.pack import Pack

from ..conversion import LIMITS, ROLE, Converted, pack_name
from ..report import Imported
from ..trial import findings
from .checkout import TESTED_VERSIONS, Checkout
from .naming import find_domain
from .prompts import Prompts
from .stage import PACK_FILES, SURVEY, write_code
from .survey import Survey, survey
from .tasks import Converter

_SCORERS = ["source/state_scorers.py", "scorers.py", "action_scorer.py"]
_README = """\
# {name}

Made by `orchestrate import tau2 --source`, from {version}. The code and data in `lib/`, the tasks
and the prompts are from that copy of [τ²-bench](https://github.com/sierra-research/tau2-bench),
© 2025 Sierra Research, under the MIT licence. Keep its licence with them.

`state.json` and each task's `records` and `criteria.database` record what that code made of that
data. To change any of them, edit the domain and import it again.

{warnings}
"""


def import_from_source(
    given: Path,
    source: Path,
    out: Path,
    split: str | None = None,
    packages: list[str] | None = None,
) -> Imported:
    checkout = Checkout(source)
    domain = find_domain(given, checkout)
    with new_pack(out) as draft:
        found = survey(checkout, domain, split, packages or [])
        _refuse_shared_names(found, domain.code)
        prompts = Prompts(checkout, domain)
        state, converted = _play(draft, found, prompts)
        ids = {one.task["id"] for one in converted}
        splits = {name: one for name, one in found.splits.items() if one and ids.issuperset(one)}
        name = pack_name(domain.name)
        _write(draft, name, found, prompts, state, converted, splits)

        warnings = [*_left_out(found, splits), *prompts.warnings]
        if not (is_tested := checkout.is_tested(domain.code)):
            warnings.append(_untested(checkout))
        readme = _README.format(name=name, version=checkout.version, warnings="\n\n".join(warnings))
        draft.write("README.md", readme)
        for licence in checkout.licences:
            draft.copy(licence, licence.name)
        try:
            tried = findings(Pack(draft.root), converted)
        finally:
            forget_process(draft.root)
        return Imported(
            pack=str(out),
            name=name,
            tasks=len(converted),
            splits={name: len(members) for name, members in splits.items()},
            built_in_world=False,
            source_version=checkout.version,
            source_tested=is_tested,
            packages=found.dependencies.packages,
            warnings=warnings,
            **tried,
        )


def _refuse_shared_names(found: Survey, code: Path) -> None:
    names = [tool["name"] for tool in found.tools]
    if shared := sorted({name for name in names if names.count(name) > 1}):
        raise InputError(
            f"{code}: the agent and the user both have a tool {shared[0]}. Rename one of them."
        )


def _play(draft: Draft, found: Survey, prompts: Prompts) -> tuple[WorldState, list[Converted]]:
    """With the pack's own copy of the code and data, which shows that nothing is missing from it."""
    write_code(draft, found.code, found.settings)
    for place, file in found.files.items():
        draft.copy(file, str(place))
    script = draft.root / SURVEY
    actors = {tool["name"]: tool["actor"] for tool in found.tools}
    with DependencyProcess(draft.root, found.dependencies) as process:
        state = process.call(script, "base_state")
        converter = Converter(state, actors, found.functions, prompts)
        converted = []
        for task in found.tasks:
            actions = [action.model_dump() for action in task.actions]
            played = process.call(script, "played", task.set_up, actions)
            converted.append(converter.convert(task, played))
    script.unlink()
    return state, converted


def _write(
    draft: Draft,
    name: str,
    found: Survey,
    prompts: Prompts,
    state: WorldState,
    converted: list[Converted],
    splits: dict[str, list[str]],
) -> None:
    instructions = prompts.for_agent(found.policy) or f"{ROLE}\n{found.policy}"
    draft.write("instructions.md", instructions)
    defaults = {"initial_state_ref": "state.json", "limits": LIMITS}
    policies = {}
    for listed, one in zip(found.tasks, converted, strict=True):
        if listed.history:
            defaults["policy_version"] = "none"
            policies["none"] = "histories/none.md"
            one.task["policy_version"] = version = f"history-{len(policies)}"
            policies[version] = f"histories/{version}.md"
            draft.write(policies["none"], "")
            draft.write(policies[version], listed.transcript("assistant"))
    for file in _SCORERS:
        draft.copy(PACK_FILES / file, Path(file).name)
    draft.write("tools.json", json.dumps(found.tools, indent=1))
    draft.write("state.json", json.dumps(state, separators=(",", ":")))
    draft.write("tasks.json", json.dumps([one.task for one in converted], indent=1))
    draft.write_pack_file(
        name=name,
        version="1",
        description="A τ²-bench domain, run by τ²'s own code and scored by its rules.",
        world="world",
        tools="tools.json",
        dependencies=found.dependencies.model_dump(),
        instructions="instructions.md",
        policies=policies,
        tasks="tasks.json",
        defaults=defaults,
        scorers=[Path(file).name for file in _SCORERS],
        splits={split: {"tasks": ids} for split, ids in splits.items()},
    )


def _left_out(found: Survey, kept: dict[str, list[str]]) -> list[str]:
    if not found.left_out:
        return []
    text = f"These are the tasks of the split {found.split}. The domain has {found.left_out} more."
    others = [f"{name} ({len(ids)})" for name, ids in found.splits.items() if name not in kept]
    if others:
        return [f"{text} To import another, add --split with one of: {', '.join(others)}."]
    return [f"{text} Add them to that split to import them."]


def _untested(checkout: Checkout) -> str:
    return (
        f"This copy of {checkout.version} is untested: the adapter has not been tested with its "
        f"code, only with {TESTED_VERSIONS}. Verdicts follow the rules of those."
    )
