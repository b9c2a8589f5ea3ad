"""A result file as a plan: an episode for each simulation."""

import collections
from dataclasses import dataclass
from pathlib import Path

from orchestrate_scorers.evidence import Actor
from orchestrator._episode.job import Entry
from orchestrator._episode.plain_values import UnusableArguments, plain_json
from orchestrator._episode.recorded import Recorded, RecordedCall, RecordedMessage
from orchestrator._errors import InputError
from orchestrator._packs.pack import Pack
from orchestrator._settings import Selection
from orchestrator._simulator.own_prompt import as_turn
from orchestrator._store.manifest import TranscriptsStamp

from ..plan import choose, episode_id
from . import task_changes
from .result_file import Call, Message, ResultFile, Simulation, read_results

_STOP_WORDS = ("###STOP###", "###TRANSFER###", "###OUT-OF-SCOPE###")
_TRIMMED = "characters trimmed for size ...]"
_USUAL_LIMITS = {"max_steps": 200, "max_errors": 10}


@dataclass(frozen=True)
class Transcripts:
    """The plan that a result file gives, and what a manifest says of that file."""

    plan: list[Entry]
    stamp: TranscriptsStamp
    digest: str


def transcripts_plan(pack: Pack, selection: Selection, script: Path, seed: int) -> Transcripts:
    file, tasks = read_results(script), pack.tasks(seed)
    info, simulations = file.results.info, file.results.simulations
    changes = {
        task.id: task_changes.changes(task, tasks[task.id])
        for task in file.results.tasks
        if task.id in tasks
    }
    named = {one.task_id for one in simulations}
    _require_fit(pack, file, named & tasks.keys(), changes)
    chosen = choose(pack, [task for task in tasks.values() if task.id in named], selection)
    places = {task_id: place for place, task_id in enumerate(chosen)}
    is_solo = "solo" in info.agent_info.implementation or "dummy" in info.user_info.implementation
    histories = {task.id: len(task.initial_state.message_history) for task in file.results.tasks}

    def messages(simulation: Simulation) -> list[RecordedMessage]:
        # A task's history is in its starting state already.
        given = histories.get(simulation.task_id, 0)
        spoken = _spoken(simulation.messages[given:])
        if is_solo:
            return [_solo_message(one, pack) for one in spoken]
        if not given and spoken and spoken[0].role == "assistant" and not spoken[0].tool_calls:
            del spoken[0]  # The greeting that τ² puts in every agent's mouth.
        return [_message(one) for one in spoken]

    plan = [
        Entry(
            episode_id=episode_id(one.task_id, trial),
            task_id=one.task_id,
            trial=trial,
            seed=seed,
            case=one.id or None,
            steps=messages(one),
            steps_only=True,
            recorded=_recorded(one),
        )
        for trial, one in _with_trials(simulations)
        if one.task_id in places
    ]
    plan.sort(key=lambda entry: (entry.trial, places[entry.task_id]))
    changed = collections.defaultdict(list)
    for task_id in chosen:
        for part in changes.get(task_id, []):
            changed[part].append(task_id)
    stamp = TranscriptsStamp(
        file=script.resolve().name,
        agent=info.agent_info.llm or info.agent_info.implementation or "an unnamed agent",
        user=None if is_solo else info.user_info.llm or "an unnamed model",
        left_out=sorted(name[:200] for name in named - tasks.keys()),
        changed=dict(sorted(changed.items())),
        cautions=_cautions(file, is_solo),
    )
    return Transcripts(plan, stamp, file.digest)


def _require_fit(
    pack: Pack, file: ResultFile, shared: set[str], changes: dict[str, list[str]]
) -> None:
    """Domains number their tasks alike, so an id shows nothing."""
    domain = file.results.info.environment_info.domain_name
    same_scenario = any(task_changes.SCENARIO not in parts for parts in changes.values())
    if not same_scenario and domain.lower() not in pack.name.lower():
        raise InputError(
            f"{file.path}: its transcripts are of the domain {domain}, and none of its tasks is "
            f"one of {pack.name}'s. Give the pack that `orchestrate import tau2` makes of {domain}."
        )
    if not shared:
        example = file.results.simulations[0].task_id[:80]
        raise InputError(
            f"{file.path}: {pack.name} has none of its tasks, such as '{example}'. "
            "Import the version of the domain that it was made with."
        )


def _with_trials(simulations: list[Simulation]) -> list[tuple[int, Simulation]]:
    """The file's own trials, counted from 1, so that two files pair. A repeat gets the next free one."""
    numbers = {trial: n for n, trial in enumerate(sorted({one.trial for one in simulations}), 1)}
    last: dict[str, int] = {}
    numbered = []
    for one in sorted(simulations, key=lambda one: one.trial):
        last[one.task_id] = max(numbers[one.trial], last.get(one.task_id, 0) + 1)
        numbered.append((last[one.task_id], one))
    return numbered


def _recorded(simulation: Simulation) -> Recorded:
    reward = simulation.reward_info.reward
    return Recorded(
        termination_reason=simulation.termination_reason,
        passed=None if reward is None else abs(reward - 1) <= 1e-6,
        db_match=simulation.reward_info.db_check.db_match,
    )


def _spoken(messages: list[Message]) -> list[Message]:
    return [one for one in messages if one.role in ("assistant", "user")]


def _message(message: Message) -> RecordedMessage:
    role: Actor = "user" if message.role == "user" else "agent"
    if role == "user" and not message.tool_calls:
        turn = as_turn(message.content, _STOP_WORDS)
        return RecordedMessage(role=role, text=turn.text, leaves=turn.leaves, marks=turn.marks)
    calls = [_call(call, role) for call in message.tool_calls]
    return RecordedMessage(role=role, text=message.content, calls=calls)


def _solo_message(message: Message, pack: Pack) -> RecordedMessage:
    """With no user, the agent has both sides' tools, and ends by calling `done`."""
    users = {name for name, tool in pack.tools.items() if tool.actor == "user"}
    calls = [
        _call(call, "user" if call.name in users else "agent")
        for call in message.tool_calls
        if call.name != "done"
    ]
    text = message.content.replace(_STOP_WORDS[0], "")
    return RecordedMessage(role="agent", text=text, calls=calls)


def _call(call: Call, actor: Actor) -> RecordedCall:
    try:
        return RecordedCall(tool=call.name, args=plain_json(call.arguments), actor=actor)
    except UnusableArguments as problem:
        return RecordedCall(tool=call.name, args=None, actor=actor, unusable=str(problem))


def _cautions(file: ResultFile, is_solo: bool) -> list[str]:
    info, cautions = file.results.info, []
    if is_solo:
        cautions.append(
            "The agent worked with no user, and had the user's tools too. "
            "Its calls of those are shown as the user's."
        )
    if info.agent_info.implementation.endswith("_gt"):
        cautions.append("The agent was told each task's solution.")
    for name, usual in _USUAL_LIMITS.items():
        if (limit := getattr(info, name)) not in (None, usual):
            cautions.append(f"They were made with {name} {limit}, where τ²'s default is {usual}.")
    said = (message for one in file.results.simulations for message in _spoken(one.messages))
    if any(_TRIMMED in message.content for message in said):
        cautions.append("Some messages were cut to make the file smaller, which can fail a task.")
    return cautions
