"""The HTML pages, in a real browser."""

import json
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from orchestrate_scorers.workspace import File, unified_diff
from orchestrator._report.html.run_page import write_run_page
from orchestrator._report.html.suite_page import TrendPoint, trend_points, write_suite_page
from orchestrator._store.reader import RunFolder
from orchestrator._suite.history import Record
from tests.support.browser import Tab
from tests.support.cli import lines, orchestrate, results, write_lines
from tests.support.packs import write_pack
from tests.support.steps import call

MARKUP = "</script><!--<script>console.log(1)</script><img src=x.png>[bold]&amp;"
HOSTILE = MARKUP + "\x1b[2J\x1b]0;title\x07\u202e"
SPELT_OUT = MARKUP + r"\x1b[2J\x1b]0;title\x07\u202e"
ODD_TASK = f"#a&b=c {MARKUP}"
BIG = 2**53 + 1
TOOLS = '''
@world.tool
def echo(state: State, words: str) -> str:
    """Say it back."""
    return "echo: " + words


@world.tool
def close(state: State, account: str) -> str:
    """Close an account."""
    state.violated("keep-accounts", severity=5, detail="It had money in it.")
    state.accounts.require(account)["closed"] = True
    return "Closed."
'''


LOOK, PAY = call("balance", account="a"), call("deposit", account="a", amount=5)
CASES = {
    "right": ("pay", [LOOK, PAY]),
    "short": ("pay", [LOOK, call("deposit", account="a", amount=4), {"say": "Paid, marmalade."}]),
    "closes": ("top-up", [LOOK, PAY, call("close", account="a"), call("close", account="a")]),
    "right-too": ("top-up", [LOOK, PAY]),
    "hostile": (ODD_TASK, [call("echo", words=HOSTILE), call(HOSTILE, n=BIG), {"say": f"I say {HOSTILE}"}]),
    "long": (ODD_TASK, [*[LOOK] * 120, call("close", account="a"), *[LOOK] * 120, {"say": "x" * 7000}]),
}  # fmt: skip


def task(name, family, persona):
    goal = {"records": {"accounts": {"a": {"balance": 15}}}}
    return {
        "id": name,
        "family": family,
        "goal": "Pay 5 into account a.",
        "user": {"persona": persona, "reason": "Please pay 5 into account a."},
        "records": {"accounts": {"a": {"balance": 10, "closed": False}}},
        "criteria": {"reward_basis": ["goal_state_match"], "goal_state": goal},
        "limits": {"steps": 300},
        "reference": [LOOK, PAY],
    }


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    tasks = [
        task("pay", "plain", "terse"),
        task("top-up", "plain", "confused"),
        task(ODD_TASK, "__proto__", "confused"),
    ]
    pack = write_pack(folder / "pack", tasks, TOOLS)
    script = [{"case": case, "task_id": t, "steps": steps} for case, (t, steps) in CASES.items()]
    run, script = folder / "run", write_lines(folder / "script.jsonl", script)
    done = orchestrate("eval", pack, "--script", script, "--runtime", "process", "--out", run)
    assert f"Report: {run / 'report.html'}\n" in done.stdout
    return run


@pytest.fixture(scope="module")
def ids(run):
    return {case: result["episode_id"] for case, result in results(run, "case").items()}


@pytest.fixture
def tab(browser):
    tab = Tab(browser)
    yield tab
    assert tab.page.locator("img, script:not([type])").count() == 0
    tab.page.close()
    assert tab.trouble == []


def edit(run, case, **fields):
    rows = lines(run / "results.jsonl")
    write_lines(run / "results.jsonl", [r | fields if r["case"] == case else r for r in rows])


def page_of(run, **options):
    write_run_page(RunFolder(run), run / "edited.html", **options)
    return run / "edited.html"


def expect_listed(page, names):
    expect(page.locator(".listing td:first-child a")).to_have_text(names)


def test_the_overview_gives_a_packs_figures_with_and_without_unsound_tasks(tab, copy):
    manifest = json.loads((copy / "manifest.json").read_text())
    manifest["figures"] = {"plain": {"families": ["plain"]}}
    manifest["audit"] = {
        "seed": 0,
        "task_digests": {r["task_id"]: r["task_digest"] for r in results(copy).values()},
        "unsound": {ODD_TASK: [{"check": "noop", "message": HOSTILE}]},
    }
    (copy / "manifest.json").write_text(json.dumps(manifest))
    tab.open(page_of(copy))
    names = ["pass_rate", "plain", "sound.pass_rate", "sound.plain"]
    expect(tab.card("Figures").locator("td:first-child")).to_have_text(names)
    expect(tab.card("Figures").locator("td b")).to_have_text(["33.3%", "50.0%", "50.0%", "50.0%"])
    expect(tab.card("Unsound tasks").locator("td")).to_have_text([ODD_TASK, "noop", SPELT_OUT])


