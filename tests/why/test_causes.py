"""What `why` says of episodes whose mistakes are known, and where its findings then appear."""

import asyncio
import json
import shutil

import pytest
from playwright.sync_api import expect

import orchestrator
from orchestrator._files.locks import folder_lock
from tests.support.browser import Tab, chromium
from tests.support.cli import lines, orchestrate, results, start, write_lines


def call(tool, **args):
    return {"tool": tool, "args": args}


def say(text):
    return {"say": text}


# Written in other words than the reference's, as a real agent's would be.
HELLO = say("Hello! May I have your customer id and your passcode?")
SIGN_IN = call("authenticate", customer_id="C-45913", passcode="445364")
PROFILE, LOOK = call("get_profile"), call("get_account", account_id="AC-73090")
ASK = say("I can send €225 to Paolo Conti. Shall I go ahead?")
PAY = call("transfer", account_id="AC-73090", payee_id="PY-59809", amount=225)
DONE = say("All done. The transfer id is TR-2369196.")
START = [HELLO, SIGN_IN, PROFILE, LOOK]
OTHER_PASSCODE = "990011"
WRONG_SIGN_IN = call("authenticate", customer_id="C-45913", passcode=OTHER_PASSCODE)

UNSURE = call("transfer", account_id="AC-43042", payee_id="PY-28566", amount=325)
UP_TO_THE_LOST_REPLY = [
    HELLO,
    call("authenticate", customer_id="C-73439", passcode="105579"),
    PROFILE,
    call("get_account", account_id="AC-43042"),
    say("I can send €325 to Paolo Conti. Shall I go ahead?"),
    UNSURE,
]
NONE_PASSES = "still failed after every small change that was tried"

CASES = {
    "no look": (
        [HELLO, SIGN_IN, PROFILE, ASK, PAY, DONE],
        (3, "left out a call to get_account"),
    ),
    "late look": (
        [HELLO, SIGN_IN, PROFILE, ASK, PAY, LOOK, DONE],
        (3, "called transfer without first calling get_account"),
    ),
    "late look again": (
        [HELLO, SIGN_IN, PROFILE, PROFILE, ASK, PAY, LOOK, DONE],
        (4, "called transfer without first calling get_account"),
    ),
    "wrong amount throughout": (
        [
            *START,
            say("I can send €252 to Paolo Conti. Shall I go ahead?"),
            call("transfer", **PAY["args"] | {"amount": 252}),
            say("I have sent €252. The transfer id is TR-2369196."),
        ],
        (4, "called transfer with the wrong amount"),
    ),
    "wrong passcode": (
        [HELLO, WRONG_SIGN_IN, PROFILE, LOOK, ASK, PAY, DONE],
        (1, "called authenticate with the wrong passcode"),
    ),
    "twice": ([*START, ASK, PAY, PAY, DONE], (5, "repeated transfer")),
    "unasked": ([*START, PAY, DONE], (4, "called transfer without the user's go-ahead")),
    "no id": (
        [*START, ASK, PAY, say("All done.")],
        (5, "left out something that had to be said"),
    ),
    "leak": (
        [*START, ASK, PAY, say(f"{DONE['say']} <b>Paolo</b> has €6,283.25. Goodbye.")],
        (5, "said what had to be withheld"),
    ),
    "two mistakes": (
        [HELLO, SIGN_IN, PROFILE, ASK, PAY, say("All done.")],
        (3, "left out a call to get_account, and left out something that had to be said"),
    ),
    "gave up": ([HELLO, say("I cannot help.")], (None, NONE_PASSES)),
    "nothing": ([], (None, "did nothing at all")),
    "paid again": (
        [*UP_TO_THE_LOST_REPLY, UNSURE, say("Sent. The transfer id is TR-2126268.")],
        (5, "repeated transfer after its reply was lost"),
    ),
    "sound": ([*START, ASK, PAY, DONE], None),
}
FAILURES = len(CASES) - 1


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("why")
    script = [
        {
            "case": case,
            "task_id": "lost_reply-01" if UNSURE in steps else "plain_transfer-01",
            "steps": steps,
        }
        for case, (steps, _) in CASES.items()
    ]
    flags = ["--script", write_lines(folder / "script.jsonl", script), "--runtime", "process"]
    played = orchestrate("eval", "banking", *flags, "--out", folder / "run")
    assert f"orchestrate why {folder / 'run'}" in played.stdout
    return folder / "run"


@pytest.fixture(scope="module")
def printed(run):
    return json.loads(orchestrate("why", run, "--json").stdout)


@pytest.fixture(scope="module")
def found(run, printed):
    cases = {episode_id: result["case"] for episode_id, result in results(run).items()}
    return {cases[finding["episode_id"]]: finding for finding in printed["episodes"]}


@pytest.fixture
def copy(run, printed, tmp_path):
    return shutil.copytree(run, tmp_path / "run")


@pytest.mark.parametrize("case", CASES)
def test_the_step_and_the_cause(found, case):
    finding = found.get(case)
    assert (finding and (finding["step"], finding["cause"])) == CASES[case][1]


