"""Weak criteria that an audit could mistake for a choice of the agent's, or for a read."""

import pytest

from orchestrator._validate.validate import validate
from tests.support.packs import write_pack
from tests.support.steps import call

TOOLS = '''
from typing import Literal


@world.tool
def get_item(state: State, item_id: str) -> dict:
    """Read an item."""
    return dict(state.items.require(item_id))


def done(state, item_id, **fields):
    state.items.require(item_id).update(done=True, **fields)
    return "Done."


@world.tool
def refund(state: State, item_id: str, amount: float) -> str:
    """Refund 1.7 times the fee and 3.3 times the tax."""
    return done(state, item_id, refunded=amount)


@world.tool
def book(state: State, item_id: str, day: str) -> str:
    """Book an item's collection."""
    return done(state, item_id, booked=day)


@world.tool
def address(state: State, item_id: str, title: Literal["Mr", "Dr"]) -> str:
    """Say how its owner is addressed."""
    return done(state, item_id, title=title)


@world.tool
def label(state: State, item_id: str, title: str) -> str:
    """Label an item."""
    return done(state, item_id, title=title)


@world.tool
def control(state: State, item_id: str, command: str) -> str:
    """Send reboot or wipe."""
    return done(state, item_id, command=command)


@world.tool
def list_item(state: State, item_id: str, price: float) -> str:
    """Put an item on sale."""
    return done(state, item_id, price=price)


@world.tool
def find_and_mark(state: State, item_id: str, is_urgent: bool) -> str:
    """Mark an item."""
    return done(state, item_id, is_urgent=is_urgent)
'''
ITEM = "IT-31337"
RECORDS = {"items": {ITEM: {"fee": 211.13, "tax": 17.09, "due": "2027-11-03"}}}
WEAK = {
    "Refund it": ("refund", "amount", 415.32),
    "Book it for when it is due": ("book", "day", "2027-11-03"),
    "I am a doctor": ("address", "title", "Dr"),
    "Give it the title Fragile": ("label", "title", "Fragile"),
    "Restart it": ("control", "command", "reboot"),
    "Sell it for 30": ("list_item", "price", 30),
    "Mark it urgent": ("find_and_mark", "is_urgent", True),
}
FREE = {
    "Book it for any day": ("book", "day", "2027-02-17"),
    "Label it": ("label", "title", "Fragile"),
}
SCORERS = """
from orchestrator.scorers import Score, scorer


@scorer(version="1")
def is_done(evidence):
    return Score(value="done" in evidence.last_state["items"]["IT-31337"])
"""


@pytest.fixture(scope="module")
def causes(tmp_path_factory):
    tasks = [
        {
            "id": goal,
            "goal": f"{goal}. It is {ITEM}.",
            "records": RECORDS,
            "criteria": {"reward_basis": ["is_done"]},
            "reference": [call(tool, item_id=ITEM, **{name: value})],
        }
        for goal, (tool, name, value) in (WEAK | FREE).items()
    ]
    pack = write_pack(tmp_path_factory.mktemp("p"), tasks, TOOLS, files={"scorers.py": SCORERS})
    audit = validate(str(pack), runtime="process")
    assert audit.errors == audit.unchecked == []
    found = [one for one in audit.findings if "an extra write" not in one.cause]
    return {task["id"]: [one.cause for one in found if one.task_id == task["id"]] for task in tasks}


@pytest.mark.parametrize("goal", WEAK)
def test_a_value_that_the_task_asks_for_and_does_not_check_is_found(causes, goal):
    tool, name, _ = WEAK[goal]
    assert causes[goal] == [f"It still passes with a wrong {tool}.{name}."]


@pytest.mark.parametrize("goal", FREE)
def test_one_that_it_leaves_open_is_not(causes, goal):
    assert causes[goal] == []