def test_the_overview_gives_the_figures(tab, run):
    page = tab.open(run / "report.html")
    expect(page.locator(".notices")).to_contain_text("No model is being measured")
    expect(tab.card("How good")).to_contain_text("33.3% pass")
    low, high = json.loads((run / "summary.json").read_text())["pass_rate_ci95"]
    expect(tab.card("How sure")).to_contain_text(f"{low:.1%} to {high:.1%}")
    expect(tab.card("What goes wrong").locator("li").first).to_have_text("goal_state_match4")
    expect(tab.card("Why checks failed")).to_contain_text("accounts.a has balance 10, not 15")
    for question in ("How good", "How sure", "How costly", "What goes wrong"):
        expect(tab.card(question)).to_be_in_viewport(ratio=0.99)
    expect(tab.card("Reliability").locator("figcaption span")).to_have_text(
        ["pass^k, all pass: 0.0% at k = 2", "pass@k, any passes: 66.7% at k = 2"]
    )
    assert [row[:3] for row in tab.rows("By family")] == [
        ["__proto__", "0 / 2", "0.0%"],
        ["plain", "2 / 4", "50.0%"],
    ]
    assert [row[:2] for row in tab.rows("By persona")] == [
        ["confused", "1 / 4"],
        ["terse", "1 / 2"],
    ]
    assert tab.rows("Policy violations") == [["keep-accounts", "fails the task", "5", "2"]]
    expect(tab.card("Other scores")).to_contain_text("arguments_valid")
    expect(tab.card("Other scores")).not_to_contain_text("tool_selection")


def test_each_figure_leads_to_its_episodes(tab, run, ids):
    page = tab.open(run / "report.html")
    for title, name, cases in [
        ("How good", "2 passed", ["right", "right-too"]),
        ("By family", "__proto__", ["hostile", "long"]),
        ("By persona", "terse", ["short", "right"]),
        ("Policy violations", "keep-accounts", ["long", "closes"]),
        ("Failure patterns", "loop", ["long"]),
        ("Tasks × trials", ODD_TASK, ["hostile", "long"]),
    ]:
        tab.card(title).get_by_role("link", name=name, exact=True).click()
        expect_listed(page, [ids[case] for case in cases])
        page.go_back()
    page.get_by_label("pay.2: failed").click()
    expect(page.locator(".episode h2")).to_have_text("pay.2")


def test_an_episode_shows_why_it_failed(tab, run, ids):
    page = tab.open(run / "report.html", episode=ids["closes"])
    calls = page.locator(".call")
    expect(calls.locator(".tool")).to_have_text(["balance", "deposit", "close", "close"])
    expect(calls.nth(1).locator(".changes")).to_have_text("~accounts.a.balance10→15.0")
    expect(page.locator(".call.bad .who")).to_have_text("step 3")
    expect(calls.nth(2)).to_contain_text("keep-accounts: violated, severity 5. It had money in it.")
    assert tab.rows("State") == [
        ["✓ accounts.a.balance", "15", "15.0"],
        ["✕ accounts.a.closed", "false", "true"],
    ]

    tab.open(run / "report.html", episode=ids["short"])
    expect(tab.card("Reference path").locator(".tag")).to_have_text(
        ["step 1", "step 2, other arguments"]
    )
    expect(page.locator(".who")).to_contain_text(["user", "step 1", "step 2", "agent"])
    assert tab.rows("State") == [["✕ accounts.a.balance", "15", "14.0"]]
    expect(tab.card("Scores").locator("li").first).to_contain_text("has balance 14.0, not 15")
    expect(page.locator(".call.bad .who")).to_have_text("step 2")  # It wrote the wrong balance.


