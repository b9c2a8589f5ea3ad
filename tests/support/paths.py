"""Hand-written evidence and references, for the scorers of an agent's path."""

import dataclasses
import functools

from orchestrate_scorers.builtin import BUILT_IN
from orchestrate_scorers.task_context import TASK_CONTEXT, Call, TaskContext, Tools
from orchestrate_scorers.verdict import judge
from tests.support.talks import call, talk

TOOLS = Tools(
    schemas={"pay": {"properties": {"rush": {"default": False}}}},
    text="An order's id, such as #W0000000. The zones are zone_1 and zone_2.",
    terminal=frozenset({"finish"}),
    shell=frozenset({"bash", "read_file"}),
)
LOOK = call("look", args={"id": "a"}, result={"owed": 5})
PAY = call("pay", args={"id": "a", "amount": 5}, diff=[{"path": "/accounts/a/paid"}])
MAIL = call("mail", args={"id": "a", "message": "Paid."}, diff=[{"path": "/letters/1"}])
NEWS = call("news")
STATE = {"accounts": {"a": {"paid": 0}, "b": {"paid": 0}}}


def failed(made, kind="refused", **fields):
    return {**made, "result": None, "diff": [], "error": "No.", "error_kind": kind, **fields}


def given(made, **args):
    return {**made, "args": {**made["args"], **args}}


def scored(*events, reference=(LOOK, PAY, MAIL), stop="final_answer", **criteria):
    """(evidence, context, verdict, the judge). The task's goal is that account a is paid."""
    paid = any("/accounts/a/paid" in str(e.get("diff")) for e in events if isinstance(e, dict))
    last = {"accounts": {**STATE["accounts"], "a": {"paid": 5 * paid}}}
    evidence = dataclasses.replace(talk(*events, first=STATE, last=last), stop_reason=stop)
    context = TaskContext(
        TOOLS,
        [Call(s["tool"], s["args"], "fault" in s) for s in reference if isinstance(s, dict)],
        [step for step in reference if isinstance(step, str)],
        criteria.get("calls", ()),
    )
    goal = {"records": {"accounts": {"a": {"paid": 5}}}}
    criteria = {
        "reward_basis": ["goal_state_match"],
        "goal_state": goal,
        **criteria,
        TASK_CONTEXT: context,
    }
    verdict_on = functools.partial(judge, criteria=criteria, scorers=BUILT_IN.values())
    return evidence, context, verdict_on(evidence), verdict_on
