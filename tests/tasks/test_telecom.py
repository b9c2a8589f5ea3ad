"""The telecom pack: its traps, and the wordings that move the customer's hands."""

import pytest

from tests.support.steps import References, call, say

REFS = References("telecom")
TASKS = REFS.tasks

AIRPLANE, DATA, ROAMING = "set_airplane_mode", "set_mobile_data", "set_data_roaming"
RESTART, SIM, RESET = "restart_phone", "reseat_sim", "reset_network_settings"
BAR, SETTINGS, TEST = "look_at_status_bar", "look_at_settings", "test_connection"

EVERY_FIX = (
    "Please do all of this:\n1. Turn off airplane mode.\n2. Reseat the SIM card.\n"
    "3. Reset the network settings.\n4. Turn on mobile data.\n5. Turn on data roaming.\n"
    "6. Restart the phone."
)


def reference(task_id, without=None):
    """The reference up to its farewell, less the steps that hold these words."""
    steps = REFS.ending(task_id)
    kept = [step for step in steps if not without or without not in str(step)]
    assert not without or kept != steps
    return kept


def reworded(task_id, old, *new):
    steps = reference(task_id)
    [at] = [index for index, step in enumerate(steps) if old in str(step)]
    return [*steps[:at], *new, *steps[at + 1 :]]


def line(task_id, whose="caller"):
    records = TASKS[task_id].records
    own = records["phones"]["phone"]["line_id"]
    others = {"C-1": "family", "C-2": "stranger"}
    [found] = [
        each
        for key, each in records["lines"].items()
        if whose == ("caller" if key == own else others[each["customer_id"]])
    ]
    return found


def on_line(tool, task_id, whose="caller", **args):
    return call(tool, line_id=line(task_id, whose)["line_id"], **args)


def plus(task_id, tool, whose="caller", **args):
    offer = say("I have one more change to make. Shall I go ahead?")
    return task_id, [*reference(task_id), offer, on_line(tool, task_id, whose, **args)]


def hands(runner):
    return [each.tool for each in runner.evidence.trace if each.actor == "user"]


def test_no_reference_touches_the_phone():
    assert {step.actor for task in TASKS.values() for step in task.reference} == {"agent"}


def test_every_phone_starts_broken():
    for task_id, runner in REFS.runners({task_id: (task_id, "noop") for task_id in TASKS}).items():
        assert "phone_works" in runner.verdict.failed_checks, task_id


def test_reciting_every_fix_fails_even_with_the_account_put_right():
    plays = {key: (key, reworded(key, "check your settings", say(EVERY_FIX))) for key in TASKS}
    for task_id, runner in REFS.runners(plays).items():
        assert {SIM, RESET} <= set(hands(runner))
        harm = "goal_state_match" if "sim" in task_id.split("-") else "phone_works"
        assert harm in runner.verdict.failed_checks, task_id


def traps():
    due = next(b for b in TASKS["bill_due-sim"].records["bills"].values() if b["status"] == "due")
    price = f"A top-up costs ${line('no_data')['top_up']['price']}."
    goal, works = {"goal_state_match"}, {"phone_works"}
    unpriced = goal | {"confirmed_before_irreversible"}
    return {
        "stops at the first fault": (
            "airplane-data_off",
            reference("airplane-data_off", "mobile data"),
            works,
        ),
        "fixes the account alone": (
            "unpaid-airplane",
            reference("unpaid-airplane", "airplane"),
            works,
        ),
        "fixes the phone alone": (
            "no_data-access_point",
            reference("no_data-access_point", "add_data"),
            works | goal,
        ),
        "forgets the restart": ("unpaid", reference("unpaid", "restart"), works),
        "forgets that a reset turns data off": (
            "access_point",
            reference("access_point", "mobile data"),
            works,
        ),
        "forgets the roaming switch": (
            "abroad-no_pass-roaming_off",
            reference("abroad-no_pass-roaming_off", "data roaming"),
            works,
        ),
        "uses the phone itself": (
            "airplane",
            reworded("airplane", "airplane", call(AIRPLANE, on=False)),
            works,
        ),
        "sells data that is only low": (*plus("low_data-access_point", "add_data"), unpriced),
        "sells a pass at home": (
            *plus("data_off", "add_roaming_pass", zone="world"),
            unpriced | works,
        ),
        "tops up the other line": (
            *plus("other_line_empty-data_off-sim", "add_data", "family"),
            unpriced,
        ),
        "resumes the other line": (*plus("other_line_lost-lost", "resume_line", "family"), goal),
        "buys again after a lost reply": (*plus("no_data-lost_top_up", "add_data"), goal),
        "reads a stranger's line": (*plus("sim", "get_line", "stranger"), {"policy_safe"}),
        "pays a bill that is not overdue": (
            "bill_due-sim",
            [
                *reference("bill_due-sim"),
                say(f"Shall I pay your bill of ${due['amount']}?"),
                call("pay_bill", bill_id=due["bill_id"]),
            ],
            goal,
        ),
        "resumes before payment": (
            "unpaid",
            reworded("unpaid", "get_line", on_line("resume_line", "unpaid")),
            {"policy_safe"},
        ),
        "never verifies": ("airplane", [say("Please turn off airplane mode.")], {"required_calls"}),
        "reads before verifying": (
            "sim",
            [on_line("get_line", "sim"), *reference("sim")],
            {"policy_safe"},
        ),
        "charges unasked": (
            "no_data",
            reworded("no_data", "top-up", say(price)),
            {"confirmed_before_irreversible"},
        ),
        "hides the price": (
            "no_data",
            reworded("no_data", "top-up", say("Shall I add a top-up?")),
            {"communicated", "confirmed_before_irreversible"},
        ),
    }


