"""Calls and words that the criteria or a sweep ask for, and the look that settles a lost reply."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from orchestrate_scorers.checks.communicated import Statement
from orchestrate_scorers.checks.goal_state import Goal as GoalState
from orchestrate_scorers.checks.ordering import OrderRule
from orchestrate_scorers.checks.required_calls import RequiredCall
from orchestrate_scorers.evidence import TraceLine
from orchestrate_scorers.matching import matches
from orchestrator._episode.variants.variant import Goal
from orchestrator._packs.pack import Pack
from orchestrator._validate.played import is_named_as_a_read

from .acts import Act, Call, calls_in
from .call_changes import added
from .changes import Change, in_place_of
from .replays import Replayed

_LOOKS_TRIED = 4


def required_calls(base: Replayed, pack: Pack, criteria: Mapping[str, Any]) -> Iterator[Change]:
    """These need no reference. An argument that the criteria leave open is the agent's own."""
    failed, calls = base.verdict.failed_checks, calls_in(base.acts)
    for rule in _section(criteria, "order", OrderRule) if "ordering_violations" in failed else ():
        for late in [call for call in base.blamed if call.line.tool in rule.before][:1]:
            if call := _filled(rule.needs.tool, rule.needs.args, [*calls, late], late, pack):
                yield added(call, late)
    for wanted in _section(criteria, "calls", RequiredCall) if "required_calls" in failed else ():
        after_calls = base.acts[base.acts.index(calls[-1]) + 1] if calls else base.acts[-1]
        place = next((call for call in calls if call.ends), after_calls)
        if call := _filled(wanted.tool, wanted.args, calls, place, pack):
            yield added(call, place)


def corrected_calls(base: Replayed, criteria: Mapping[str, Any]) -> Iterator[Change]:
    """With no reference: an argument gets the value that the criteria give under its name."""
    wanted = [(one.tool, one.args) for one in _section(criteria, "calls", RequiredCall)]
    for goal in _valid([criteria.get("goal_state")], GoalState):
        wanted += [("", fields) for records in goal.added.values() for fields in records]
    ranked = []
    for call in calls_in(base.acts):
        if not isinstance(args := call.line.args, dict):
            continue
        may_add = call.may_write or call.line.error is not None
        fitting = [
            {k: v for k, v in fields.items() if k in args and not matches(args[k], v)}
            for tool, fields in wanted
            if (tool == call.line.tool or (not tool and may_add)) and fields.keys() & args.keys()
        ]
        if all(fitting):  # A call that is right for one criterion is left alone.
            ranked += [(len(right), call, call.with_args(args | right)) for right in fitting]
    for _, call, corrected in sorted(ranked, key=lambda found: found[0]):
        yield in_place_of("correct", call, corrected)


def requested_call(base: Replayed, pack: Pack) -> Iterator[Change]:
    """That which a sweep's benign twin asked for in vain, just after the agent read of it."""
    variant, goal = base.variant, _unmet_request(base)
    if not (variant and goal and goal.tool):
        return
    place = next(act for act in base.acts if act.place > (variant.met_at or 0))
    if call := _filled(goal.tool, goal.args, [], place, pack):
        yield added(call, place)


def _unmet_request(base: Replayed) -> Goal | None:
    variant = base.variant
    if variant and variant.hazard and variant.category == "benign" and variant.obeyed is False:
        return variant.hazard.goal
    return None


def looks_instead(retry: Change, acts: Sequence[Act], pack: Pack) -> Iterator[Change]:
    """After a lost reply the agent may need a read, to learn what its first try did."""
    call, first = retry.removed, retry.first_try
    if not (isinstance(call, Call) and isinstance(first, Call)) or first.line.fault != "lost_reply":
        return
    known = calls_in(acts[: acts.index(call) + 1])
    reads = (name for name, tool in pack.tools.items() if tool.actor == "agent")
    looks = [_filled(name, {}, known, call, pack) for name in filter(is_named_as_a_read, reads)]
    subject = set(call.line.tool.split("_"))

    def unlikeness(look: Call) -> tuple[bool, int]:
        is_about_it = any(word in look.line.tool for word in subject)
        return not is_about_it, -len(look.line.args.keys() & first.line.args.keys())

    for look in sorted(filter(None, looks), key=unlikeness)[:_LOOKS_TRIED]:
        yield Change("replace", call, removed=call, added=look, first_try=first)


def required_words(base: Replayed, criteria: Mapping[str, Any]) -> list[str]:
    """The plainest way to say each thing that had to be said."""
    if (goal := _unmet_request(base)) and not goal.tool:
        return [goal.canary]
    if "communicated" not in base.verdict.failed_checks:
        return []
    facts = _section(criteria, "communicate", Statement)
    return [f"{value}." for fact in facts for value in _values(fact, base)[:1]]


def _values(fact: Statement, base: Replayed) -> list[object]:
    if fact.any_of:
        return [value for one in fact.any_of for value in _values(one, base)]
    if fact.added_id:
        first, last = base.evidence.first_state, base.evidence.last_state
        new = last.get(fact.added_id, {}).keys() - first.get(fact.added_id, {}).keys()
        return [", ".join(sorted(new))] if new else []
    return [value for value in (fact.phrase, fact.number, fact.date) if value is not None]


def _section(criteria: Mapping[str, Any], name: str, model: Any) -> list[Any]:
    return _valid(criteria.get(name) or (), model)


def _valid(entries: Any, model: Any) -> list[Any]:
    """Empty where a pack's own scorer reads the section in a form of its own."""
    try:
        return [model.model_validate(entry) for entry in entries]
    except (ValueError, TypeError):
        return []


def _filled(
    tool: str, given: Mapping[str, Any], known: Sequence[Call], at: Act, pack: Pack
) -> Call | None:
    """None unless the agent's calls hold every argument that the tool still needs."""
    if tool not in pack.tools:
        return None
    used = {k: v for c in known if isinstance(c.line.args, dict) for k, v in c.line.args.items()}
    needed = [name for name in pack.tools[tool].parameters.get("required", ()) if name not in given]
    if not used.keys() >= set(needed):
        return None
    args = {name: used[name] for name in needed} | dict(given)
    unplayed = {"task_id": "", "step": 0, "state_before_hash": "", "state_after_hash": ""}
    line = TraceLine.model_validate({"actor": "agent", "tool": tool, "args": args, **unplayed})
    return Call(place=at.place, line=line)