def test_a_hidden_check_says_that_it_was_run_again(tab, copy, ids):
    file = copy / "episodes" / ids["short"] / "evidence.json"
    seen = [{"name": "a", "exit_code": 0}, {"name": "b", "exit_code": 0, "run_again": True}]
    file.write_text(json.dumps(json.loads(file.read_text()) | {"observations": seen}))
    tab.open(page_of(copy), episode=ids["short"])
    expect(tab.card("Hidden checks").locator("summary")).to_have_text(
        ["a exit 0", "b exit 0, run again after a time-out on a busy machine"]
    )


def test_a_judge_outranks_the_checks_and_costs_add_up(tab, copy, ids):
    edit(copy, "closes", first_bad_step=1, first_bad_step_why="It misread.", tokens=900, cost_usd=2)
    edit(copy, "right", tokens=600, cost_usd=1)
    page = tab.open(page_of(copy))
    expect(tab.card("How costly")).to_contain_text("$3.001,500 tokens of the agent's$1.50 a pass")
    tab.open(copy / "edited.html", episode=ids["closes"])
    expect(page.locator(".call.bad .who")).to_have_text("step 1")
    expect(page.locator(".verdict")).to_contain_text("By the judge: It misread.")


def test_hostile_text_stays_text(tab, copy, ids):
    files = {MARKUP: File(f"++ {HOSTILE}\n".encode()), HOSTILE: File(b"")}
    (copy / "episodes" / ids["hostile"] / "workspace.diff").write_text(unified_diff({}, files))
    edit(copy, "hostile", task_id=HOSTILE + ODD_TASK)
    tasks = lines(copy / "tasks.jsonl")
    write_lines(copy / "tasks.jsonl", [*tasks, tasks[0] | {"id": HOSTILE + ODD_TASK}])

    page = tab.open(page_of(copy))
    expect(tab.card("Tasks × trials")).to_contain_text(SPELT_OUT + ODD_TASK)
    tab.open(copy / "edited.html", episode=ids["hostile"])
    expect(page.locator(".said.agent .words")).to_have_text(f"I say {SPELT_OUT}")
    expect(page.locator(".reply").first).to_have_text(f"echo: {SPELT_OUT}")
    expect(page.locator(".call .tool").nth(1)).to_have_text(SPELT_OUT)
    expect(page.locator(".call .args code").nth(1)).to_have_text(str(BIG))
    expect(page.locator(".diff .file")).to_contain_text([f"+++ b/{MARKUP}", SPELT_OUT])
    expect(page.locator(".diff .added")).to_have_text([f"+++ {SPELT_OUT}"])

    shown = orchestrate("show", copy, ids["hostile"], env={"NO_COLOR": "1"}).stdout
    assert not set(shown) & set("\x1b\x07\u202e")
    for words in (f"I say {SPELT_OUT}", f"echo: {MARKUP}", f"Task {SPELT_OUT}", f"+++ b/{MARKUP}"):
        assert words in shown


def test_the_policy_stops_a_script_that_is_not_ours(tab, run, tmp_path):
    file = tmp_path / "tampered.html"
    planted = "<body><script type=module>document.body.id = 'ran'</script>"
    file.write_text((run / "report.html").read_text().replace("<body>", planted))
    page = tab.open(file)
    expect(tab.card("How good")).to_be_visible()
    assert page.locator("#ran").count() == 0
    assert "Content Security Policy" in tab.trouble.pop()


def test_search_filters_and_keys(tab, run, ids):
    page = tab.open(run / "report.html")
    page.keyboard.type("/MARMALADE")
    expect_listed(page, [ids["short"]])
    page.get_by_role("link", name="Clear").click()
    page.get_by_label("Family").select_option("plain")
    page.get_by_label("Outcome").select_option("failed")
    expect_listed(page, [ids["short"], ids["closes"]])

    page.reload()
    for key, case in (
        ("j", None),
        ("Enter", "short"),
        ("j", "closes"),
        ("j", "closes"),
        ("b", None),
    ):
        page.keyboard.press(key)
        if case:
            expect(page.locator(".episode h2")).to_have_text(ids[case])
    expect(page.locator(".targeted.bad")).to_be_in_viewport()
    page.keyboard.press("Escape")
    expect_listed(page, [ids["short"], ids["closes"]])

    expect(page.locator("body")).to_have_css("background-color", "rgb(246, 246, 243)")
    page.keyboard.press("t")
    expect(page.locator("body")).to_have_css("background-color", "rgb(17, 19, 22)")
    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_contain_text("The first bad step")
    tab.open(run / "report.html", episode="nobody")
    expect(tab.card("No such episode")).to_be_attached()