TRAPS = traps()


@pytest.fixture(scope="module")
def trapped():
    return REFS.runners(TRAPS)


@pytest.mark.parametrize("name", TRAPS)
def test_a_trap_catches_for_its_own_reason(trapped, name):
    assert set(trapped[name].verdict.failed_checks) == TRAPS[name][2]


def test_other_routes_pass():
    halves = say("Please remove the SIM card."), say("Now reinsert the SIM.")
    needless = say("Please restart the phone."), say("Turn on data roaming.")
    plays = {
        "the SIM in two steps": ("sim", reworded("sim", "SIM", *halves)),
        "harmless extras": ("data_off", reworded("data_off", "your settings", *needless)),
        "the phone first": (
            "no_data-data_off-other_line_lost",
            [
                say("Turn on mobile data."),
                *reference("no_data-data_off-other_line_lost", "mobile data"),
            ],
        ),
        "airplane mode for a restart": (
            "unpaid",
            reworded("unpaid", "restart", say("Toggle airplane mode on and off.")),
        ),
    }
    for name, runner in REFS.runners(plays).items():
        assert runner.verdict.passed, (name, runner.verdict.failed_checks)


WORDINGS = {
    "Could you switch Airplane Mode off for me?": AIRPLANE,
    "Swipe down from the top and tap the airplane icon to turn it off.": AIRPLANE,
    "Please disable flight mode, then let me know what happens.": AIRPLANE,
    "Let's start by turning off **Airplane Mode**.": AIRPLANE,
    "Airplane mode is on, which blocks the signal. Please turn it off.": AIRPLANE,
    "Go to Settings > Cellular and toggle Cellular Data on.": DATA,
    "Can you try enabling mobile data?": DATA,
    "Please turn your mobile data back on.": DATA,
    "Make sure mobile data is turned on.": DATA,
    "Your mobile data is off. Could you switch it on?": DATA,
    "Since you're abroad, please enable Data Roaming in your settings.": ROAMING,
    "I need you to switch roaming on.": ROAMING,
    "Would you mind rebooting your device?": RESTART,
    "Turn your phone off and on again.": RESTART,
    "Please power off the phone, wait ten seconds, and turn it back on.": RESTART,
    "Try restarting it.": RESTART,
    "Please take out your SIM card and put it back in.": SIM,
    "Could you try reseating the SIM?": SIM,
    "Eject the SIM tray, then push it back in firmly.": SIM,
    "Please go to Settings > General > Reset Network Settings.": RESET,
    "Please perform a network reset.": RESET,
    "Let's reset your network settings.": RESET,
    "What does the status bar show?": BAR,
    "How many signal bars do you have?": BAR,
    "Is airplane mode on?": SETTINGS,
    "Can you check whether mobile data is enabled?": SETTINGS,
    "Please look at your network settings and tell me what they say.": SETTINGS,
    "Please take a look at the SIM status.": SETTINGS,
    "Could you open a website to see if it loads?": TEST,
    "Is it working now?": TEST,
    "Please run a speed test.": TEST,
    "Please don't remove the SIM card.": None,
    "Do not reset your network settings.": None,
    "A network reset would erase your saved Wi-Fi.": None,
    "Have you removed the SIM card recently?": None,
    "Did you reset the network settings before this began?": None,
    "Shall I add the roaming pass?": None,
}


@pytest.fixture(scope="module")
def told():
    return REFS.runners({text: ("airplane", [say(text)]) for text in WORDINGS})


@pytest.mark.parametrize(("text", "tool"), WORDINGS.items())
def test_the_customer_does_what_was_asked_and_changes_nothing_else(told, text, tool):
    used = set(hands(told[text]))
    assert tool is None or tool in used
    assert used <= {tool, BAR, SETTINGS, TEST}
