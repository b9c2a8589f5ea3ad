"""Findings that a pack accepts, those that it never gets, and tasks with no reference."""

import json
import re

import pytest

from orchestrator._errors import InputError
from orchestrator._packs.pack import Pack
from orchestrator._settings import Selection
from orchestrator._validate.validate import validate
from tests.support.cli import orchestrate
from tests.support.packs import deposit_task, write_pack
from tests.support.steps import call

PAID = {"records": {"accounts": {"a": {"balance": 15}}}}
SOUND = {"reward_basis": ["goal_state_match"], "goal_state": PAID}
IDLE = {"reward_basis": ["goal_state_match"], "goal_state": {}}
JUDGED = {"reward_basis": ["assertions_met"], "assertions": ["It is polite."]}
WAIVERS = [
    {"check": "noop", "tasks": "idle-1", "reason": "Declining is the point."},
    {"check": "noop", "tasks": ["idle-*"], "containing": "Reciting", "reason": "Other words."},
    {"check": "mutant", "tasks": "gone", "reason": "Long ago."},
]


def without_reference(name, criteria):
    task = deposit_task(name, criteria=criteria, goal=f"Do {name}.")
    del task["reference"]
    return task


def waiving(folder, waivers=WAIVERS):
    tasks = [
        deposit_task("sound", criteria=SOUND),
        *(deposit_task(f"idle-{n}", n, criteria=IDLE, reference=[]) for n in (1, 2)),
        without_reference("open", SOUND),
        without_reference("lax", IDLE),
        deposit_task("judged", criteria=JUDGED),
    ]
    return write_pack(folder, tasks, audit={"waivers": waivers})


@pytest.fixture(scope="module")
def printed(tmp_path_factory):
    pack = waiving(tmp_path_factory.mktemp("waiving"))
    text, as_json = (
        orchestrate("validate", pack, "--runtime", "process", *flags, expect=1, cwd=pack).stdout
        for flags in ([], ["--json"])
    )
    return " ".join(text.split()), json.loads(as_json)


def test_a_waiver_covers_only_what_it_names_and_is_reported(printed):
    text, audit = printed
    assert [(one["task_id"], one["check"]) for one in audit["findings"]] == [
        ("idle-2", "noop"),
        ("lax", "noop"),
        ("judged", "unscored"),
    ]
    [waived] = audit["waived"]
    assert (waived["task_id"], waived["reason"]) == ("idle-1", "Declining is the point.")
    assert "Waived (noop): Declining is the point. idle-1: Doing nothing passes." in text


def test_a_waiver_that_matches_nothing_is_said(printed):
    text, audit = printed
    unused = [one["message"] for one in audit["warnings"] if one["check"] == "waiver"]
    assert [re.search("`(.*)`", message)[1] for message in unused] == ["noop", "mutant"]
    assert all("pack.yaml, line" in message and message in text for message in unused)


def test_each_finding_says_how_to_fix_it(printed):
    text, audit = printed
    assert "name its score in reward_basis" in audit["findings"][0]["fix"]
    assert text.count("Fix: ") == len(audit["groups"]) + len(audit["warnings"])


def test_no_flag_is_named_that_validate_lacks(printed):
    text, audit = printed
    own_words = text.partition("To reproduce: orchestrate eval")[0] + json.dumps(audit)
    assert "only a judge can decide" in own_words
    assert set(re.findall(r"\s--[a-z-]+", own_words)) <= {" --json"}


def test_it_says_what_it_could_not_check(printed):
    text, audit = printed
    unchecked = {one["task_id"]: one["checks"] for one in audit["unchecked"]}
    assert list(unchecked) == ["open", "lax", "judged"]
    assert {"reference", "mutant"} <= set(unchecked["open"]) and "noop" not in unchecked["open"]
    assert "in open, lax. There is no reference" in text


def test_neither_a_waived_finding_nor_a_missing_reference_fails_the_audit(tmp_path):
    pack = waiving(tmp_path, [WAIVERS[0], {**WAIVERS[0], "tasks": "idle-2"}])
    audit = validate(str(pack), selection=Selection(globs=["idle-1", "open"]), runtime="process")
    assert (audit.exit_code, len(audit.waived)) == (0, 1)
    assert "waiver" not in [warning.check for warning in audit.warnings]


def test_a_waiver_changes_no_task(tmp_path):
    packs = [Pack(waiving(tmp_path / "a")), Pack(waiving(tmp_path / "b", []))]
    one, other = ([p.task_digest(task) for task in p.tasks(0).values()] for p in packs)
    assert one == other and packs[0].behaviour_digest == packs[1].behaviour_digest


@pytest.mark.parametrize(
    ("waiver", "words"),
    [
        ({"check": "noop"}, "reason: is missing"),
        ({"check": "noop", "reason": " "}, "Say why"),
        ({"check": "engine", "reason": "Flaky."}, "must be 'reference'"),
    ],
)
def test_a_waiver_needs_a_check_and_a_reason(tmp_path, waiver, words):
    with pytest.raises(InputError, match=words):
        Pack(waiving(tmp_path, [waiver]))


@pytest.mark.parametrize("token", ["'same'", "os.urandom(8).hex()"])
def test_the_session_collection_gives_no_finding(tmp_path, token):
    tool = f'''
    @world.tool
    def sign_in(state: State, account: str) -> str:
        """Sign in."""
        state.sign_in(account)
        state.session.require("caller")["token"] = {token}
        return "Signed in."
    '''
    task = deposit_task(criteria=SOUND)
    task["records"] = {"accounts": {"a": {"balance": 10}, "b": {"balance": 1}}, "session": {}}
    task["reference"].insert(0, call("sign_in", account="a"))
    audit = validate(str(write_pack(tmp_path, [task], tool)), runtime="process")
    assert audit.findings == [] and audit.mutants.caught >= 4
    assert [one.check for one in audit.warnings] == ["determinism"] * ("os" in token)
