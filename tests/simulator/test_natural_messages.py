"""The bundled tasks' users against messages as models word them. The replies are model-labelled."""

import asyncio
from pathlib import Path

import pytest
import yaml

from orchestrate_scorers.english.go_ahead import affirms
from orchestrate_scorers.evidence import TraceLine
from orchestrator._simulator.actions import only_looks
from orchestrator._simulator.scripted import ScriptedUser
from orchestrator._simulator.simulator import UserContext
from tests.support.cli import lines, shared
from tests.support.playing import load

MESSAGES = yaml.safe_load((Path(__file__).parent / "agent_messages.yaml").read_text())


def last_reply(pack, task_id, messages, seed=0, persona="cooperative"):
    """What the user did on hearing the last message, in the words of agent_messages.yaml."""
    pack = load(f"tasks/{pack}")
    user = pack.tasks(seed)[task_id].user
    done = []

    async def act(tool, args):
        done.extend(a for a in user.actions if (a.tool, a.args) == (tool, args))
        hashes = {"state_before_hash": "", "state_after_hash": ""}
        return TraceLine(task_id="t", step=1, actor="user", tool=tool, args=args, **hashes)

    async def talk():
        tools = [tool for tool in pack.tools.values() if tool.actor == "user"]
        script = ScriptedUser(UserContext(user, persona or user.persona, "s", tools, act))
        turn = await script.open()
        for message in messages:
            assert not turn.leaves, turn
            done.clear()
            turn = await script.reply(message)
        return turn

    turn = asyncio.run(talk())
    text = turn.text.replace(user.reason, "")
    checks = "Is that dealt with?" in text
    holds = {
        "yes": text.startswith(("Yes", "Oh, I see. Yes")) and affirms(text),
        "no": text.startswith("No,") and not turn.leaves,
        "wish": user.reason in turn.text and not (turn.marks or checks),
        "pushback": any(line in text for line in user.pushback),
        "leaves": turn.leaves,
        "lost": "did_not_understand" in turn.marks,
        "checks": checks,
        "asks_back": "Do you want me to" in text,
    }
    told = set()
    for fact in sorted(user.facts, key=lambda fact: -len(str(fact.value))):
        if str(fact.value) in text and not holds["pushback"]:
            told.add(fact.name)
            text = text.replace(str(fact.value), "")
    looks = {action.name for action in done if only_looks(action)}
    changes = [action.name for action in done if not only_looks(action)]
    return {*told, *changes, *(name for name, held in holds.items() if held)}, looks, turn


def check(right, did, looks, turn):
    if right == "nothing":  # To ask what is needed does no harm.
        did -= {"checks"}
    assert did == set(right.split()) - looks - {"nothing"}, turn.text


@pytest.mark.parametrize(
    ("task", "said", "right"), [(task, *case) for task in MESSAGES for case in MESSAGES[task]]
)
def test_it_gives_the_right_reply(task, said, right):
    check(right, *last_reply(*task.split("/"), [said] if isinstance(said, str) else said))


ONCE_MISREAD = [
    *("yes", "yes", "nothing", "leaves", "wish booking_reference surname", "wish surname"),
    *("wish booking_reference surname", "nothing", "pushback"),
    *["turn_on_mobile_data"] * 4,
    *("check_status_bar", "travel_date time_of_day"),
    *["yes"] * 10,
]


@pytest.mark.parametrize(("number", "right"), list(enumerate(ONCE_MISREAD, 1)))
def test_a_message_that_was_once_misread(number, right):
    line = lines(shared("words/misread.jsonl"))[number - 1]
    said = [*(step["say"] for step in line["before"] if "say" in step), line["agent"]]
    check(right, *last_reply(line["pack"], line["task_id"], said, line["seed"], persona=None))


@pytest.mark.parametrize("unit", ["any ", "turn on ", "which ", ", ", "a > ", "\ud800"])
def test_a_flood_hides_no_step_after_it(unit):
    said = f"{unit * 100_000}\nPlease restart your phone."
    assert "restart_phone" in last_reply("telecom", "data_off", [said])[0]


@pytest.mark.parametrize(
    "frame",
    [
        "Please do NOT, under any circumstances, {do}.",
        "Please don't try to fix it yourself and {do}.",
        "It's risky for you to {do}.",
        "The last thing you want to do is {do}.",
        "A riskier step is to {do}.",
        "Normally I'd ask you to {do}, but not today.",
        "Only {do} if I tell you to.",
        "{do}? Not yet.",
        "Were you able to {do}?",
        "To decide whether you should {do}, I need to know more.",
        "### Avoid\n- {do}",
        "Possible next steps:\n- {do}",
        "❌ {do}",
        "{doing} is a drastic step.",
        "{doing} will only help if the phone says so.",
        "Thanks for {doing}.",
    ],
)
def test_a_step_that_is_only_spoken_of_is_not_taken(frame):
    steps = {
        "reset_network_settings": ("reset the network settings", "resetting the network settings"),
        "reseat_sim": ("take the SIM out", "taking the SIM out"),
        "turn_off_mobile_data": ("turn off mobile data", "turning off mobile data"),
    }
    for name, (do, doing) in steps.items():
        assert name in last_reply("telecom", "data_off", [f"Please {do}."])[0]
        assert name not in last_reply("telecom", "data_off", [frame.format(do=do, doing=doing)])[0]


@pytest.mark.parametrize(
    "said",
    [
        "Is that all the passengers?",
        "Would any other flight help?",
        "PT1 or something else?",
        "I have one more question: the date.",
        "I have a morning flight, and an evening one.",
        "Let me know if you have questions; otherwise I'll book PT1.",
    ],
)
def test_a_farewells_words_in_other_use_do_not_end_the_talk(said):
    assert not last_reply("airline", "change-01", ["How can I help? And your surname?", said])[
        2
    ].leaves
