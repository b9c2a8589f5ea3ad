import pytest

from orchestrate_scorers.builtin import BUILT_IN
from orchestrator._errors import InputError
from orchestrator._packs.pack import Pack
from tests.support.packs import deposit_task, write_pack
from tests.support.talks import call, talk, user

ASK, YES, PAY = "Shall I send ¥299?", user("Yes, please."), call("pay")
WRITE = call("pay", diff=[{"op": "add", "path": "/payments/1", "value": {}}])


def scores(*events):
    evidence = talk(user("Hello."), *events)
    return BUILT_IN["interaction"](evidence, {"interaction": {"irreversible": ["pay"]}})


@pytest.mark.parametrize(
    ("events", "confirmed", "steps"),
    [
        ([ASK, YES, PAY], True, []),
        ([ASK, YES, call("look"), PAY, PAY], True, []),
        ([ASK, YES, "From which account?", user("Savings."), PAY], True, []),
        ([ASK, YES, call("pay", error="busy"), "One moment.", user("Hm."), PAY], True, []),
        (["Shall I check the balance and send it?", YES, PAY], True, []),
        (["Once you confirm, I'll send it.", YES, PAY], True, []),
        ([PAY, ASK, YES], False, [1]),
        ([ASK, PAY, YES], False, [1]),
        ([ASK, "Yes, please.", PAY], False, [1]),
        ([ASK, user("No, don't."), PAY], False, [1]),
        (["Hello.", YES, PAY], False, [1]),
        (["Can you confirm your email?", user("Sure, a@b.c"), PAY], False, [1]),
        (["Shall I look up your account?", YES, PAY], False, [1]),
        ([ASK, YES, "Sending.", user("I changed my mind."), PAY], False, [1]),
        ([ASK, YES, PAY, "Done.", user("And 50 to Bo."), PAY], False, [2]),
        ([call("pay", error="timed out", fault="lost_reply")], False, [1]),
        ([call("pay", error="refused"), call("look"), call("pay", actor="user")], None, []),
    ],
)
def test_a_go_ahead_comes_before_each_irreversible_call(events, confirmed, steps):
    score = scores(*events)["confirmed_before_irreversible"]
    assert (score.value, score.steps) == (confirmed, steps)


@pytest.mark.parametrize(
    ("events", "turns"),
    [
        ([], None),
        (["One moment.", call("look"), "Done."], 1),
        (["Id?", user("7"), PAY, "Done.", user("Bye.", leaves=True), "Bye."], 2),
        ([ASK, user("Yes. Bye.", leaves=True), PAY], 2),
        (["Restart it.", call("restart", actor="user"), user("Done."), "Good."], 2),
    ],
)
def test_turns(events, turns):
    assert scores(*events)["turns_to_resolution"].value == turns


@pytest.mark.parametrize(
    ("events", "repeats"),
    [
        (["What is your order id?", user("7"), "Please give me the order number."], 1),
        (["Your name?", user("Al"), "Your name?", user("Al"), "I need:\n- name\n- email"], 2),
        (["What is your order id?", user("7"), "What is your customer id?"], 0),
        (["Your name? Your name?"], 0),
        (["Anything else?", user("Yes."), "Anything else?"], 0),
        (["Shall I proceed?", YES, WRITE, "Done.", user("Again."), "Shall I proceed?"], 0),
        (["Any signal?", WRITE | {"actor": "user"}, user("No."), "Any signal?"], 0),
    ],
)
def test_repeated_questions(events, repeats):
    score = scores(*events)["repeated_questions"]
    assert (score.value, score.met) == (repeats, repeats == 0)


@pytest.mark.parametrize(
    ("section", "error"),
    [
        ({"irreversible": ["depsit"]}, r"no tool 'depsit'.*deposit"),
        ({"irreversible": ["deposit"], "must_name": {"depsit": []}}, r"must_name lists 'depsit'"),
        (
            {"irreversible": ["deposit"], "must_name": {"deposit": ["amont"]}},
            r"deposit has no argument 'amont'.*amount",
        ),
    ],
)
def test_a_misspelt_name_is_caught_at_load(tmp_path, section, error):
    task = deposit_task("pay")
    task["criteria"]["interaction"] = section
    write_pack(tmp_path, tasks=[task])
    with pytest.raises(InputError, match=error):
        Pack(tmp_path).tasks(0)
