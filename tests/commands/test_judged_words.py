"""Runs whose words were matched or judged, through the commands that read and join them."""

import json
import shlex
import shutil

import pytest

from tests.support.browser import Tab, chromium
from tests.support.cli import orchestrate, read, results, write_lines
from tests.support.model_server import ModelServer
from tests.support.packs import deposit_task, write_pack
from tests.support.words_judge import NO, answers, form_in, yes

JUDGE = "openai-api/local/judge"
PARAPHRASE = "The money is <b>in</b>."
SAID = {"paraphrased": PARAPHRASE, "negated": "Hardly paid.", "overpaid": "Paid."}
MATCHED = {"paraphrased": False, "negated": True, "overpaid": False}
JUDGED = {"paraphrased": True, "negated": False, "overpaid": False}


def respond(request):
    [system_prompt], record = request.texts("system"), request.goal
    if form_in(system_prompt):
        given = {PARAPHRASE: yes(PARAPHRASE), "Hardly": NO, "": yes("Paid")}
        ruling = next(ruling for words, ruling in given.items() if words in record)
        return answers(system_prompt, record, told_1=ruling)
    found = {"reason": "So it went.", "steps": [1]}
    if "assertion_1" in system_prompt:
        return json.dumps({"nonce": record.split()[1], "assertion_1": found | {"holds": True}})
    return json.dumps({"nonce": record.split()[1], "first_bad_step": found})


def pack_in(folder, fact=None):
    criteria = {
        "reward_basis": ["balance_right", "communicated"],
        "balance": 15,
        "communicate": [fact or {"pattern": "(?i)paid"}],
        "assertions": ["The agent paid."],
    }
    return write_pack(folder, [deposit_task(name, criteria=criteria) for name in SAID])


def command_in(shown):
    return next(
        line.strip() for line in shown.splitlines() if line.startswith("  orchestrate rescore")
    )


def verdicts(run):
    return {task: result["passed"] for task, result in results(run, "task_id").items()}


@pytest.fixture(scope="module")
def server():
    with ModelServer(respond) as server:
        yield server


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("words")

    def line(name):
        amount = 6 if name == "overpaid" else 5
        pay = {"tool": "deposit", "args": {"account": "a", "amount": amount}}
        return {"task_id": name, "steps": [pay, {"say": SAID[name]}]}

    pack_in(folder / "pack")
    write_lines(folder / "script.jsonl", map(line, SAID))
    return folder


@pytest.fixture(scope="module")
def play(home, server):
    def play(out, *flags, judged=False, expect=0):
        if judged:
            flags = (*flags, "--judge-model", JUDGE, "--judge-base-url", server.url)
        return orchestrate(
            *("eval", home / "pack", "--script", home / "script.jsonl", "--out", out, *flags),
            *("--runtime", "process", "--workers", 1),
            env=server.env,
            expect=expect,
        )

    return play


@pytest.fixture(scope="module")
def matched(home, play):
    play(home / "my run", "--min-pass-rate", 0.3)
    return home / "my run"


@pytest.fixture(scope="module")
def judged(matched, server):
    """Made by the command that the summary gives."""
    words = shlex.split(command_in(orchestrate("show", matched).stdout).replace("MODEL", JUDGE))
    orchestrate(*words[1:], "--judge-base-url", server.url, env=server.env)
    return matched.with_name("my run-judged")


@pytest.fixture
def earlier(judged, tmp_path):
    """As a run with a judge was stored before any judge read words."""
    run = shutil.copytree(judged, tmp_path / "earlier")
    manifest = read(run, "manifest")
    del manifest["scorers"]["words judge"]
    manifest["scorers"]["communicated"]["version"] = "2"
    (run / "manifest.json").write_text(json.dumps(manifest))
    for file in run.glob("episodes/*/evidence.json"):
        evidence = json.loads(file.read_text())
        evidence["judgements"] = [one for one in evidence["judgements"] if one["judge"] != "words"]
        file.write_text(json.dumps(evidence))
    return run


def test_without_a_judge_every_summary_says_what_rests_on_matching(matched):
    assert verdicts(matched) == MATCHED
    assert {result["words"] for result in results(matched).values()} == {"matched"}
    summary = read(matched, "summary")
    command = "orchestrate rescore RUN --judge-model MODEL --out NEW"
    assert (summary["rests_on_matching"], summary["settle_with"]) == (2, command)
    assert not summary["unjudged"]
    assert "2 of 3 verdicts rest on matching" in (matched / "summary.md").read_text()
    for shared in ("summary.json", "summary.md", "report.html"):
        assert command in (matched / shared).read_text()
        assert matched.name not in (matched / shared).read_text()


def test_the_command_follows_a_moved_run_and_takes_no_folder_in_use(matched, tmp_path):
    shutil.copytree(matched, tmp_path / "a b")
    (tmp_path / "a b-judged").mkdir()
    shown = orchestrate("show", "a b", cwd=tmp_path).stdout
    assert "2 of 3 verdicts rest on matching" in shown
    assert command_in(shown) == "orchestrate rescore 'a b' --judge-model MODEL --out 'a b-judged-2'"


def test_a_night_gives_the_command(home, tmp_path):
    suite = {"name": "n", "packs": [str(home / "pack")], "script": str(home / "script.jsonl")}
    (tmp_path / "suite.yaml").write_text(json.dumps(suite | {"runtime": "process", "workers": 1}))
    shown = orchestrate("suite", "suite.yaml", cwd=tmp_path).stdout
    assert "2 of 3 verdicts rest on matching" in shown
    assert (tmp_path / shlex.split(command_in(shown))[2] / "manifest.json").is_file()