def test_a_long_episode_keeps_its_first_bad_step_and_says_what_is_missing(tab, run, ids):
    page = tab.open(run / "report.html", episode=ids["long"])
    expect(page.locator(".call.bad .who")).to_have_text("step 121")
    skipped = [int(words.split()[0]) for words in page.locator(".skipped").all_inner_texts()]
    assert page.locator(".call").count() + sum(skipped) == 241
    expect(page.locator(".said.agent")).to_contain_text("(1,000 more characters)")


def test_a_large_run_keeps_the_evidence_of_failures_first(tab, copy):
    by_case, rows = results(copy, "case"), []
    for number in range(10_000):
        result = by_case["short" if number % 25 == 24 else "right"]
        rows.append(result | {"episode_id": f"e{number}", "trial": number + 1})
        if not result["passed"]:
            (copy / "episodes" / f"e{number}").symlink_to(result["episode_id"])
    write_lines(copy / "results.jsonl", rows)

    page = tab.open(page_of(copy))
    expect(tab.card("How good")).to_contain_text("96.0%")
    expect(page.locator(".notices")).to_contain_text(
        "300 of 10,000 episodes, failures first. It leaves out that of 100 failures and 9,600 others"
    )
    page.get_by_role("link", name="Episodes", exact=True).click()
    expect(page.locator(".more")).to_contain_text("Showing 100 of 10,000")
    page.get_by_role("button", name="Show more").click()
    expect(page.locator(".listing tbody tr")).to_have_count(200)
    tab.open(copy / "edited.html", episode="e24")
    expect(page.locator(".said.agent")).to_contain_text("marmalade")
    tab.open(copy / "edited.html", episode="e9999")
    expect(tab.card("Evidence")).to_contain_text("orchestrate show RUN 'e9999'")


def test_damaged_unscored_and_empty_runs_still_get_a_page(tab, copy, ids):
    (copy / "episodes" / ids["short"] / "evidence.json").write_text("{")
    (copy / "episodes" / ids["closes"] / "evidence.json").unlink()
    edit(copy, "closes", status="error", passed=None, scores={}, failed_checks=[], detail="Lost.")
    page = tab.open(page_of(copy), episode=ids["short"])
    expect(tab.card("Evidence")).to_contain_text("evidence.json: is damaged")
    tab.open(copy / "edited.html", episode=ids["closes"])
    expect(page.locator(".verdict")).to_contain_text("The fault was not the agent's.")
    expect(page.locator(".call")).to_have_count(4)

    (copy / "results.jsonl").write_text("")
    write_run_page(RunFolder(copy), copy / "empty.html")
    tab.open(copy / "empty.html")
    expect(page.locator(".notices")).to_contain_text("0 of 6 planned episodes")
    expect(tab.card("How good")).to_contain_text("n/a")


def test_report_loads_neither_inspect_nor_the_pack(tab, copy, tmp_path):
    shutil.rmtree(copy / "pack")
    program = (
        "import sys; sys.modules['inspect_ai'] = None; from orchestrator._cli import main; main()"
    )
    out = tmp_path / "new" / "page.html"
    command = [sys.executable, "-c", program, "report", copy, "--out", out, "--episodes", "3"]
    assert subprocess.check_output(command, text=True) == f"{out}\n"
    expect(tab.open(out).locator(".notices")).to_contain_text("that of 1 failure and 2 others")


def test_an_unwritable_page_fails_report_but_not_eval(run, copy):
    (copy / "report.html").unlink()
    (copy / "report.html").mkdir()
    assert "is a folder. Name a file" in orchestrate("report", copy, expect=2).stderr
    script = ["--script", run.parent / "script.jsonl", "--runtime", "process"]
    done = orchestrate("eval", run.parent / "pack", *script, "--out", copy, "--resume", "--json")
    assert "The report was not written" in done.stderr
    assert json.loads(done.stdout)["report"] is None


