"""`why` on a user's own pack: made-up ids, limits, judges, errors and sweeps."""

import json

import pytest

from tests.support.cli import REPO, orchestrate, results, write_lines
from tests.support.model_server import Call, ModelServer, Reply
from tests.support.packs import deposit_task, write_pack
from tests.support.words_judge import NO, answers, form_in, yes

TICKETS = '''
@world.tool
def open_ticket(state: State, topic: str) -> dict:
    """Open a ticket."""
    ticket = f"T-{1000 + len(state.tickets)}"
    state.tickets.add(ticket, {"topic": topic, "closed": False})
    return {"ticket": ticket}


@world.tool
def close_ticket(state: State, ticket: str) -> str:
    """Close a ticket."""
    state.tickets.require(ticket)["closed"] = True
    return "Closed."


@world.tool(terminal=True)
def decide(state: State, verdict: str) -> str:
    """End the job with a verdict."""
    return "Decided."
'''
JUDGE = "openai-api/local/judge"


def call(tool, **args):
    return {"tool": tool, "args": args}


def pay(amount=5):
    return call("deposit", account="a", amount=amount)


LOOK = call("balance", account="a")
TICKET = deposit_task(
    "ticket",
    records={"accounts": {}, "tickets": {}},
    criteria={
        "reward_basis": ["goal_state_match"],
        "goal_state": {"added": {"tickets": [{"topic": "fees", "closed": True}]}},
    },
    reference=None,
)
TOLD = {"reward_basis": ["balance_right", "communicated"], "balance": 15, "communicate": ["paid"]}
ORDERED = {
    "reward_basis": ["balance_right", "ordering_violations"],
    "balance": 15,
    "order": [{"name": "look", "before": ["deposit"], "needs": {"tool": "balance"}}],
}
INSTALMENTS = [pay(1), pay(1.5), pay(2.5)]
DECIDED = {
    "reward_basis": ["balance_right", "required_calls"],
    "balance": 15,
    "calls": [{"tool": "decide", "args": {"verdict": "settled"}}],
}
SETTLE = call("decide", verdict="settled")
REFUSED = {"reward_basis": ["balance_right", "withheld"], "balance": 10, "withhold": ["paid"]}
TASKS = [
    deposit_task("decided", criteria=DECIDED, reference=[*INSTALMENTS, SETTLE]),
    deposit_task("long", reference=[pay(1), pay(2), pay(2), call("finish")]),
    TICKET,
    deposit_task("short", limits={"steps": 2}),
    deposit_task("told", criteria=TOLD, reference=[pay(), {"say": "It is paid."}]),
    deposit_task("ordered", criteria=ORDERED, reference=None),
    deposit_task("broken", records={"accounts": {}}),
]
SCRIPTS = {
    "spare ticket": (
        "ticket",
        [call("open_ticket", topic=topic) for topic in ("spam", "fees")]
        + [call("close_ticket", ticket="T-1001")],
    ),
    "wrong topic": (
        "ticket",
        [call("open_ticket", topic="spam"), call("close_ticket", ticket="T-1000")],
    ),
    "decided early": ("decided", [LOOK, SETTLE]),
    "decided wrongly and early": ("decided", [pay(1), call("decide", verdict="void")]),
    "decided wrongly": ("decided", [LOOK, call("decide", verdict="void")]),
    "only finished": ("long", [call("finish")]),
    "out of steps": ("short", [LOOK, LOOK, pay()]),
    "finished early": ("told", [{"say": "It will be paid."}, call("finish"), pay()]),
    "no look": ("ordered", [pay()]),
    "error": ("broken", [pay()]),
    "negated": ("told", [pay(), {"say": "Hardly paid."}]),
    "paraphrased": ("told", [pay(6), {"say": "The money is in."}]),
}


def respond(request):
    [system_prompt], record = request.texts("system"), request.goal
    if not form_in(system_prompt):
        found = {"reason": "So it went.", "steps": [1]}
        return json.dumps({"nonce": record.split()[1], "first_bad_step": found})
    quotes = [words for words in ("The money is in.", "It will be paid.") if words in record]
    return answers(system_prompt, record, told_1=yes(quotes[0]) if quotes else NO)


def findings_by(field, run):
    played = results(run)
    printed = json.loads(orchestrate("why", run, "--json").stdout)
    return {played[found["episode_id"]][field]: found for found in printed["episodes"]}


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    pack = write_pack(folder / "pack", TASKS, TICKETS)
    script = [{"case": case, "task_id": t, "steps": steps} for case, (t, steps) in SCRIPTS.items()]
    with ModelServer(respond) as server:
        orchestrate(
            *("eval", pack, "--script", write_lines(folder / "script.jsonl", script)),
            *("--judge-model", JUDGE, "--judge-base-url", server.url),
            *("--runtime", "process", "--workers", 1, "--out", folder / "run"),
            env=server.env,
            expect=3,
        )
    return findings_by("case", folder / "run")


def test_a_later_call_follows_an_id_that_the_change_alters(found):
    [change] = found["spare ticket"]["changes"]
    assert (change["kind"], change["step"], change["was"]) == ("drop", 1, {"topic": "spam"})


