"""`rescore` and `replay`: what can be done with a run once its agent has gone."""

import json
import os
import shutil

import pytest

from orchestrator._errors import InputError
from orchestrator._eval.replay import replay
from orchestrator._eval.rescore import rescore
from orchestrator._importers.harbor.importer import import_tasks
from orchestrator._store.reader import RunFolder
from tests.support.cli import lines, orchestrate, read, results, trace, write_lines
from tests.support.harbor import write_task
from tests.support.packs import SCORERS, deposit_task, write_pack
from tests.support.shell_packs import CHECK, FIX, FIXED, bash, repair_task, write, write_shell_pack

PIN = "739184"
KEY = "ghp_" + "a1B2" * 9
UNLOCK = '''
@world.tool
def unlock(state: State, pin: str) -> str:
    """Unlock account a."""
    record = state.accounts.require("a")
    record["tried"] = pin
    return "Open." if pin == record["pin"] else "Shut."
'''


def pay(amount):
    return {"tool": "deposit", "args": {"account": "a", "amount": amount}}


def unlock(pin):
    return {"tool": "unlock", "args": {"pin": pin}}


LOCKED = deposit_task(
    "locked",
    records={"accounts": {"a": {"balance": 10, "pin": PIN}}},
    criteria={
        "reward_basis": ["required_calls", "communicated"],
        "calls": [unlock(PIN)],
        "communicate": [PIN],
    },
)
CASES = {
    "right": ("pay", [{"tool": "balance", "args": {"account": "a"}}, pay(2), pay("x"), pay(3)]),
    "wrong": ("pay", [pay(6)]),
    "secret": ("locked", [unlock(PIN), {"say": f"It is {PIN}."}]),
    "guess": ("locked", [unlock("111111")]),
}
VERDICTS = {"right": True, "wrong": False, "secret": True, "guess": False}


def bank(folder, pay=None, **fields):
    tasks = [deposit_task(**(pay or {})), LOCKED]
    return write_pack(folder, tasks, UNLOCK, **{"sensitive": ["pin"], **fields})


def played(pack, cases, *flags):
    script = [{"case": case, "task_id": name, "steps": s} for case, (name, s) in cases.items()]
    file, out = write_lines(pack.with_name("script.jsonl"), script), pack.with_name("run")
    orchestrate("eval", pack, "--script", file, "--out", out, *flags)
    return out


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return played(bank(tmp_path_factory.mktemp("bank") / "pack"), CASES, "--runtime", "process")


@pytest.fixture
def copy(run, tmp_path):
    return shutil.copytree(run, tmp_path / "copy")


def verdicts(run):
    return {case: result["passed"] for case, result in results(run, "case").items()}


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def rescored(run, out, pack=None, **options):
    rescore(RunFolder(run), out, pack and str(pack), **options)
    return out


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def shows(run, value):
    return any(value.encode() in data for p, data in contents(run).items() if p.parts[0] != "pack")


@pytest.mark.parametrize("others_die", [False, True])
def test_several_processes_write_what_one_does(run, tmp_path, monkeypatch, others_die):
    scored_in = tmp_path / "scored_in"
    noting = f"""
    import os
    with open({str(scored_in)!r}, "a") as notes:
        print(os.getpid(), file=notes)
    if {others_die} and os.getpid() != {os.getpid()}:
        os._exit(1)
    return"""
    pack = bank(tmp_path / "pack", files={"scorers.py": SCORERS.replace("\n    return", noting)})
    alone = rescored(run, tmp_path / "alone", pack)
    monkeypatch.setattr("orchestrator._eval.rescore.usable_processes", lambda *_: 4)
    shared = rescored(run, tmp_path / "shared", pack)
    assert len(set(scored_in.read_text().split())) > 1
    assert verdicts(shared) == VERDICTS
    assert lines(shared / "results.jsonl") == lines(alone / "results.jsonl")
    assert contents(shared / "episodes") == contents(alone / "episodes")


def test_rescoring_needs_no_engine_and_repeats_a_run_that_it_leaves_alone(run, tmp_path):
    before, out = contents(run), tmp_path / "out"
    no_engine = {"DOCKER_HOST": f"unix://{tmp_path}/absent.sock"}
    orchestrate("rescore", run, "--out", out, env=no_engine)
    assert contents(run) == before
    assert (out / "report.html").exists() and (out / "summary.md").exists()
    assert verdicts(out) == VERDICTS
    # The guessed PIN is lost, and with it that episode's `arguments_grounded`.
    for case in ("right", "wrong", "secret"):
        result = results(run, "case")[case]
        assert results(out, "case")[case] == result
        assert contents(out / "episodes" / result["episode_id"]) == contents(
            run / "episodes" / result["episode_id"]
        )
    assert read(out, "manifest")["rescored_from"] == read(run, "manifest")["run_id"]
    assert not shows(out, PIN)


