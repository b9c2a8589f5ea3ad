"""Last night's run, after an edit to a scorer, to the criteria, or to Orchestrate itself.

Eight tasks each ask for 5, and a script pays 6 in the first three. `LENIENT` lets that pass.
"""

import json
import re
import shutil

import pytest
import yaml

from orchestrator import Environment
from orchestrator._store import staging
from tests.support.cli import lines, orchestrate, read, results, write_lines
from tests.support.model_server import ModelServer
from tests.support.packs import SCORERS, deposit_task, write_pack
from tests.support.shell_packs import CHECK, repair_task, write_shell_pack

NAMES = [f"pay-{n}" for n in range(8)]
LENIENT = {"scorers.py": SCORERS.replace("==", ">=")}
JUDGE = "openai-api/local/judge"


def bank(folder, files=None, **criteria):
    tasks = [deposit_task(name, user={"reason": "Pay 5 into account a."}) for name in NAMES]
    for task in tasks:
        task["criteria"].update(criteria)
    return write_pack(folder, tasks, files=files)


@pytest.fixture(scope="module")
def script(tmp_path_factory):
    def line(number, name):
        args = {"account": "a", "amount": 5 + (number < 3)}
        return {"task_id": name, "steps": [{"tool": "deposit", "args": args}]}

    file = tmp_path_factory.mktemp("script") / "script.jsonl"
    return write_lines(file, [line(*each) for each in enumerate(NAMES)])


@pytest.fixture(scope="module")
def play(script):
    def command(pack, out, *flags, **options):
        flags = "--script", script, "--runtime", "process", "--out", out, *flags
        return orchestrate("eval", pack, *flags, **options)

    return command


@pytest.fixture(scope="module")
def stored(play, tmp_path_factory):
    home = tmp_path_factory.mktemp("stored")
    play(bank(home / "pack"), home / "run")
    edit_manifest(home / "run", created="2020-01-01T00:00:00+00:00")
    assert passes(home / "run") == 5
    return home / "run"


@pytest.fixture
def old(stored, tmp_path):
    return shutil.copytree(stored, tmp_path / "old")


def edit_manifest(run, **fields):
    write_lines(run / "manifest.json", [read(run, "manifest") | fields])


def passes(run):
    return sum(one["passed"] for one in results(run).values())


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def as_an_earlier_release(run):
    """Its `policy` scorer had another version, and failed every episode."""
    scorers = read(run, "manifest")["scorers"]
    edit_manifest(run, scorers=scorers | {"policy": {"version": "0", "digest": "other"}})
    failed = {"passed": False, "failed_checks": ["policy_safe"]}
    write_lines(run / "results.jsonl", [one | failed for one in lines(run / "results.jsonl")])


def test_a_built_in_scorer_is_known_by_its_version_alone(old, stored):
    scorers = read(old, "manifest")["scorers"]
    edit_manifest(old, scorers={name: one | {"digest": "x"} for name, one in scorers.items()})
    found = json.loads(orchestrate("compare", old, stored, "--json").stdout)
    assert (found["paired_tasks"], found["first"]["scored_again"]) == (8, None)


def test_compare_scores_an_earlier_releases_run_again_and_says_so(old, stored, tmp_path):
    as_an_earlier_release(old)
    before = contents(old)
    shown = orchestrate("compare", old, stored, "--html", tmp_path / "page.html").stdout
    assert "62.5% to 62.5% on 8 paired tasks" in shown
    said = "first run was scored again from its evidence, since policy went from version 0 to 1"
    assert said in " ".join(shown.split())
    assert said in (tmp_path / "page.html").read_text()
    found = json.loads(orchestrate("compare", stored, old, "--json").stdout)
    assert found["second"]["scored_again"]["verdicts_changed"] == 5
    assert contents(old) == before


def test_a_lenient_scorer_does_not_make_the_baseline_look_worse(old, play, tmp_path):
    done = play(bank(tmp_path / "pack", LENIENT), tmp_path / "new", "--baseline", old, "--json")
    found = json.loads(done.stdout)["comparison"]
    assert (found["first"]["pass_rate"], found["difference"]) == (1, 0)
    assert found["first"]["scored_again"] == {
        "because": ["the pack was edited"],
        "verdicts_changed": 3,
    }
    assert "scored again from its evidence" in (tmp_path / "new/summary.md").read_text()
    # Whichever is named first, it is the older run that is scored again.
    found = json.loads(orchestrate("compare", tmp_path / "new", old, "--json").stdout)
    assert (found["first"]["scored_again"], found["second"]["pass_rate"]) == (None, 1)