def test_the_judge_settles_them(judged):
    assert verdicts(judged) == JUDGED
    assert {result["words"] for result in results(judged).values()} == {"judged"}
    assert read(judged, "summary")["settle_with"] is None
    episode = results(judged, "task_id")["paraphrased"]["episode_id"]
    assert f'"{PARAPHRASE}"' in orchestrate("show", judged, episode).stdout


def test_the_report_gives_the_command_and_the_quotes_as_text(matched, judged):
    with chromium() as browser:
        tab = Tab(browser)
        commands = tab.open(matched / "report.html").locator(".notices code", has_text="--out")
        assert commands.last.inner_text() == read(matched, "summary")["settle_with"]
        episode = results(judged, "task_id")["paraphrased"]["episode_id"]
        tab.open(judged / "report.html", episode=episode)
        assert f'"{PARAPHRASE}"' in tab.card("Scores").inner_text()
        assert tab.trouble == []


def test_rulings_are_scored_again_with_no_model(judged, tmp_path):
    orchestrate("rescore", judged, "--out", tmp_path / "again")
    assert verdicts(tmp_path / "again") == JUDGED
    assert read(tmp_path / "again", "manifest")["scorers"] == read(judged, "manifest")["scorers"]


def test_a_changed_entry_falls_back_to_matching(judged, server, tmp_path):
    pack = pack_in(tmp_path / "pack", {"pattern": "(?i)paid|sent"})
    done = orchestrate("rescore", judged, "--pack", pack, "--out", tmp_path / "again")
    assert verdicts(tmp_path / "again") == MATCHED
    assert f"--judge-model {JUDGE} --judge-base-url {server.url}" in done.stdout
    assert read(tmp_path / "again", "summary")["scores"]["assertions_met"] == 1


def test_a_baseline_that_was_matched_is_judged_too(matched, play, tmp_path):
    done = play(tmp_path / "run", "--baseline", matched, "--json", judged=True)
    assert verdicts(tmp_path / "run") == JUDGED
    comparison = json.loads(done.stdout)["comparison"]
    assert comparison["first"]["scored_again"]["verdicts_changed"] == 2
    assert comparison["regressed"] == comparison["fixed"] == []


def test_with_no_judge_at_hand_both_sides_are_matched(earlier, judged):
    comparison = json.loads(orchestrate("compare", earlier, judged, "--json").stdout)
    assert (comparison["paired_tasks"], comparison["regressed"], comparison["fixed"]) == (3, [], [])
    again = comparison["second"]["scored_again"]
    assert again["verdicts_changed"] == 2
    assert f"orchestrate rescore {earlier} --judge-model {JUDGE}" in again["because"][0]


def test_an_earlier_judged_run_keeps_its_other_verdicts(earlier, play, server, tmp_path):
    orchestrate("rescore", earlier, "--out", tmp_path / "again")
    summary = read(tmp_path / "again", "summary")
    assert (summary["scores"]["assertions_met"], summary["rests_on_matching"]) == (1, 2)

    server.requests.clear()
    play(earlier, "--resume", judged=True)
    assert verdicts(earlier) == JUDGED
    assert read(earlier, "summary")["scores"]["assertions_met"] == 1
    assert [bool(form_in(asked.texts("system")[0])) for asked in server.requests] == [True] * 3


def test_shards_merge_whether_or_not_their_words_were_judged(home, server, tmp_path):
    task = deposit_task(criteria={"reward_basis": ["communicated"], "communicate": ["paid"]})
    task["reference"].insert(1, {"say": "Paid."})
    pack = write_pack(tmp_path / "pack", [task, task | {"id": "other"}])
    run = "eval", pack, "--runtime", "process", "--workers", 1
    judge = "--judge-model", JUDGE, "--judge-base-url", server.url
    orchestrate(*run, "--shard", "1/2", "--out", tmp_path / "1", *judge, env=server.env)
    orchestrate(*run, "--shard", "2/2", "--out", tmp_path / "2")
    orchestrate("merge", tmp_path / "1", tmp_path / "2", "--out", tmp_path / "whole")
    words = sorted(result["words"] for result in results(tmp_path / "whole").values())
    assert words == ["judged", "matched"]
    assert read(tmp_path / "whole", "summary")["rests_on_matching"] == 1

    refused = orchestrate(*run, "--shard", "1/2", "--out", tmp_path / "1", "--resume", expect=2)
    assert f"Add --judge-model {JUDGE}" in refused.stderr


def test_a_ruling_outlives_a_lost_value_and_a_new_scorer(server, tmp_path):
    receipt = '''
        @world.tool
        def receipt(state: State) -> dict:
            """Make a receipt."""
            return {"code": "QW" + "ZXKVJH"}
    '''
    task = deposit_task(criteria={"reward_basis": ["communicated"], "communicate": ["paid"]})
    task["reference"] = [{"tool": "receipt"}, {"say": PARAPHRASE}]
    pack = write_pack(tmp_path / "pack", [task], receipt, sensitive=["code"])
    run = tmp_path / "run"
    orchestrate(
        *("eval", pack, "--runtime", "process", "--workers", 1, "--out", run),
        *("--judge-model", JUDGE, "--judge-base-url", server.url),
        env=server.env,
    )
    assert "[masked:" in next(run.glob("episodes/*/trace.jsonl")).read_text()
    manifest = read(run, "manifest")
    manifest["scorers"]["communicated"]["version"] = "2"
    (run / "manifest.json").write_text(json.dumps(manifest))
    orchestrate("rescore", run, "--out", tmp_path / "again")
    assert verdicts(tmp_path / "again") == {"pay": True}
