"""Checks a task against the rest of its pack."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from orchestrate_scorers.builtin import needs_reference
from orchestrate_scorers.checks.communicated import Statement
from orchestrate_scorers.checks.goal_state import Goal
from orchestrate_scorers.checks.path import Path as CallPath
from orchestrate_scorers.checks.path import PathCall
from orchestrate_scorers.checks.required_calls import RequiredCall
from orchestrate_scorers.claims.supported import claims_supported
from orchestrator._errors import suggest
from orchestrator._files import Document, Place
from orchestrator._settings.hosts import host_pattern
from orchestrator._world import arguments, routing

from .build_checks import check_builds
from .contents import PackContents
from .expected_arguments import impossible
from .format.pack_file import Task
from .format.sandbox import Sandbox, build_context, service_contexts
from .format.sections import reward_of, tests_of
from .reward_script import reward_folders
from .service_checks import check_services
from .states import MAX_STATE_BYTES, json_size

_REWARD = ("criteria", "reward")
_SANDBOX = TypeAdapter(Sandbox)


def check_task(pack: PackContents, task: Task, entry: Document) -> None:
    _check_state(pack, task, entry)
    _check_world(pack, task, entry)
    _check_shell(pack, task, entry)
    _check_criteria(pack, task, entry)
    _check_reward(pack, task, entry)
    _check_hosts(task, entry)
    _check_body_files(pack, task)


def _check_state(pack: PackContents, task: Task, entry: Document) -> None:
    if task.initial_state_ref is not None:
        pack.path(task.initial_state_ref, ("initial_state_ref",), entry)
    shared = pack.shared_state(task.initial_state_ref)
    if shared.size + json_size(task.records) > MAX_STATE_BYTES:
        field = "initial_state_ref" if task.initial_state_ref else "records"
        raise entry.error(
            (field,),
            f"the starting state is over {MAX_STATE_BYTES >> 20} MiB as JSON. "
            "Keep only the records that the task could touch.",
        )
    for name, records in task.records.items():
        for key, record in records.items():
            if record is None and key not in shared.collections.get(name, {}):
                raise entry.error(
                    ("records", name, key),
                    "null removes a record, but the state has none with this id. "
                    "Correct the id, or write {} for an empty record.",
                )


def _check_world(pack: PackContents, task: Task, entry: Document) -> None:
    versions = pack.file.policies
    stale = bool(task.policy_version) and not pack.allow_stale
    ambiguous = not task.policy_version and len(versions) > 1
    if task.policy_version not in versions and (stale or ambiguous):
        fix = suggest(task.policy_version or "", versions)
        raise entry.error(("policy_version",), f"must name one of the pack's policies. {fix}")
    for index, step in enumerate(task.reference):
        if step.tool is not None:
            _check_call(pack, step.actor, step.tool, step.args, entry, ("reference", index))
    if task.user:
        for index, action in enumerate(task.user.actions):
            _check_call(pack, "user", action.tool, action.args, entry, ("user", "actions", index))
        its_own = [name for name, spec in pack.tools.items() if spec.actor == "user"]
        for index, name in enumerate(task.user.tools or []):
            if name not in its_own:
                problem = f"the user has no tool '{name}'. {suggest(name, its_own)}"
                raise entry.error(("user", "tools", index), problem)
    for index, fault in enumerate(task.faults):
        fallible = {*pack.world.tools, *pack.routes}
        if fault.tool not in fallible:
            problem = f"there is no tool '{fault.tool}' in the world, and no such route."
            raise entry.error(
                ("faults", index, "tool"), f"{problem} {suggest(fault.tool, fallible)}"
            )
        if fault.kind == "stale_read" and pack.file.tools:
            problem = "an Adapter keeps no earlier state to read from. Choose another kind."
            raise entry.error(("faults", index, "kind"), problem)


def _check_body_files(pack: PackContents, task: Task) -> None:
    if pack.body_files:
        folders = [task.workspace.folder, build_context(pack.sandbox(task)), *reward_folders(task)]
        folders += service_contexts(pack.sandbox(task))
        pack.refuse_bodies_in([task.initial_state_ref, *folders])


def _check_shell(pack: PackContents, task: Task, entry: Document) -> None:
    sandbox = pack.sandbox(task)
    source = entry if task.sandbox else pack.document
    check_builds(pack, sandbox, ("sandbox",), source)
    check_services(pack, sandbox, source)
    at = ("workspace", "folder")
    if task.workspace.folder and not pack.path(task.workspace.folder, at, entry).is_dir():
        raise entry.error(at, "is a file. Name the folder that holds it.")
    for copied in filter(None, (task.workspace.folder, *_contexts(sandbox))):
        for path in pack.stripped_files:
            if path.resolve().is_relative_to((pack.root / copied).resolve()):
                problem = (
                    f"{path} would enter the container with its secrets. Move it out of {copied}."
                )
                raise pack.document.error(("recordings",), problem)
    if not pack.file.shell:
        tests = (task.criteria.model_extra or {}).get("tests")
        if task.workspace.model_fields_set or tests or sandbox.profile == "loose":
            problem = "a workspace, tests and the loose profile need a shell. Add `shell: {}` to the pack."
            raise entry.error((), problem)
    elif sandbox.profile == "loose" and (pack.world_path or pack.recorded):
        problem = "root could change the world. Use the strict profile, or drop the world and any recordings."
        raise source.error(("sandbox", "profile"), problem)
    elif sandbox.profile == "loose" and sandbox.sink:
        problem = "root could change what the sink records. Use the strict profile, or drop it."
        raise source.error(("sandbox", "sink"), problem)
    elif sandbox.profile == "loose" and "disk_mb" in sandbox.model_fields_set:
        problem = "cannot be enforced on a writable system. Use the strict profile, or drop it."
        raise source.error(("sandbox", "disk_mb"), problem)
    elif sandbox.profile == "strict" and 2 * sandbox.disk_mb + 64 > sandbox.memory_mb:
        problem = "the workspace and /tmp live in memory. Make memory_mb at least 2 × disk_mb + 64."
        raise source.error(("sandbox",), problem)


def _contexts(sandbox: Sandbox) -> list[str | None]:
    """A service may serve the agent whatever it was built from."""
    return [build_context(sandbox), *service_contexts(sandbox)]


def _check_reward(pack: PackContents, task: Task, entry: Document) -> None:
    if (reward := reward_of(task)) is None:
        return
    sandbox = pack.sandbox(task)
    if sandbox.profile != "loose":
        raise entry.error(_REWARD, "needs a writable system. Give the sandbox `profile: loose`.")
    if reward.separate and reward.separate.sandbox is not None:
        place = (*_REWARD, "separate", "sandbox")
        own = Document(
            {**reward.separate.sandbox, "profile": "loose"}, lambda at: entry.locate((*place, *at))
        ).read_as(_SANDBOX)
        check_builds(pack, own, place, entry, agent_sees=False)
    elif reward.folder is None:
        raise entry.error(_REWARD, "has no tests. Name their `folder`.")
    if reward.folder is not None:
        at_folder = (*_REWARD, "folder")
        if "\\" in reward.folder:
            raise entry.error(at_folder, "has a backslash. Write the path with /.")
        pack.path(f"{reward.folder}/test.sh", at_folder, entry)
        for shown in filter(None, (*_contexts(sandbox), task.workspace.folder)):
            if Path(reward.folder).is_relative_to(shown):
                raise entry.error(
                    at_folder, f"the agent's container gets {shown}. Move the tests out."
                )


def _check_hosts(task: Task, entry: Document) -> None:
    for name, section in (("reward", reward_of(task)), ("tests", tests_of(task))):
        for index, host in enumerate(section.allow_hosts if section else ()):
            try:
                host_pattern(host)
            except ValueError as problem:
                raise entry.error(("criteria", name, "allow_hosts", index), str(problem)) from None


def _check_call(
    pack: PackContents, actor: str, tool: str, args: Any, entry: Document, at: Place
) -> None:
    offered = [name for name, spec in pack.tools.items() if spec.actor == actor]
    if tool not in offered:
        fix = suggest(tool, offered)
        if not pack.tools:
            fix = f"{pack.root / pack.file.world} does not exist, or has no tools. Define it there."
        raise entry.error((*at, "tool"), f"the {actor} has no tool '{tool}'. {fix}")
    if pack.is_adapted(tool):
        return
    try:
        arguments.checked(args, pack.tools[tool].parameters)
    except arguments.BadArguments as problem:
        raise entry.error((*at, "args"), str(problem)) from None


def _check_names(
    pack: PackContents, tool: str, names: list[str], entry: Document, at: Place
) -> None:
    if tool in pack.tools and all(n in pack.tools[tool].parameters["properties"] for n in names):
        return
    traced = {name: list(spec.parameters["properties"]) for name, spec in pack.tools.items()}
    if pack.file.shell:
        traced.setdefault("dns", []).append("name")
        for route in (*pack.routes, routing.UNROUTED):
            traced.setdefault(route, []).extend(routing.ARGUMENTS)
    if tool not in traced:
        raise entry.error(at, f"there is no tool '{tool}'. {suggest(tool, traced)}")
    known = traced[tool]
    for name in names:
        if name not in known:
            raise entry.error(at, f"{tool} has no argument '{name}'. {suggest(name, known)}")


def _check_criteria(pack: PackContents, task: Task, entry: Document) -> None:
    scorers = pack.available_scorers.values()
    for section, given in (task.criteria.model_extra or {}).items():
        place = ("criteria", section)
        readers = [scorer for scorer in scorers if scorer.reads == section]
        if not readers:
            sections = {"reward_basis", *(scorer.reads for scorer in scorers if scorer.reads)}
            raise entry.error(place, f"no scorer reads this. {suggest(section, sections)}")
        if given is None:
            continue
        for reader in readers:
            with pack.code.running(pack.root, f"{reader.name} could not read {task.id}'s criteria"):
                expected = entry.read_as(reader.expectation, place)
            rules = expected if isinstance(expected, list) else [expected]
            # A rule about a misspelt tool would never fire, and so pass everyone.
            for rule in rules:
                for tool, names in getattr(rule, "_tools_named", dict)().items():
                    _check_names(pack, tool, names, entry, place)
                _check_collections(pack, task, rule, entry, place)
                _check_expected_calls(pack, task, rule, entry, place)

    givers = {score: scorer for scorer in scorers for score in scorer.gives}
    for index, score in enumerate(task.criteria.reward_basis):
        if score not in givers:
            raise entry.error(
                ("criteria", "reward_basis", index),
                f"no scorer gives '{score}'. {suggest(score, givers)}",
            )
        if not task.has_reference and needs_reference(
            givers[score], task.criteria.model_extra or {}
        ):
            fix = "list the `calls` of `path`" if score == "path_match" else "take the score out"
            raise entry.error(
                ("criteria", "reward_basis", index),
                f"{score} compares the agent with the reference, and the task {task.id} has none. "
                f"Add a `reference`, or {fix}.",
            )
    present = {None, *(k for k, v in (task.criteria.model_extra or {}).items() if v is not None)}
    # An agent that does nothing, and claims nothing, has told no lie.
    basis = [givers[s] for s in task.criteria.reward_basis if givers[s] is not claims_supported]
    if not any(scorer.reads in present for scorer in basis):
        needed = basis[0].reads if basis else "goal_state"
        problem = f"nothing here can decide a pass. Add '{needed}' to the task {task.id}."
        raise entry.error(("criteria",), problem)


def _check_expected_calls(
    pack: PackContents, task: Task, rule: Any, entry: Document, at: Place
) -> None:
    """With a reference and plain types, `validate` finds these, and such packs have always loaded."""
    calls: Sequence[RequiredCall | PathCall] = []
    if isinstance(rule, RequiredCall):
        calls = [rule]
    elif isinstance(rule, CallPath) and rule.args == "exact":
        calls = rule.calls or []
    for call in calls:
        if not (tool := pack.tools.get(call.tool)) or pack.is_adapted(call.tool):
            continue
        for path, expected in call.args.items():
            schema = tool.parameters["properties"].get(path.partition(".")[0])
            if task.has_reference and arguments.is_plain(schema):
                continue
            if problem := impossible(path, expected, tool.parameters):
                raise entry.error(at, f"no call of {call.tool} can meet this: {problem}")


def _check_collections(
    pack: PackContents, task: Task, rule: Any, entry: Document, at: Place
) -> None:
    """No tool can add a collection, so a misspelt one would fail everyone, or guard nothing."""
    known = {*pack.shared_state(task.initial_state_ref).collections, *task.records}
    for name in _collections_named(rule):
        if name not in known:
            problem = f"the starting state has no collection '{name}'. {suggest(name, known)}"
            raise entry.error(at, problem)


def _collections_named(rule: Any) -> Iterator[str]:
    if isinstance(rule, Goal):
        yield from (*rule.records, *rule.added, *rule.removed)
    elif isinstance(rule, Statement):
        if rule.added_id is not None:
            yield rule.added_id
        for option in rule.any_of or ():
            yield from _collections_named(option)