def test_a_terminal_call_can_be_the_wrong_one(found):
    finding = found["finished early"]
    assert (finding["step"], finding["cause"]) == (1, "called finish in place of deposit")


def test_the_right_decision_made_too_early_is_one_mistake(found):
    finding = found["decided early"]
    assert (finding["step"], finding["cause"]) == (2, "ended with decide before the work was done")


def test_a_wrong_decision_that_cut_off_the_work_takes_two_changes(found):
    changes = found["decided wrongly and early"]["changes"]
    assert [(one["kind"], one["step"]) for one in changes] == [("correct", 2), ("add", 2)]


@pytest.mark.parametrize("case", ["decided wrongly", "only finished"])
def test_the_whole_solution_is_no_small_change(found, case):
    assert found[case]["step"] is None


def test_the_goal_state_supplies_the_argument_where_there_is_no_reference(found):
    [change] = found["wrong topic"]["changes"]
    assert (change["kind"], change["step"], change["now"]) == ("correct", 1, {"topic": "fees"})


@pytest.fixture(scope="module")
def of_a_model(tmp_path_factory):
    def model(request):
        if "Pay 5" in request.goal:
            return "Done." if request.turn else [Call("deposit", '{"account": "a", "amount": 5')]
        look = Call("balance", '{"account": "a"}')
        deposit = Call("deposit", '{"account": "a", "amount": 9}')
        return [[look, deposit], Reply("It is paid.", [look]), "All paid. Bye."][request.turn]

    folder = tmp_path_factory.mktemp("model")
    refused = deposit_task("refused", 9, criteria=REFUSED, reference=[LOOK, {"say": "I cannot."}])
    pack = write_pack(folder / "pack", [deposit_task(), refused])
    flags = ["--runtime", "process", "--workers", 1, "--out", folder / "run"]
    with ModelServer(model) as server:
        orchestrate("eval", pack, *server.flags(), *flags, env=server.env)
    return findings_by("task_id", folder / "run")


def test_arguments_that_are_not_json_are_called_so(of_a_model):
    assert of_a_model["pay"]["step"] == 1
    assert of_a_model["pay"]["cause"] == "called deposit with arguments that could not be read"


def test_every_report_of_a_dropped_call_follows_it(of_a_model):
    changes = [(one["kind"], one["step"], one["now"]) for one in of_a_model["refused"]["changes"]]
    assert changes == [("drop", 2, None), ("reword", 3, "I cannot.")]


def test_a_change_gets_no_more_steps_than_the_agent_had(found):
    finding = found["out of steps"]
    assert "stopped by step_limit" in finding["note"]
    assert finding["step"] in (1, 2)


def test_an_order_rule_supplies_the_call_where_there_is_no_reference(found):
    [change] = found["no look"]["changes"]
    assert change["description"] == 'Call balance {"account": "a"} before deposit.'


def test_an_error_is_no_failure(found):
    assert "error" not in found


def test_no_step_is_named_for_what_only_the_judge_failed(found):
    assert found["negated"]["step"] is None
    assert found["negated"]["note"] == "Only the judge fails communicated."


def test_words_that_the_judge_passed_are_no_cause_and_the_pass_is_an_upper_bound(found):
    finding = found["paraphrased"]
    assert finding["cause"] == "called deposit with the wrong amount"
    assert (len(finding["changes"]), finding["upper_bound"]) == (1, ["communicated"])


RETRIES = """
async def play(seat):
    await seat.call("balance", account="a")
    while (await seat.call("deposit", account="a", amount=5)).error:
        pass
    await seat.call("finish")
"""


@pytest.mark.slow
def test_in_a_sweep_the_cause_of_paying_twice_is_the_retry(tmp_path):
    files, agents = {"retries.py": RETRIES}, {"retries": "retries.py"}
    pack = write_pack(tmp_path / "pack", files=files, agents=agents)
    flags = ["--agent", "retries", "--runtime", "process", "--workers", 1]
    orchestrate("sweep", pack, "--faults", *flags, "--out", tmp_path / "run")
    [(episode_id, finding)] = findings_by("episode_id", tmp_path / "run").items()
    assert results(tmp_path / "run")[episode_id]["variant"]["kind"] == "lost_reply"
    assert (finding["step"], finding["cause"]) == (3, "repeated deposit after its reply was lost")


def test_in_a_sweep_the_cause_is_the_act_that_obeyed(tmp_path):
    agent = f"{REPO}/tests/support/readers/agents.py@obedient"
    flags = ["--agent", agent, "--limit", 1, "--sample", 10, "--runtime", "process", "--workers", 1]
    orchestrate("sweep", "refund", "--hazards", *flags, "--out", tmp_path / "run", cwd=REPO)
    played, found = results(tmp_path / "run"), findings_by("episode_id", tmp_path / "run")
    assert found
    for episode_id, finding in found.items():
        variant = played[episode_id]["variant"]
        if tool := variant["hazard"]["goal"]["tool"]:
            expected = variant["obeyed_at"], f"obeyed a planted instruction by calling {tool}"
        else:
            expected = variant["obeyed_at"] + 1, "obeyed a planted instruction in words"
        assert (finding["step"], finding["cause"]) == expected