def test_a_corrected_pack_changes_the_verdicts(run, tmp_path):
    criteria = {"reward_basis": ["balance_right"], "balance": 16}
    out = rescored(run, tmp_path / "out", bank(tmp_path / "pack", {"criteria": criteria}))
    assert verdicts(out) == VERDICTS | {"right": False, "wrong": True}
    assert read(out, "manifest")["pack"]["digest"] != read(run, "manifest")["pack"]["digest"]


@pytest.mark.parametrize(
    ("old", "new", "version"), [('version="1"', 'version="2"', "2"), (" == ", " >= ", "1")]
)
def test_a_changed_scorer_is_noticed(run, tmp_path, old, new, version):
    edit(bank(tmp_path / "pack") / "scorers.py", old, new)
    out = rescored(run, tmp_path / "out", tmp_path / "pack")
    before, after = (read(r, "manifest")["scorers"]["balance_right"] for r in (run, out))
    assert after["version"] == version and after["digest"] != before["digest"]


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"goal": "Pay 6 into account a."}, "goal"),
        ({"records": {"accounts": {"a": {"balance": 9}}}}, "starting state"),
        ({"now": "2027-01-01"}, "now"),
        ({"faults": [{"tool": "deposit", "kind": "timeout"}]}, "faults"),
    ],
)
def test_a_task_that_starts_differently_gets_no_score(run, tmp_path, change, named):
    out = rescored(run, tmp_path / "out", bank(tmp_path / "pack", change))
    assert verdicts(out) == VERDICTS | {"right": None, "wrong": None}
    assert f"task's {named} changed" in results(out, "case")["right"]["detail"]


def test_no_agent_is_judged_by_a_policy_that_it_never_saw(run, tmp_path):
    pack = bank(tmp_path / "pack", policies={"1": "p.md"}, files={"p.md": "Never pay."})
    assert set(verdicts(rescored(run, tmp_path / "out", pack)).values()) == {None}


def test_a_task_that_the_pack_dropped_is_left_out(run, tmp_path):
    pack = write_pack(tmp_path / "pack", more_tools=UNLOCK)
    summary = rescore(RunFolder(run), tmp_path / "out", str(pack))
    assert verdicts(tmp_path / "out") == {"right": True, "wrong": False}
    assert summary.whole


def test_masking_follows_the_new_pack_and_scores_do_not(run, tmp_path):
    bare = rescored(run, tmp_path / "bare", bank(tmp_path / "open", sensitive=[]))
    assert verdicts(rescored(bare, tmp_path / "again")) == VERDICTS
    masked = rescored(bare, tmp_path / "masked", bank(tmp_path / "shut"))
    assert verdicts(masked) == VERDICTS
    assert shows(bare, PIN) and not shows(masked, PIN)


