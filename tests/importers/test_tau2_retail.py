"""The imported retail pack, against what τ²-bench's own environment and evaluators recorded."""

import json

import jsonpatch
import pytest

from orchestrator._packs.pack import Pack
from orchestrator._store.reader import RunFolder
from tests.support.cli import lines, orchestrate, read, results, shared, trace, write_lines
from tests.support.playing import play, run_all

TAU2 = shared("tau2")
CASES = lines(TAU2 / "retail-cases.jsonl")
TASKS = {task["id"]: task for task in json.loads((TAU2 / "retail/tasks.json").read_text())}
DB = json.loads((TAU2 / "retail/db.json").read_text())


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    out = tmp_path_factory.mktemp("tau2") / "pack"
    done = orchestrate("import", "tau2", TAU2 / "retail", "--out", out, "--json")
    return out, json.loads(done.stdout)


@pytest.fixture(scope="module")
def pack(imported):
    return Pack(imported[0])


@pytest.fixture(scope="module")
def run(imported):
    out, script = imported[0].with_name("run"), TAU2 / "retail-cases.jsonl"
    done = orchestrate(
        "eval", imported[0], "--script", script, "--runtime", "process", "--out", out
    )
    assert "upper bound" in done.stdout
    return out


def changed_fields(calls):
    """The trace's diffs, applied to τ²'s own file by another implementation of JSON Patch."""
    changes = [change for line in calls for change in line["diff"]]
    before = {}
    for change in changes:
        name, key = change["path"].split("/")[1:3]
        before.setdefault(name, {})[key] = DB[name][key]
    changed = {}
    for name, records in jsonpatch.apply_patch(before, changes).items():
        for key, record in records.items():
            if fields := {f: v for f, v in record.items() if v != DB[name][key].get(f)}:
                changed.setdefault(name, {})[key] = fields
    return changed


def assert_as_recorded(run, cases):
    played = results(run, by="case")
    assert len(played) == len(cases)
    for case in cases:
        result = played[case["case"]]
        calls = trace(run, result)
        ours = {
            "db_match": result["scores"]["db_match"],
            "communicate_met": result["scores"]["communicate_met"],
            "errors": [line["step"] for line in calls if line["error"] is not None],
            "changed": changed_fields(calls),
        }
        # As text, so that 0 is not 0.0.
        assert json.dumps(ours, sort_keys=True) == json.dumps(
            {key: case[key] for key in ours}, sort_keys=True
        ), case["case"]
        assert result["passed"] is case["db_match"], case["case"]
        assert not result["tool_crashes"], case["case"]


def test_every_recorded_case(run):
    assert len(CASES) == 321
    assert_as_recorded(run, CASES)


def test_a_handful_in_containers(imported, tmp_path):
    cases = list({case["kind"]: case for case in CASES}.values())[::4]
    script = write_lines(tmp_path / "script.jsonl", cases)
    orchestrate("eval", imported[0], "--script", script, "--out", tmp_path / "run")
    assert_as_recorded(tmp_path / "run", cases)


def test_unjudged_assertions_make_a_pass_an_upper_bound(run):
    asserted = {name for name, t in TASKS.items() if t["evaluation_criteria"]["nl_assertions"]}
    for result in results(run).values():
        assert result["unjudged"] == ["assertions_met"] * (result["task_id"] in asserted)
    expected = sum(case["db_match"] and case["task_id"] in asserted for case in CASES)
    assert read(run, "summary")["upper_bound_passes"] == expected > 0


def test_a_run_stores_the_state_once(run):
    # The last user whom no case and no task so much as looks at.
    known = json.dumps([CASES, TASKS])
    email = next(u["email"] for key, u in reversed(DB["users"].items()) if key not in known)
    holders = [f for f in run.rglob("*") if f.is_file() and email.encode() in f.read_bytes()]
    assert len({file.stat().st_ino for file in holders}) == 1
    assert max(file.stat().st_size for file in run.glob("episodes/*/evidence.json")) < 50_000
    # Inspect's logs are compressed, but a copy for each episode would still show.
    assert sum(file.stat().st_size for file in run.glob("logs/*")) < 30_000 * len(CASES)
    folder = RunFolder(run)
    assert folder.evidence(folder.result("reference-109")).first_state == DB


