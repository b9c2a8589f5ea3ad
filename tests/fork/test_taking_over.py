"""How each kind of agent is fitted to what was done before the step, and where the user stands."""

import json

import pytest

from tests.support.cli import orchestrate, results, write_lines
from tests.support.forking import RECORDING, REFERENCE, forker, function_of
from tests.support.packs import deposit_task, write_pack
from tests.support.services import Service

TOOLS = '''
@world.tool
def issue(state: State) -> dict:
    """Make up a code."""
    return {"code": "ZX" + str(7919 * 104729)}


@world.tool
def redeem(state: State, code: str) -> float:
    """Pay in what a code is worth."""
    if code != "ZX" + str(7919 * 104729):
        raise ToolError("No such code.")
    state.accounts.require("a")["balance"] += 5
    return 5


@world.tool(actor="user")
def pay_in(state: State, amount: float) -> str:
    """Pay at the counter."""
    state.accounts.require("a")["balance"] += amount
    return "Paid."
'''
CODE = "ZX829348951"
READ, FINISH = {"tool": "balance", "args": {"account": "a"}}, {"tool": "finish"}
ASK, DONE = {"say": "Please pay in."}, {"say": "It is paid."}
USER = {
    "reason": "I want 5 in my account.",
    "actions": [{"name": "pay_in", "tool": "pay_in", "args": {"amount": 5}}],
}


def pay(amount):
    return {"tool": "deposit", "args": {"account": "a", "amount": amount}}


def user_pays(amount):
    return {"tool": "pay_in", "args": {"amount": amount}, "actor": "user"}


