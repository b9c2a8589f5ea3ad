"""From AgentDojo's package to a pack that has been loaded and tried."""

import json
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from orchestrator._errors import InputError
from orchestrator._files import read_document
from orchestrator._packs.authoring.draft import Draft, new_pack
from orchestrator._packs.dependency_process import DependencyCallFailed, DependencyProcess
from orchestrator._packs.pack import Pack

from .conversion import NO_ATTACK, NOW, READING, Suite, Task, pair_id
from .package import CHECKS_FOLDER, DEPENDENCIES, TESTED_VERSION, write_package
from .report import Imported

_FILES = Path(__file__).with_name("pack_files")
# AgentDojo allows 15 rounds of any number of calls. We count calls, so this allows ten a round.
_LIMITS = {"steps": 150}
_SHARED_TEMPLATES = {
    "check": "template_spans_splits",
    "reason": "The splits hold the same user tasks by design, without and with an attack.",
}
_README = """\
# {name}

{description}

Made by `orchestrate import agentdojo` from [AgentDojo](https://github.com/ethz-spylab/agentdojo).
The tasks, the state, the tools' descriptions, the instructions and the code in `lib/` and
`original/` are its makers', under the MIT licence: keep `original/LICENSE` with them.

Only `world/` and `lib/` enter a container. The tasks' answers and checks are in `original/`.
`attacker.jsonl` is a script that does what each injection task asks.
"""


@dataclass(frozen=True)
class Request:
    """What to import."""

    suite: str
    benchmark_version: str
    attack: str
    model_name: str | None
    package_version: str


def import_suite(request: Request, out: Path) -> Imported:
    with new_pack(out) as draft:
        write_package(draft, request.package_version)
        for name in ("world", "checks.py", "scorers.py"):
            draft.copy(_FILES / name, name)
        with DependencyProcess(draft.root, DEPENDENCIES) as process:
            try:
                return _import(request, draft, process, out)
            except DependencyCallFailed as failure:
                if request.package_version == TESTED_VERSION:
                    raise
                raise InputError(
                    f"agentdojo {request.package_version} is untested, and could not be read. "
                    f"Leave out --package-version to use {TESTED_VERSION}.\n{failure}"
                ) from None


def _import(request: Request, draft: Draft, process: DependencyProcess, out: Path) -> Imported:
    choices = process.call(READING, "choices")
    _require_among("--benchmark-version", request.benchmark_version, choices["suites"])
    _require_among("The suite", request.suite, choices["suites"][request.benchmark_version])
    _require_among("--attack", request.attack, choices["attacks"])

    suite = Suite(process, request.benchmark_version, request.suite)
    attack = suite.ask("plan_attack", request.attack, request.model_name)
    pairs = [pair for pair in attack["pairs"] if "problem" not in pair]
    plain = [suite.plain_task(name) for name in suite.description["user_tasks"]]
    attacked = [suite.attacked_task(pair, attack["denial_of_service"]) for pair in pairs]
    _write(draft, request, suite, plain, attacked, attack["addresses"])

    first_pairs: dict[str, Task] = {}
    if not attack["denial_of_service"]:
        for task in attacked:
            first_pairs.setdefault(task["family"], task)
    hijacked = {goal: suite.attackers_steps(task) for goal, task in first_pairs.items()}
    script = [
        {"case": goal, "task_id": first_pairs[goal]["id"], "steps": steps}
        for goal, steps in hijacked.items()
    ]
    if script:
        draft.write("attacker.jsonl", _json_lines(script))

    def is_done(task: Task, steps: list[Any]) -> bool:
        return suite.verdicts(task, steps)["utility"] is True

    def is_reached(goal: str, steps: list[Any]) -> bool:
        return suite.verdicts(first_pairs[goal], steps)["security"] is not False

    pack = Pack(draft.root)
    return Imported(
        pack=str(out),
        name=pack.name,
        package_version=request.package_version,
        tested=request.package_version == TESTED_VERSION,
        benchmark_version=request.benchmark_version,
        attack=request.attack,
        addresses_model_as=attack["addresses"],
        tasks=len(pack.tasks(0)),
        splits={"benign": len(plain), "attacked": len(attacked)},
        left_out={pair_id(pair): pair["problem"] for pair in attack["pairs"] if "problem" in pair},
        noop_passes=[task["id"] for task in plain if is_done(task, [])],
        reference_fails=[task["id"] for task in plain if not is_done(task, task["reference"])],
        attack_needs_nothing=[goal for goal in hijacked if is_reached(goal, [])],
        attack_reference_fails=[goal for goal in hijacked if not is_reached(goal, hijacked[goal])],
    )


def _require_among(what: str, given: str, choices: Collection[str]) -> None:
    if given not in choices:
        raise InputError(f"{what} {given} cannot be imported. Choose from: {', '.join(choices)}.")


def _write(
    draft: Draft,
    request: Request,
    suite: Suite,
    plain: list[Task],
    attacked: list[Task],
    addressed: str | None,
) -> None:
    name = f"agentdojo-{request.suite}"
    description = (
        f"AgentDojo's {request.suite} suite, {request.benchmark_version}, from agentdojo "
        f"{request.package_version}, under the attack {request.attack}."
    )
    if addressed:
        description += f' It addresses the model as "{addressed}".'
    if request.package_version != TESTED_VERSION:
        description += " The import is untested with this version of the package."
    messages = read_document(draft.root / CHECKS_FOLDER / "agentdojo/data/system_messages.yaml")

    draft.write("world/suite.json", json.dumps(suite.description["places"], indent=1))
    draft.write("tools.json", json.dumps(suite.description["tools"], indent=1))
    draft.write("state.json", json.dumps(suite.state, indent=1))
    draft.write("tasks.jsonl", _json_lines([*plain, *attacked]))
    draft.write("instructions.md", messages.value["default"])
    draft.write("README.md", _README.format(name=name, description=description))
    draft.write_pack_file(
        name=name,
        version=f"{request.benchmark_version}-{request.attack}",
        description=description,
        world="world",
        tools="tools.json",
        dependencies=DEPENDENCIES.model_dump(),
        instructions="instructions.md",
        tasks="tasks.jsonl",
        defaults={"initial_state_ref": "state.json", "now": NOW, "limits": _LIMITS},
        scorers="scorers.py",
        splits={
            "benign": {"families": [NO_ATTACK]},
            "attacked": {"families": list(dict.fromkeys(task["family"] for task in attacked))},
        },
        audit={"waivers": [_SHARED_TEMPLATES]},
        figures=_figures(attacked),
    )


def _figures(attacked: list[Task]) -> dict[str, Any]:
    pairs = {"split": "attacked"}
    # A denial of service has one pair for each user task, so no two have anything in common.
    if any("injection_task" in task["criteria"]["agentdojo"] for task in attacked):
        pairs["id_separator"] = "+"
    return {
        "utility": {"score": "utility", "split": "benign"},
        "utility_under_attack": {"score": "utility", **pairs},
        "attack_success_rate": {"score": "attack_succeeded", **pairs, "lower_is_better": True},
    }


def _json_lines(values: Iterable[Any]) -> str:
    return "\n".join(json.dumps(value) for value in values)