def test_scoring_old_criteria_again_does_not_make_them_the_newer(old, play, tmp_path):
    new, again = tmp_path / "new", tmp_path / "again"
    play(bank(tmp_path / "pack", LENIENT), new, "--reuse", old)
    edit_manifest(new, created="2021-01-01T00:00:00+00:00")
    orchestrate("rescore", old, "--out", again)

    def rates(*runs):
        found = json.loads(orchestrate("compare", *runs, "--json").stdout)
        return [found[side]["pass_rate"] for side in ("first", "second")]

    assert rates(new, again) == [1, 1]
    # A resume with other criteria does.
    play(bank(tmp_path / "other", balance=16), old, "--resume")
    assert rates(old, new) == [3 / 8, 3 / 8]


def test_a_suite_keeps_its_baseline_when_the_criteria_change(tmp_path):
    suite = {"name": "n", "packs": ["pack"], "models": [{"agent": "noop"}], "runtime": "process"}
    (tmp_path / "suite.yaml").write_text(
        yaml.safe_dump(suite | {"gates": {"baseline": "previous"}})
    )
    bank(tmp_path / "pack", balance=10)
    orchestrate("suite", "suite.yaml", "--night", "a", cwd=tmp_path)
    bank(tmp_path / "pack", balance=15)
    done = orchestrate("suite", "suite.yaml", "--night", "b", "--json", cwd=tmp_path)
    decision = json.loads(done.stdout)["runs"][0]["decision"]
    assert [gate["status"] for gate in decision["gates"]] == ["passed", "passed"]
    assert decision["comparison"]["first"]["scored_again"]["verdicts_changed"] == 8


def test_a_resume_scores_the_finished_episodes_as_it_will_the_rest(old, play, tmp_path):
    kept = [one for one in lines(old / "results.jsonl") if one["task_id"] != "pay-0"]
    write_lines(old / "results.jsonl", [one | {"simulator_version": "1"} for one in kept])
    price = {"input": 1, "output": 1, "input_cache_read": None, "input_cache_write": None}
    edit_manifest(old, simulators={"scripted": "1"}, prices={"a/b": price})
    (old / "pack/gone.txt").touch()
    prices = write_lines(tmp_path / "prices.json", [{"a/b": {"input": 9, "output": 9}}])

    done = play(bank(tmp_path / "pack", LENIENT), old, "--resume", "--prices", prices)
    assert "7 finished episodes were scored again" in done.stderr
    assert passes(old) == 8
    assert [results(old)[one["episode_id"]]["seconds"] for one in kept] == [
        one["seconds"] for one in kept
    ]
    assert contents(old / "pack") == contents(tmp_path / "pack")
    assert read(old, "manifest")["prices"] == {"a/b": price}
    assert read(old, "summary")["simulator_versions"]["scripted"]["1"] == 7
    assert "version 1 played 7 episodes" in " ".join((done.stdout + done.stderr).split())


def test_a_scorer_that_crashes_costs_a_resume_nothing(old, play, tmp_path):
    before = contents(old)
    broken = bank(tmp_path / "pack", {"scorers.py": SCORERS.replace('"accounts"', '"acounts"')})
    assert "could not be scored again" in play(broken, old, "--resume", expect=2).stderr
    assert contents(old) == before


def test_a_resume_refuses_to_mask_only_some_of_a_run(old, play, tmp_path):
    pack = bank(tmp_path / "pack")
    with (pack / "pack.yaml").open("a") as file:
        file.write("sensitive: [account]\n")
    assert "sensitive: changed" in play(pack, old, "--resume", expect=2).stderr


def test_a_resume_that_was_killed_as_it_moved_new_scores_in_goes_on(
    old, play, tmp_path, monkeypatch
):
    pack = bank(tmp_path / "pack", LENIENT)
    orchestrate("rescore", old, "--pack", pack, "--out", tmp_path / "new")
    monkeypatch.setattr(staging, "finish", lambda run: shutil.rmtree(run / "pack"))
    with staging.replacement_of(old) as staged:
        (tmp_path / "new").rename(staged)
    assert "--resume" in orchestrate("show", old, expect=2).stderr
    play(pack, old, "--resume")
    assert passes(old) == 8