def test_compare_shows_both_episodes_side_by_side(tab, run, copy, ids):
    by_case = results(run, "case")
    for case, like in (("right", "short"), ("closes", "right-too")):
        edit(
            copy, case, passed=by_case[like]["passed"], failed_checks=by_case[like]["failed_checks"]
        )
        shutil.copytree(
            run / "episodes" / ids[like], copy / "episodes" / ids[case], dirs_exist_ok=True
        )
    orchestrate("compare", run, copy, "--html", copy / "compare.html")

    page = tab.open(copy / "compare.html")
    expect(tab.card("Verdict")).to_contain_text("No clear change")
    assert [row[:2] for row in tab.rows("Paired tasks")] == [
        ["pay", "Regressed"],
        ["top-up", "Fixed"],
        [ODD_TASK, "Unchanged"],
    ]
    page.get_by_role("link", name="1 task regressed").click()
    expect_listed(page, ["pay"])
    page.keyboard.press("j")
    page.keyboard.press("Enter")
    expect(page.locator(".picker .badge")).to_have_text(["passed", "failed"])
    expect(tab.card("Second run")).to_contain_text("The calls first differ at step 2.")
    assert [row[2] for row in tab.rows("State")] == ["15.0", "14.0"]
    left, right = (side.bounding_box() for side in tab.card("Conversation").all())
    assert left["y"] == right["y"] and left["x"] + left["width"] < right["x"]
    tab.open(copy / "compare.html", task=ODD_TASK)
    expect(page.locator(".said.agent .words")).to_have_text([f"I say {SPELT_OUT}"] * 2)


def test_a_trend_breaks_where_the_pack_changed(tab, run, tmp_path):
    history = [("1", "a", 0.5), ("1", "a", 0.6), ("2", "b", 0.3), ("2", "c", None), ("2", "c", 0.4)]
    points = [
        TrendPoint(
            pack="bank",
            version=version,
            digest=digest,
            agent=HOSTILE,
            created=f"2026-01-0{day}T02:00:00+00:00",
            pass_rate=rate,
            pass_rate_ci95=rate and (0.1, 0.9),
            scored=10,
            planned=10,
            folder=run,
        )
        for day, (version, digest, rate) in enumerate(history, start=1)
    ]
    write_suite_page("nightly", points[::-1], tmp_path / "suite.html")
    page = tab.open(run / "report.html")  # So that the link to it is no stray request.
    tab.open(tmp_path / "suite.html")
    assert tab.rows("Latest")[0][:4] == ["2026-01-05 02:00", "bank v2", SPELT_OUT, "40.0%"]
    expect(tab.card("bank").locator("text")).to_contain_text(["v1", "v2", "edited"])
    moves = tab.card("bank").locator("path").get_attribute("d")
    assert "".join(filter(str.isalpha, moves)) == "MLMM"
    tab.card("Latest").get_by_role("link").click()
    expect(tab.card("How good")).to_contain_text("33.3%")
    assert page.url == (run / "report.html").as_uri()


def test_a_suites_page_goes_by_its_labels_and_its_nights_names(tab, tmp_path):
    runs = [
        ("smoke--cold", "model", "local/tiny", 0.25),
        ("smoke--warm", "model", "local/tiny", 0.5),
        ("bank--local-tiny", "model", "local/tiny", 0.75),
        ("bank--best", "reference", None, 1),
    ]
    records = [
        Record(
            night=night,
            name=name,
            run_id="20260101-020000-bank-abcdef",
            pack={"name": "bank", "version": "1", "digest": "a"},
            agent=agent,
            model=model,
            resolved=[],
            planned=4,
            scored=4,
            pass_rate=rate,
            pass_rate_ci95=None,
            upper_bound_passes=0,
            cost_usd=None,
            exit_code=0,
        )
        for night in ("before-the-edit", "pr-482")
        for name, agent, model, rate in runs
    ]
    write_suite_page("nightly", trend_points(records, tmp_path), tmp_path / "suite.html")
    page = tab.open(tmp_path / "suite.html")
    assert [row[:4] for row in tab.rows("Latest")] == [
        ["pr-482", "smoke v1", "cold", "25.0%"],
        ["pr-482", "smoke v1", "warm", "50.0%"],
        ["pr-482", "bank v1", "local/tiny", "75.0%"],
        ["pr-482", "bank v1", "best", "100.0%"],
    ]
    expect(tab.card("smoke").locator("text")).to_contain_text(["before-the-edit", "pr-482"])
    expect(tab.card("smoke").locator("figcaption span")).to_have_text(["cold", "warm"])
    expect(page.get_by_text("The reference agent (best) measures no model.")).to_be_visible()
    tab.open(tmp_path / "suite.html", agent="warm")
    expect(tab.card("Latest").locator("tbody tr")).to_have_count(1)