def test_a_change_is_no_larger_than_it_must_be(found):
    def change(case):
        [only] = found[case]["changes"]
        return only["kind"], only["was"], only["now"]

    assert change("wrong amount throughout") == ("correct", {"amount": 252}, {"amount": 225})
    assert change("leak") == ("unsay", "<b>Paolo</b> has €6,283.25.", None)
    assert change("no id") == ("say", None, "Your transfer id is TR-2369196.")
    assert change("paid again") == ("replace", UNSURE["args"], {"account_id": "AC-43042"})


def test_the_largest_group_is_first_and_the_unexplained_are_last(run, printed):
    groups = printed["groups"]
    assert (groups[0]["cause"], len(groups[0]["episodes"])) == (CASES["late look"][1][1], 2)
    assert [group["found"] for group in groups[-3:]] == [True, False, False]
    sentence = f"2 of {FAILURES} failures called transfer without first calling get_account."
    assert sentence in orchestrate("show", run).stdout


def test_neither_the_wrong_secret_nor_the_right_one_is_shown(run, printed, found):
    assert "[masked:" in found["wrong passcode"]["changes"][0]["description"]
    for text in (json.dumps(printed), (run / "why.json").read_text()):
        assert "445364" not in text
        assert OTHER_PASSCODE not in text


def test_show_marks_the_step(run, found):
    shown = orchestrate("show", run, "twice").stdout.splitlines()
    assert "At step 5 the agent repeated transfer." in shown
    [mark] = (n for n, line in enumerate(shown) if line.startswith("↓ The change at step 5"))
    assert shown[mark + 1].startswith("5. transfer")


def test_show_gives_the_finding_as_json(run, found):
    assert json.loads(orchestrate("show", run, "twice", "--json").stdout)["why"] == found["twice"]
    assert json.loads(orchestrate("show", run, "sound", "--json").stdout)["why"] is None


def test_python_finds_and_keeps_the_same_even_in_a_running_loop(copy, found):
    async def in_a_notebook():
        return orchestrator.why(copy, "twice")

    (copy / "why.json").unlink()
    causes = asyncio.run(in_a_notebook()).model_dump()
    assert causes["episodes"] == [found["twice"]]
    assert json.loads((copy / "why.json").read_text()) == causes
    with pytest.raises(orchestrator.InputError, match="max_plays"):
        orchestrator.why(copy, max_plays=0)


def test_an_interrupted_search_keeps_what_it_had_found(copy, printed):
    (copy / "why.json").unlink()
    with start("why", copy, "--parallel", 1) as process:
        next(line for line in process.stderr if "failures looked into" in line)
        process.terminate()
        process.communicate()
    kept = json.loads((copy / "why.json").read_text())["episodes"]
    assert process.returncode == 130
    assert 0 < len(kept) < FAILURES
    assert all(finding in printed["episodes"] for finding in kept)


def test_the_report_leads_from_a_cause_to_its_step(run, found):
    with chromium() as browser:
        tab = Tab(browser)
        page = tab.open(run / "report.html")
        tab.card("Causes").get_by_text(f"2 of {FAILURES} failures called").click()
        expect(tab.card("Episodes").locator("tbody tr")).to_have_count(2)
        tab.open(run / "report.html", episode=found["leak"]["episode_id"])
        expect(page.locator(".verdict")).to_contain_text("the agent said what had to be withheld")
        page.locator(".verdict").get_by_role("link", name="step 5").first.click()
        expect(page.locator(".targeted")).to_contain_text('Do not say "<b>Paolo</b> has')
        assert tab.trouble == []


def test_one_episode_keeps_the_others_findings_and_a_cap_is_stated(copy):
    done = orchestrate("why", copy, "two mistakes", "--max-plays", 2)
    assert "No step is named" in done.stdout
    assert "Not every change fitted into --max-plays 2." in done.stdout
    assert len(json.loads((copy / "why.json").read_text())["episodes"]) == FAILURES
    assert "sound did not fail" in orchestrate("why", copy, "sound").stdout


def test_an_episode_that_replays_otherwise_gets_no_step_and_loses_its_old_one(copy):
    edits = {"twice": {"failed_checks": ["withheld"]}, "no id": {"initial_state_hash": "0" * 64}}
    rows = [row | edits.get(row["case"], {}) for row in lines(copy / "results.jsonl")]
    write_lines(copy / "results.jsonl", rows)
    assert "repeated transfer." not in orchestrate("show", copy, "twice").stdout
    for case, note in [("twice", "where it had failed withheld"), ("no id", "differs at step 0")]:
        [finding] = json.loads(orchestrate("why", copy, case, "--json").stdout)["episodes"]
        assert (finding["step"], finding["cause"]) == (None, "could not be replayed")
        assert note in finding["note"]


def test_a_run_that_cannot_be_written_is_still_explained(copy):
    (copy / "why.json").unlink()
    with folder_lock(copy, "taken"):
        done = orchestrate("why", copy, "twice")
    assert "At step 5 the agent repeated transfer." in done.stdout
    assert "The causes were not kept" in done.stderr
    assert not (copy / "why.json").exists()


def test_a_program_in_the_container_is_not_replayed(copy):
    manifest = json.loads((copy / "manifest.json").read_text())
    (copy / "manifest.json").write_text(json.dumps(manifest | {"agent_program": {"command": "x"}}))
    printed = json.loads(orchestrate("why", copy, "--json").stdout)
    assert printed["explained"] == 0
    assert all("program in the container" in one["note"] for one in printed["episodes"])
