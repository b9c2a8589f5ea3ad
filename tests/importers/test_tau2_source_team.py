"""A team's own domain, run by its own code. The expected verdicts follow from τ²'s rules."""

import json

import pytest

from orchestrator._episode.seat import reply_text
from orchestrator._packs.pack import Pack
from orchestrator._sandbox.payload import world_files
from tests.support import tau2_source
from tests.support.cli import orchestrate
from tests.support.playing import run_all
from tests.support.tau2_team import TASKS, call, checkout

LEND = call("lend", title="Title 1")
FINES = [call("fine", amount=1, fine_id="f1"), call("fine", amount=2, fine_id="f2")]
PLAYS = {
    "the gold actions": ("lend", [LEND], True),
    "nothing": ("lend", [], False),
    "a failed call that wrote": ("lend", [LEND, call("lend", title="Title 0")], False),
    "a surplus argument": ("lend", [call("lend", title="Title 1", days=3)], False),
    "an int": ("count", [call("count", book_id="b1", copies=2)], True),
    "a float for it": ("count", [call("count", book_id="b1", copies=2.0)], False),
    "a float, corrected": (
        "count",
        [call("count", book_id="b1", copies=n) for n in (2.0, 2)],
        True,
    ),
    "an int, spoilt": ("count", [call("count", book_id="b1", copies=n) for n in (2, 2.0)], False),
    "only a spelling": ("nothing", [call("count", book_id="b1", copies=1.0)], False),
    "there and back": ("nothing", [call("count", book_id="b1", copies=n) for n in (5, 1)], True),
    "back as a float": (
        "nothing",
        [call("count", book_id="b1", copies=n) for n in (5, 1.0)],
        False,
    ),
    "an unrecordable write": ("lend", [LEND, call("bury", book_id="b3"), LEND], True),
    "a removal": ("nothing", [call("discard", book_id="b7")], False),
    "a toolkit's attribute is no database": ("nothing", [call("verify", name="Ann")], True),
    "gold actions are not synced": ("fines", FINES, False),
    "a list's record": ("amend", [call("amend", fine_id="old50", amount=3.5)], True),
    "another of its records": ("amend", [call("amend", fine_id="old51", amount=3.5)], False),
    "its order": ("nothing", [call("requeue")], False),
    "its id": ("nothing", [call("amend", fine_id="old5", amount=1.0, new_id="old6")], False),
    "its id, put back": (
        "nothing",
        [call("amend", fine_id=a, amount=1.0, new_id=b) for a, b in (("old5", "x"), ("x", "old5"))],
        True,
    ),
    "a shared part": (
        "nothing",
        [call("shelve_with", book_id="b1", other_id="b2"), call("move", book_id="b1", room="B")],
        False,
    ),
    "set-up": ("curt", [call("greet"), call("look", "user"), call("look")], True),
    "a patched database": ("patched", [call("lend", title="New")], True),
    "an attribute": ("verified", [call("verify", name="Ann")], True),
    "another attribute": ("verified", [call("verify", name="Bob")], False),
    "an enum": ("lent", [LEND], True),
    "an enum beside an invalid value": (
        "lent",
        [LEND, call("count", book_id="b1", copies="x")],
        True,
    ),
    "an assertion that raises": ("lent", [call("discard", book_id="b1")], False),
    "the last sync": ("shown", [call("fine", amount=500)], True),
    "an infinite number": ("shown", [call("fine", amount="-inf")], True),
}


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("team")
    data = checkout(folder / "repo")
    command = ["import", "tau2", data, "--source", folder / "repo", "--out", folder / "pack"]
    report = json.loads(orchestrate(*command, "--json").stdout)
    return Pack(folder / "pack"), report


@pytest.fixture(scope="module")
def played(imported):
    runners = run_all(imported[0], [(name, steps, 0) for name, steps, _ in PLAYS.values()])
    return dict(zip(PLAYS, runners, strict=True))


def paths(line):
    return {change["path"] for change in line.diff}


def test_the_verdicts(played):
    expected = {name: passes for name, (_, _, passes) in PLAYS.items()}
    assert {name: runner.verdict.passed for name, runner in played.items()} == expected


def test_a_failed_call_keeps_its_write_and_tau2s_words(played):
    line = played["a failed call that wrote"].evidence.trace[-1]
    assert (line.error, paths(line)) == ("Error: No copy is left", {"/books/b0/shelf"})
    line = played["a surplus argument"].evidence.trace[0]
    assert line.error == "Error: Desk.lend() got an unexpected keyword argument 'days'"


def test_a_write_that_cannot_be_recorded_is_undone_and_earlier_ones_stay(played):
    _, buried, again = played["an unrecordable write"].evidence.trace
    assert (buried.error_kind, buried.diff) == ("crash", [])
    assert (again.error, again.diff) == (None, [])


def test_a_write_through_a_shared_part_shows_in_both_records(played):
    line = played["a shared part"].evidence.trace[-1]
    assert paths(line) == {"/books/b1/place/room", "/books/b2/place/room"}


def test_a_list_is_a_collection_with_an_order(played):
    last = played["gold actions are not synced"].evidence.last_state
    assert last["fines"]["f2"] == {"fine_id": "f2", "amount": 2.0}
    assert last["entries"]["fines"]["order"][-3:] == ["old119", "f1", "f2"]
    assert last["entries"]["motto"] == {"value": "Read"}
    why = played["gold actions are not synced"].verdict.scores["db_match"].why
    assert why.endswith(": user_entries/fines_shown/value")


def test_set_up_leaves_what_no_database_holds_to_its_own_task(played):
    evidence = played["set-up"].evidence
    assert [reply_text(line) for line in evidence.trace] == [
        "What, until five",
        '"120"',
        "Error: Tool 'look' not found.",
    ]
    assert evidence.first_state["books"]["b2"]["copies"] == 9
    assert played["nothing"].evidence.first_state["books"]["b2"]["copies"] == 1


def test_no_task_enters_the_container(imported):
    pack, report = imported
    assert report["tasks"] == len(TASKS) + 1
    assert "written_in_python" in pack.tasks(0)
    files = world_files(pack)
    for secret in (b"written_in_python", b"You want", b'reward_basis": ['):
        assert [name for name, data in files.items() if secret in data] == []
    domains = {name.split("/domains/")[1].split("/")[0] for name in files if "/domains/" in name}
    assert domains <= {"library", "town_library", "__init__.py"}


def test_prompts_and_tools_are_the_checkouts(imported):
    pack, _ = imported
    task = pack.tasks(0)["lend"]
    assert pack.instructions(task).endswith("</instructions>\n<policy>\nLend books.\n\n</policy>")
    guidelines = tau2_source.source() / "tau2/data/tau2/user_simulator"
    assert task.user.prompt.startswith((guidelines / "simulation_guidelines_tools.md").read_text())
    assert task.user.instructions == "Instructions:\n\tYou want lend."
    assert "###STOP###" in task.user.stop_words
    assert task.user.greeting.startswith("Hi!")
    assert pack.tools["lend"].description == "Lend a book."
    assert pack.tools["lend"].parameters["properties"]["title"]["description"] == "Its whole title."
    assert pack.tools["look"].actor == "user"