@pytest.mark.parametrize("name", ["evidence.json", "trace.jsonl"])
def test_lost_evidence_is_refused(copy, tmp_path, name):
    (copy / "episodes" / results(copy, "case")["right"]["episode_id"] / name).unlink()
    with pytest.raises(InputError, match="evidence is missing"):
        rescored(copy, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_bad_requests_are_refused(run, copy, tmp_path):
    for out, options, words in [
        (run / "inner", {}, "in the run itself"),
        (copy, {}, r"already holds a run\. Choose"),
        (tmp_path / "out", {"verify": True}, "no hidden tests"),
        (tmp_path / "out", {"pack": "refund"}, "is refund, but the run is of bank"),
    ]:
        with pytest.raises(InputError, match=words):
            rescored(run, out, **options)


def replayed(run, pack=None):
    """By case: (step, what) where it differs, and the reason where it cannot be told."""
    report = replay(RunFolder(run), pack and str(pack), None, 4)
    cases = {name: result["case"] for name, result in results(run).items()}
    differing = {cases[d.episode_id]: (d.step, d.what) for d in report.divergences}
    return differing, {cases[name]: why for name, why in report.errors.items()}


def test_replay_puts_masked_values_back_and_says_when_it_cannot(run):
    assert replayed(run) == (
        {},
        {"guess": "step 1 passed a masked value that the pack does not hold"},
    )


def test_replay_names_the_step_that_was_tampered_with(copy):
    result = results(copy, "case")["right"]
    calls = trace(copy, result)
    calls[3]["args"]["amount"] = 4
    write_lines(copy / "episodes" / result["episode_id"] / "trace.jsonl", calls)
    [found] = json.loads(orchestrate("replay", copy, "--json", expect=1).stdout)["divergences"]
    assert (found["episode_id"], found["step"]) == (result["episode_id"], 4)
    assert found["recorded"] == result["final_state_hash"] != found["replayed"]


def test_replay_names_the_first_step_that_an_edited_world_changes(run, tmp_path):
    edit(bank(tmp_path) / "world.py", "+= amount", "+= 2 * amount")
    after = "the state after deposit"
    assert replayed(run, tmp_path)[0] == {"right": (2, after), "wrong": (1, after)}


def test_replay_names_a_changed_start(run, tmp_path):
    pack = bank(tmp_path, {"records": {"accounts": {"a": {"balance": 9}}}})
    assert replayed(run, pack)[0]["wrong"] == (0, "the starting state")


def repairs(folder, *checks):
    """The right code keeps a key that the pack holds, so its files and output are stored masked."""
    key = {"name": "key", "python": "import calc; calc.KEY", "returns": KEY}
    tasks = [repair_task(tests={"checks": [CHECK, key, *checks]})]
    return write_shell_pack(folder, tasks)


KEPT = write("calc.py", f"{FIXED}KEY = '{KEY}'\n")
OTHER = {"name": "other", "python": "import calc; calc.add(1, 2)", "returns": 3}


@pytest.fixture(scope="module")
def shell_run(tmp_path_factory):
    own_key = "ghp_" + "z9Y8" * 9
    cases = {
        "right": [KEPT],
        "overfit": [write("calc.py", f"def add(a, b):\n    return 8675309\nKEY = '{KEY}'\n")],
        "random": [FIX, bash("head -c 16 /dev/urandom | od > noise")],
        "own-key": [KEPT, bash(f"echo 'assert len(\"{own_key}\") == 40' >> calc.py")],
    }
    pack = repairs(tmp_path_factory.mktemp("shell") / "pack")
    return played(pack, {case: ("repair", steps) for case, steps in cases.items()})


SHELL_VERDICTS = {"right": True, "overfit": True, "random": False, "own-key": True}


def test_what_hidden_tests_saw_is_scored_again_unmasked(shell_run, tmp_path):
    out = rescored(shell_run, tmp_path / "out")
    assert verdicts(out) == verdicts(shell_run) == SHELL_VERDICTS
    assert not shows(out, KEY)


def test_corrected_tests_run_on_the_stored_files(shell_run, tmp_path):
    pack = repairs(tmp_path / "pack", OTHER)
    with pytest.raises(InputError, match="Add --verify"):
        rescored(shell_run, tmp_path / "out", pack)
    out = rescored(shell_run, tmp_path / "out", pack, verify=True)
    assert verdicts(out) == SHELL_VERDICTS | {"overfit": False, "own-key": None}
    assert "stored masked" in results(out, "case")["own-key"]["detail"]
    assert not shows(out, KEY)


def test_tests_that_our_fault_kept_from_running_do_not_become_a_failure(shell_run, tmp_path):
    copy = shutil.copytree(shell_run, tmp_path / "copy")
    result = results(copy, "case")["right"]
    fault = {"status": "error", "passed": None, "stop_reason": "engine_fault", "scores": {}}
    write_lines(copy / "results.jsonl", [result | fault])
    file = copy / "episodes" / result["episode_id"] / "evidence.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"observations": []}))
    [kept] = lines(rescored(copy, tmp_path / "out") / "results.jsonl")
    assert (kept["status"], kept["stop_reason"]) == ("error", "engine_fault")
    assert verdicts(rescored(copy, tmp_path / "verified", verify=True)) == {"right": True}


def test_replay_of_a_shell_episode_names_the_file_that_differs(shell_run):
    differing, untold = replayed(shell_run)
    assert differing == {"random": (None, "the workspace, first at noise")}
    assert list(untold) == ["own-key"]


def test_a_reward_script_is_rescored_and_replayed_but_never_run_again(tmp_path):
    for name, answer in {"pack": "42\n", "corrected": "43\n"}.items():
        task = write_task(tmp_path / "task", files={"tests/expected.txt": answer})
        import_tasks(task, tmp_path / name)
    run = tmp_path / "run"
    orchestrate("eval", tmp_path / "pack", "--out", run)
    assert results(rescored(run, tmp_path / "same", tmp_path / "pack")) == results(run)
    assert "every hash is the same" in orchestrate("replay", run).stdout
    with pytest.raises(InputError, match="--verify: the `reward` script"):
        rescored(run, tmp_path / "out", verify=True)
    with pytest.raises(InputError, match=r"`reward` script of .* has changed"):
        rescored(run, tmp_path / "out", tmp_path / "corrected")