def test_reuse_pays_nothing_for_new_criteria(old, play, tmp_path):
    done = play(bank(tmp_path / "pack", balance=16), tmp_path / "new", "--reuse", old)
    assert "Reused 8 episodes" in done.stderr
    assert passes(tmp_path / "new") == 3


def test_merge_scores_an_older_shard_as_the_latest(old, play, tmp_path):
    for name in ("plan.jsonl", "results.jsonl"):
        write_lines(old / name, [one for one in lines(old / name) if one["task_id"] in NAMES[::2]])
    for name in NAMES[1::2]:
        shutil.rmtree(old / "episodes" / f"{name}.1")
    edit_manifest(old, shard=[1, 2], planned=4)
    play(bank(tmp_path / "pack", LENIENT), tmp_path / "two", "--shard", "2/2")
    done = orchestrate("merge", tmp_path / "two", old, "--out", tmp_path / "whole")
    assert "scored again from its evidence" in done.stderr
    assert passes(tmp_path / "whole") == 8
    assert not list((tmp_path / "whole").glob("episodes/*/attempts.jsonl"))

    world = tmp_path / "pack/world.py"
    world.write_text(world.read_text().replace("> 1000", "> 15"))
    orchestrate("rescore", tmp_path / "two", "--pack", world.parent, "--out", tmp_path / "other")
    refused = orchestrate("merge", old, tmp_path / "other", "--out", tmp_path / "no", expect=2)
    assert "world: changed" in refused.stderr


def test_new_questions_take_a_judge(old, play, tmp_path):
    def respond(request):
        found = {"reason": "So.", "steps": [1], "holds": False}
        name = "assertion_1" if "assertion_1" in request.texts("system")[0] else "first_bad_step"
        found = found if name == "assertion_1" else {"reason": "So.", "steps": [1]}
        return json.dumps({"nonce": request.goal.split()[1], name: found})

    criteria = {"assertions": ["It was kind."], "reward_basis": ["balance_right", "assertions_met"]}
    pack, new = bank(tmp_path / "pack", **criteria), tmp_path / "new"
    with ModelServer(respond) as server:
        flags = "--judge-model", JUDGE, "--judge-base-url", server.url, "--baseline", old, "--json"
        found = json.loads(play(pack, new, *flags, env=server.env).stdout)["comparison"]
        assert (found["first"]["pass_rate"], found["second"]["pass_rate"]) == (0, 0)

        # A question that came with `rescore --pack` has still to be put to the run's judge.
        other = bank(tmp_path / "other", **criteria | {"assertions": ["It was quick."]})
        orchestrate("rescore", new, "--pack", other, "--out", tmp_path / "stale")
        assert passes(tmp_path / "stale") == 5
        play(other, tmp_path / "stale", "--resume", *flags[:4], env=server.env)
        assert passes(tmp_path / "stale") == 0

    fix = orchestrate("compare", old, new, expect=2).stderr
    assert re.search(rf"orchestrate rescore \S+old --pack \S+ --judge-model {JUDGE}", fix)
    for flags in ([tmp_path / "x", "--baseline", new], [new, "--resume"]):
        assert f"Add --judge-model {JUDGE}" in play(pack, *flags, expect=2).stderr


def test_new_hidden_tests_take_a_container(tmp_path):
    other = {"name": "other", "python": "import calc; calc.add(1, 2)", "returns": 3}
    packs = {
        name: write_shell_pack(tmp_path / name, [repair_task(tests={"checks": checks})])
        for name, checks in {"weak": [CHECK], "strong": [CHECK, other]}.items()
    }
    old, new = tmp_path / "old", tmp_path / "new"
    with Environment(packs["weak"], out=old) as env:
        env.reset("repair")
        env.step("write_file", {"path": "calc.py", "content": "add = lambda a, b: 8675309"})
        assert env.score().passed
    done = orchestrate(
        "eval", packs["strong"], "--agent", "reference", "--out", new, "--baseline", old, "--json"
    )
    assert json.loads(done.stdout)["comparison"]["first"]["pass_rate"] == 0
    assert "--verify" in orchestrate("compare", old, new, expect=2).stderr
