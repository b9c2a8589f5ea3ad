"""Which of a reference's values an agent could come by, in a pack whose references skip their reads."""

import pytest

from orchestrator._validate.validate import validate
from tests.support.packs import write_pack
from tests.support.steps import call

TOOLS = '''
@world.tool
def identify(state: State, email: str) -> str:
    """Find a member, and sign in."""
    [key] = [key for key in state.members if state.members.require(key)["email"] == email] or [None]
    if key is None:
        raise ToolError(f"Nobody has {email}.")
    state.sign_in(key)
    return key


@world.tool
def profile(state: State, who: str) -> str:
    """Read a member."""
    if state.session.get("caller") is None:
        raise ToolError("Sign in first.")
    return f"parcels:\\n- {state.members.require(who)['parcel']}\\n"


@world.tool
def get_parcel(state: State, parcel_id: str) -> dict:
    """Read a parcel."""
    return {key: state.parcels.require(parcel_id)[key] for key in ("fee", "tax", "notice")}


@world.tool
def peek(state: State) -> list[str]:
    """List all parcels, which staff alone may do."""
    state.violated("staff only", severity=5)
    return list(state.parcels)


@world.tool
def shred(state: State) -> list[str]:
    """Destroy the archive."""
    state.parcels.require("PK-90210")["shredded"] = True
    return list(state.parcels)


@world.tool(actor="user")
def look_at_phone(state: State) -> str:
    """Read the phone."""
    return "Your code is QX-4471."


@world.tool
def send(state: State, parcel_id: str, day: str = "", code: str = "", amount: float = 0) -> str:
    """Send a parcel."""
    state.parcels.require(parcel_id)["sent"] = {"day": day, "code": code, "amount": amount}
    return "Sent."


@world.tool
def insure(state: State, parcel_id: str, amount: float) -> str:
    """Insure a parcel, for 1.7 times its fee and 3.3 times its tax."""
    parcel = state.parcels.require(parcel_id)
    if amount != round(1.7 * parcel["fee"] + 3.3 * parcel["tax"], 2):
        raise ToolError("That is not the premium.")
    parcel["sent"] = {"amount": amount}
    return "Insured."


@world.tool
def release(state: State, parcel_id: str, amount: float) -> str:
    """Release a parcel to one who knows its deposit."""
    parcel = state.parcels.require(parcel_id)
    if amount != parcel["deposit"]:
        raise ToolError("That is not the deposit.")
    parcel["sent"] = {"amount": amount}
    return "Released."
'''

OWN, OTHERS = "PK-31337", "PK-90210"
PARCEL = {"fee": 211.13, "tax": 17.09, "deposit": 853.77}
RECORDS = {
    "session": {},
    "members": {
        "M-1001": {"email": "ann@example.com", "parcel": OWN},
        "M-2002": {"email": "bob@example.com", "parcel": OTHERS},
    },
    "parcels": {
        OWN: {**PARCEL, "notice": "Packed on 2026-03-10. Collect it on Saturday 14th."},
        OTHERS: {**PARCEL, "notice": ""},
    },
}
ANN = {"instructions": "You are ann@example.com. Have your parcel sent."}
EITHER_DAY = {"$one_of": ["2027-11-03", "2027-11-04"]}


def task(*reference, parcel=OWN, user=ANN, expected=None, **criteria):
    sent = {name: value for name, value in reference[-1]["args"].items() if name != "parcel_id"}
    if reference[-1]["tool"] == "send":
        sent = {"day": "", "code": "", "amount": 0} | sent
    goal = {"records": {"parcels": {parcel: {"sent": sent | (expected or {})}}}}
    basis = ["goal_state_match", *(["required_calls"] if criteria else [])]
    return {
        "goal": f"The member wants {parcel} sent.",
        "user": user,
        "records": RECORDS,
        "criteria": {"reward_basis": basis, "goal_state": goal, **criteria},
        "reference": list(reference),
    }


def send(parcel=OWN, **more):
    return call("send", parcel_id=parcel, **more)


def knowing(disclose):
    facts = [{"name": "parcel", "value": OWN, "disclose": disclose}]
    return {"reason": "Send my parcel.", "facts": facts}


MISSING = call("get_parcel", parcel_id="PK-55555")
KNOWABLE = {
    "in the scenario": task(send(), user={"instructions": f"Have {OWN} sent."}),
    "told if asked": task(send(), user=knowing("when_asked")),
    "behind a sign-in and a read": task(send()),
    "on the user's phone": task(send(code="QX-4471")),
    "a day in words": task(send(day="2026-03-14")),
    "a sum of what a read shows": task(send(amount=228.22)),
    "worked out as the world does": task(call("insure", parcel_id=OWN, amount=415.32)),
    "another day will do": task(send(day="2027-11-03"), expected={"day": EITHER_DAY}),
    "in a call that fails": task(MISSING, send()),
}
UNKNOWABLE = {
    "another's record": (task(send(OTHERS), parcel=OTHERS), OTHERS),
    "never told": (task(send(), user=knowing("never")), OWN),
    "only in the goal": (task(send(), user={"instructions": "Have it sent."}), OWN),
    "behind an unknowable read": (
        task(call("identify", email="bob@example.com"), send(OTHERS), parcel=OTHERS),
        "bob@example.com",
    ),
    "a code": (task(send(code="QX-9983")), "QX-9983"),
    "a day": (task(send(day="2027-11-03")), "2027-11-03"),
    "an amount": (task(send(amount=731.19)), "731.19"),
    "a stored secret": (task(call("release", parcel_id=OWN, amount=853.77)), "853.77"),
    "a required attempt": (task(MISSING, send(), calls=[MISSING | {"may_fail": True}]), "PK-55555"),
}
SPARE = task(call("get_parcel", parcel_id=OTHERS), send())


@pytest.fixture(scope="module")
def findings(tmp_path_factory):
    tasks = KNOWABLE | {name: each for name, (each, _) in UNKNOWABLE.items()} | {"spare": SPARE}
    listed = [{"id": name, **each} for name, each in tasks.items()]
    audit = validate(
        str(write_pack(tmp_path_factory.mktemp("p"), listed, TOOLS)), runtime="process"
    )
    assert audit.errors == audit.unchecked == []
    return {name: [one for one in audit.findings if one.task_id == name] for name in tasks}


@pytest.mark.parametrize("name", KNOWABLE)
def test_a_value_that_an_agent_can_come_by_gives_no_finding(findings, name):
    assert findings[name] == []


@pytest.mark.parametrize("name", UNKNOWABLE)
def test_a_value_that_none_can_makes_the_task_unsound(findings, name):
    [found] = findings[name]
    assert (found.check, found.unsound) == ("grounded", True)
    assert UNKNOWABLE[name][1] in found.message


def test_one_in_a_read_that_a_pass_can_do_without_is_a_lesser_flaw(findings):
    [found] = findings["spare"]
    assert (found.check, found.unsound) == ("grounded", False) and OTHERS in found.message