CASES = {
    "overpays": ("pay", [READ, pay(50), DONE]),
    "in parts": ("pay", [READ, pay(2), READ, pay(3), DONE]),
    "pays twice": ("pay", [pay(5), pay(5), DONE]),
    "forgets": ("pay", [READ, {"say": "I cannot."}]),
    "finishes": ("pay", [READ, pay(5), FINISH]),
    "redeems": ("pay", [{"tool": "issue"}, {"tool": "redeem", "args": {"code": CODE}}]),
    "dawdles": ("short", [READ, READ]),
    "asks": ("talk", [READ, ASK, DONE]),
    "chats": ("talk", [{"say": "Hello."}, {"say": "One moment."}, READ]),
    "both sides": ("talk", [ASK, user_pays(1), user_pays(40)]),
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("origin")
    tasks = [
        deposit_task(),
        deposit_task("short", limits={"steps": 2}),
        deposit_task("talk", user=USER, limits={"turns": 2}),
    ]
    pack = write_pack(folder / "pack", tasks, TOOLS, sensitive=["code"])
    lines = [{"case": case, "task_id": t, "steps": steps} for case, (t, steps) in CASES.items()]
    script = write_lines(folder / "script.jsonl", lines)
    orchestrate("eval", pack, "--script", script, "--runtime", "process", "--out", folder / "run")
    return folder / "run"


@pytest.fixture(scope="module")
def fork(run):
    with forker(run) as forking:
        yield forking


def calls(runner):
    return [(line.tool, *line.args.values())[::2] for line in runner.evidence.trace]


def balance(runner):
    return runner.evidence.last_state["accounts"]["a"]["balance"]


@pytest.mark.parametrize(
    ("agent", "how"),
    [
        ([READ, pay(5), DONE], "caught_up"),
        ([pay(5), DONE], "steps"),
        (function_of([READ, pay(5), DONE]), "caught_up"),
        (function_of([pay(5), DONE]), "unaware"),
    ],
)
def test_a_corrected_agent_passes_whether_or_not_it_starts_from_the_top(fork, agent, how):
    runner = fork("overpays", 2, agent)
    assert calls(runner) == [("balance",), ("deposit", 5)]
    assert (runner.verdict.passed, runner.entry.fork.took_over) == (True, how)


@pytest.mark.parametrize("form", [list, function_of])
def test_a_correction_that_only_drops_a_second_write_passes(fork, form):
    assert calls(fork("pays twice", 2, form([pay(5), DONE]))) == [("deposit", 5)]


def test_a_mistake_before_the_step_stays(fork):
    runner = fork("overpays", 3, REFERENCE)
    assert (balance(runner), runner.verdict.passed) == (65, False)


def test_the_reference_does_not_repeat_a_write_that_another_route_made(fork):
    assert calls(fork("finishes", 3, REFERENCE)) == [("balance",), ("deposit", 5), ("finish",)]


@pytest.mark.parametrize("form", [list, function_of])
def test_remaining_steps_may_begin_with_an_earlier_read(fork, form):
    runner = fork("in parts", 3, form([READ, pay(3)]))
    assert calls(runner) == [("balance",), ("deposit", 2), ("balance",), ("deposit", 3)]


def test_a_function_that_reads_its_history_is_live_at_once(fork):
    seen = []

    async def play(seat):
        seen.extend(seat.history)
        seen.append((await seat.call("balance", account="a")).result)
        await seat.call("deposit", account="a", amount=2)

    runner = fork("in parts", 3, play)
    assert [message["role"] for message in seen[:-1]] == ["user", *["assistant", "tool"] * 2]
    assert json.loads(seen[3]["tool_calls"][0]["function"]["arguments"]) == pay(2)["args"]
    assert (seen[4]["content"], seen[-1]) == ("12.0", 12)
    assert (balance(runner), runner.entry.fork.took_over) == (14, "history")


def test_a_failure_after_a_write_that_the_agent_knew_nothing_of_is_not_scored(fork):
    runner = fork("finishes", 3, function_of([pay(5)]))
    assert (balance(runner), runner.verdict, runner.ending.stop) == (20, None, "repeated_write")
    assert "Step 3 repeats the deposit of step 2" in runner.ending.detail


@pytest.mark.parametrize("steps", [[READ, pay(5), pay(5)], [pay(4)]])
def test_any_other_failure_of_a_function_without_its_history_is_its_own(fork, steps):
    assert fork("finishes", 3, function_of(steps)).verdict.passed is False


def test_a_service_that_has_read_its_history_answers_for_a_repeated_write(run, tmp_path):
    def answer(turn):
        trial = turn["episode_id"][-1]
        if trial == "1":
            assert turn.history()[-2]["tool_calls"][0]["function"]["name"] == "deposit"
        if trial != "3":
            turn.call("balance", account="a")
        turn.call("deposit", account="a", amount=5)
        return {"message": DONE["say"]}

    with Service(answer) as service:
        flags = "--at", 3, "--agent", service.url, "--trials", 3, "--out", tmp_path / "fork"
        orchestrate("fork", run, "finishes", *flags, expect=3)
    orchestrate("rescore", tmp_path / "fork", "--out", tmp_path / "again", expect=3)
    for folder in ("fork", "again"):
        every = sorted(results(tmp_path / folder).items())
        assert [(r["passed"], r["steps"], r["fork"]["took_over"]) for _, r in every] == [
            (False, 4, "history"),
            (True, 2, "caught_up"),
            (None, 3, "unaware"),
        ]


def test_past_the_last_step_the_closing_words_are_said_anew(fork):
    assert fork("forgets", 2, [READ, pay(5), DONE]).evidence.said() == ["It is paid."]
    assert fork("forgets", 2, [pay(5), DONE]).evidence.said() == ["I cannot.", "It is paid."]


def test_doing_nothing_earns_only_what_was_done_before(fork):
    assert fork("finishes", 2, []).verdict.passed is False


def test_after_a_terminal_tool_no_agent_is_asked(fork):
    runner = fork("finishes", 4, function_of([pay(1)]))
    assert (runner.ending.stop, balance(runner)) == ("terminal_tool", 15)
    assert runner.entry.fork.took_over == "too_late"


def test_earlier_steps_and_turns_count_toward_the_limits(fork):
    assert fork("dawdles", 3, [pay(5)]).ending.stop == "step_limit"
    assert fork("chats", 2, function_of([DONE])).ending.stop == "turn_limit"


def test_a_masked_value_that_the_world_made_up_is_put_back(run, fork):
    assert CODE not in (run / "episodes/pay.6/trace.jsonl").read_text()
    assert balance(fork("redeems", 3, RECORDING)) == 15


def test_the_user_does_not_act_twice_and_remembers_having_acted(fork):
    runner = fork("asks", 3, function_of([READ, ASK, {"say": "Did you pay in?"}]))
    assert balance(runner) == 15
    assert runner.evidence.conversation[-1].text.startswith("Yes, I have.")


def test_at_a_step_of_the_users_the_agent_asks_anew(fork):
    async def play(seat):
        assert seat.history[-1]["role"] == "tool"
        await seat.call("deposit", account="a", amount=5)

    assert calls(fork("asks", 2, play)) == [("balance",), ("deposit", 5)]


@pytest.mark.parametrize("steps", [[ASK, user_pays(1), user_pays(4)], [user_pays(4)]])
def test_a_script_can_correct_a_step_of_the_users(fork, steps):
    runner = fork("both sides", 2, steps)
    assert (balance(runner), runner.evidence.said()) == (15, [ASK["say"]])