def test_the_import_keeps_tasks_policy_splits_and_credit(imported, pack):
    out, report = imported
    assert list(pack.tasks(0)) == list(TASKS)
    splits = json.loads((TAU2 / "retail/split_tasks.json").read_text())
    assert {name: split.tasks for name, split in pack.file.splits.items()} == splits
    policy = (TAU2 / "retail/policy.md").read_text().strip()
    for name, task in pack.tasks(0).items():
        assert pack.instructions(task).endswith(policy)
        assert task.user.needs_model
        for key, text in TASKS[name]["user_scenario"]["instructions"].items():
            assert key == "domain" or (text or "") in task.user.instructions
    assert (out / "LICENSE").read_bytes() == (TAU2 / "LICENSE").read_bytes()
    assert "Sierra Research" in (out / "README.md").read_text()

    def numbers(key):
        return set(map(int, report[key]))

    assert report["reference_fails"] == []
    assert len(report["need_judge"]) == 40
    assert numbers("noop_passes") == {10, 12, 25, 50, 57, 65, 105, 24, 62, 67, 68}
    assert numbers("gold_action_fails") == {
        *(2, 3, 4, 35, 37, 38, 39, 46, 47, 54, 55, 67, 68),
        *(64, 105),
    }


def test_every_recorded_read(pack):
    reads = lines(TAU2 / "retail-reads.jsonl")
    evidence, _ = play(pack, "0", [{"tool": r["tool"], "args": r["args"]} for r in reads])
    for recorded, line in zip(reads, evidence.trace, strict=True):
        if recorded.get("error"):
            assert line.error_kind == "refused", recorded
        else:
            assert json.dumps(line.result) == json.dumps(recorded["result"])


def test_calculate_is_pythons_arithmetic_and_always_ends(pack):
    sums = {
        " 1 + 2 ": 3.0,
        "-2 ** 2": -4.0,
        "2 ** -1": 0.5,
        "2 ** 3 ** 2": 512.0,
        "00 + 007.5 + .5 + 1.": 9.0,
        "--+3": 3.0,
        "10 ** 400 // 10 ** 398": 100.0,
        "(-1) ** 9 ** 99": -1.0,
        "0 ** 9 ** 99": 0.0,
        "9 ** -9 ** 9": 0.0,
        "+".join(["1"] * 500): 500.0,
        "10. ** 308 * 10": "inf",
    }
    refused = [
        *("9**9**9", "9**9**9**9", "(9**99999)**99999", "*".join(["9**99999"] * 999), "10**400"),
        *("9.**999", "(-8)**.5", "0**-1", "1//0", "", " ", "()", "...", "...+1", "(1)(2)", "1 2"),
        *("1..real", "1e3", "5 % 2", "1\n", "٣", "*1", "(" * 999 + "1" + ")" * 999),
        *("-" * 9000 + "1", "9" * 5000, "1" + " " * 10_000),
    ]
    steps = [{"tool": "calculate", "args": {"expression": text}} for text in [*sums, *refused]]
    evidence, _ = play(pack, "0", steps)
    assert [line.result for line in evidence.trace[: len(sums)]] == list(sums.values())
    assert [line.error_kind for line in evidence.trace[len(sums) :]] == ["refused"] * len(refused)


def test_an_argument_of_any_other_type_is_an_error_and_no_crash(pack):
    valid = {step["tool"]: step["args"] for c in CASES for step in c["steps"] if "tool" in step}
    steps = [
        {"tool": tool, "args": {**args, name: odd}}
        for tool, args in valid.items()
        for name in args
        for odd in (None, 19122, [7], {"a": 1})
    ]
    evidence, _ = play(pack, "0", steps)
    assert [line.error_kind for line in evidence.trace] == ["bad_arguments"] * len(steps)


def test_ten_errors_or_two_hundred_steps_score_zero(pack):
    failing, fine = ({"tool": "calculate", "args": {"expression": e}} for e in ("1/0", "1"))
    transfer = {"tool": "transfer_to_human_agents", "args": {"summary": "Help."}}
    # The opening is a step, and each call or answer with its reply two more.
    plays = [
        ([failing] * 9, True),
        ([failing] * 10, False),
        ([transfer, *[{"tool": "nothing"}] * 10], False),
        ([fine] * 99, True),
        ([fine] * 99 + [{"say": "Done."}], False),
        ([fine] * 201, False),
    ]
    runners = run_all(pack, [("10", steps, 0) for steps, _ in plays])
    assert [runner.verdict.passed for runner in runners] == [passes for _, passes in plays]
    assert all(runner.verdict.scores["db_match"].value for runner in runners)
