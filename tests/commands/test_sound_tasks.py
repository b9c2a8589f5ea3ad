"""`--audit`: figures over all tasks and over the sound ones, through each command."""

import json
import shutil

import pytest
from scipy.stats import binomtest

from orchestrator import GateError, InputError, evaluate
from orchestrator._analysis.summary import summarise
from orchestrator._eval.agent_files import agent_files
from orchestrator._eval.audit_file import audited
from orchestrator._packs.pack import Pack
from orchestrator._store.reader import RunFolder
from tests.support.cli import orchestrate, read, shared
from tests.support.packs import deposit_task, write_pack

IDLE = ["--agent", "noop", "--runtime", "process"]


def write_bank(folder):
    """Doing nothing passes `free`, whose criteria forget the deposit."""
    forgetful = {"reward_basis": ["balance_right"], "balance": 10}
    tasks = [
        deposit_task("free", family="small", criteria=forgetful),
        deposit_task("one", 1, family="small"),
        deposit_task("three", 3),
        deposit_task("four", 4),
    ]
    splits = {"few": {"families": ["small"]}}
    figures = {"small": {"score": "balance_right", "split": "few"}}
    return write_pack(folder, tasks, splits=splits, figures=figures)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A pack, its audit, and a run that was given a copy, saved as PowerShell does and then lost."""
    home = tmp_path_factory.mktemp("sound")
    write_bank(home / "pack")
    done = orchestrate("validate", "pack", "--runtime", "process", "--json", cwd=home, expect=1)
    (home / "audit.json").write_text(done.stdout)
    (home / "saved.txt").write_text(done.stdout, encoding="utf-16", newline="\r\n")
    done = orchestrate("eval", "pack", *IDLE, "--audit", "saved.txt", "--out", "run", cwd=home)
    (home / "saved.txt").unlink()
    (home / "printed").write_text(done.stdout)
    return home


def both_ways(summary):
    return [
        (part["passed"], part["scored"], part["figures"]["small"]["value"])
        for part in (summary, summary["sound"])
    ]


def with_audit(home, file, **changes):
    file.write_text(json.dumps(read(home, "audit") | changes))
    return summarise(audited(RunFolder(home / "run"), file))


def test_one_run_gives_each_figure_both_ways(home):
    summary = read(home / "run", "summary")
    assert both_ways(summary) == [(1, 4, 0.5), (0, 3, 0)]
    assert summary["sound"]["pass_rate_ci95"] == pytest.approx(binomtest(0, 3).proportion_ci())
    assert list(summary["sound"]["unsound"]) == ["free"]
    printed = " ".join((home / "printed").read_text().split())
    assert "sound.pass_rate 0.0% 0.0% to 70.8% 0/3 3" in printed
    assert "small 50.0% 1.3% to 98.7% 1/2 2" in printed and "(1): free. Doing" in printed
    assert "| sound.small | 0.0% |" in (home / "run/summary.md").read_text()


def test_gates_count_all_tasks_unless_named_sound(home):
    rules = ["pass_rate>=0.2", "small>=0.5", "sound.pass_rate>=0.2", "sound.family.small>=0.5"]
    flags = [word for rule in rules for word in ("--gate", rule)]
    done = orchestrate("gate", home / "run", *flags, "--json", expect=1)
    gates = json.loads(done.stdout)["gates"]
    assert [gate["status"] for gate in gates] == ["passed", "passed", "failed", "failed"]
    assert gates[3]["tasks"] == ["one"]


def test_a_sound_gate_is_refused_without_an_audit(home, tmp_path):
    with pytest.raises(InputError, match="Add --audit FILE"):
        evaluate(home / "pack", agent="noop", gate="sound.pass_rate>=0.5", out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_resume_and_rescore_keep_it_and_an_edited_task_is_no_longer_sound(home, tmp_path):
    run = shutil.copytree(home / "run", tmp_path / "run")
    (run / "results.jsonl").write_text((run / "results.jsonl").read_text().splitlines()[0] + "\n")
    with pytest.raises(GateError) as failed:
        again = {"agent": "noop", "runtime": "process", "out": run, "resume": True}
        evaluate(home / "pack", gate="sound.small>=0.5", **again)
    assert both_ways(failed.value.summary.model_dump()) == [(1, 4, 0.5), (0, 3, 0)]

    edited = write_bank(tmp_path / "edited")
    tasks = (edited / "tasks.yaml").read_text()
    (edited / "tasks.yaml").write_text(tasks.replace("balance: 14", "balance: 10"))
    done = orchestrate("rescore", run, "--pack", edited, "--out", tmp_path / "new")
    summary = read(tmp_path / "new", "summary")
    assert both_ways(summary) == [(2, 4, 0.5), (0, 2, 0)]
    assert summary["sound"]["unknown"] == {"four": "changed"} and summary["sound"]["pack_edited"]
    assert "changed since the audit" in done.stdout
    done = orchestrate("gate", tmp_path / "new", "--gate", "sound.pass_rate<=1", expect=3)
    assert "says nothing of 1 of the run's tasks" in done.stdout


@pytest.mark.slow
def test_shards_a_suite_a_finished_run_and_a_comparison(home, tmp_path):
    pack, audit = home / "pack", home / "audit.json"
    # The first shard holds nothing but the unsound task.
    shards = [tmp_path / str(number) for number in range(1, 5)]
    for shard in shards:
        flags = ["--audit", audit] if shard.name == "1" else []
        orchestrate("eval", pack, *IDLE, *flags, "--shard", f"{shard.name}/4", "--out", shard)
    orchestrate("merge", *shards, "--out", tmp_path / "all", "--gate", "sound.small<=0")
    assert both_ways(read(tmp_path / "all", "summary")) == [(1, 4, 0.5), (0, 3, 0)]

    plain = tmp_path / "plain"
    done = orchestrate("eval", pack, "--runtime", "process", "--out", plain)
    assert "The reference, not a model" in done.stdout
    shown = json.loads(orchestrate("show", plain, "--audit", audit, "--json").stdout)
    assert both_ways(shown) == [(3, 4, 0.5), (3, 3, 1)]
    assert "audit" not in read(plain, "manifest")
    orchestrate("rescore", plain, "--audit", audit, "--out", tmp_path / "kept")
    assert read(tmp_path / "kept", "summary")["sound"] == shown["sound"]

    changes = json.loads(orchestrate("compare", home / "run", plain, "--json").stdout)["figures"]
    assert {name: (one["paired_tasks"], one["difference"]) for name, one in changes.items()} == {
        "small": (2, 0),
        "sound.pass_rate": (3, 1),
        "sound.small": (1, 1),
    }

    suite = {
        "name": "nightly",
        "runtime": "process",
        "packs": [{"pack": "pack", "audit": "audit.json"}],
        "models": [{"agent": "noop"}],
        "gate": ["sound.pass_rate>=0.2"],
    }
    (home / "suite.json").write_text(json.dumps(suite))
    done = orchestrate("suite", home / "suite.json", "--out", tmp_path / "nights", expect=1)
    assert "0.0% to 70.8%" in done.stdout


def test_tasks_that_the_audit_missed_are_left_out_and_named_apart(home, tmp_path):
    digests = read(home, "audit")["task_digests"]
    del digests["three"]
    error = {"task_id": "four", "check": "engine", "message": "It died.", "unsound": False}
    sound = with_audit(home, tmp_path / "a.json", task_digests=digests, errors=[error]).sound
    assert (sound.tasks, sound.unknown) == (1, {"four": "audit_failed", "three": "not_audited"})


def test_waived_and_lesser_findings_leave_a_task_in(home, tmp_path):
    findings = read(home, "audit")["findings"]
    lesser = [{**findings[0], "task_id": "one", "unsound": False}]
    sound = with_audit(home, tmp_path / "a.json", findings=lesser, waived=findings).sound
    assert (sound.tasks, sound.unsound, sound.waived) == (4, {}, ["free"])


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({"pack": "shop"}, "is an audit of shop, not of bank"),
        ({"task_digests": {}}, r"leaves no sound task in this run \(1 unsound, 3 not in the audit"),
        ({"task_digests": {"one": "0"}, "seed": 4}, "1 changed since the audit.*with --seed 0"),
        ({"findings": [{"task_id": "one"}]}, r"line 1: findings\[0\]"),
    ],
)
def test_an_audit_that_does_not_fit_is_refused(home, tmp_path, changes, problem):
    with pytest.raises(InputError, match=problem):
        with_audit(home, tmp_path / "a.json", **changes)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("", "is empty"),
        ("bank: 4 tasks audited", "line 1: .*\nAn audit is one JSON object"),
        ("[]", "is not an audit"),
        ('{"pack": "bank", "pass_rate": 1}', "is not an audit"),
        ('{"pack": "bank", "seed": 0, "findings": []}', "from an earlier Orchestrate"),
    ],
)
def test_a_file_that_is_no_audit_is_refused(home, tmp_path, text, problem):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(InputError, match=f"a.json.*{problem}.*validate PACK --out FILE"):
        audited(RunFolder(home / "run"), tmp_path / "a.json")


def test_nothing_is_played_where_every_chosen_task_is_unsound(home, tmp_path):
    with pytest.raises(InputError, match=r"leaves no sound task in this run \(1 unsound\)"):
        evaluate(home / "pack", tasks="free", audit=home / "audit.json", out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_an_audit_beside_an_agent_is_no_part_of_it(home, tmp_path, encoding):
    (tmp_path / "audit.json").write_text((home / "audit.json").read_text(), encoding=encoding)
    for name in ("agent.py", "helper.py"):
        (tmp_path / name).write_text("pass")
    assert list(agent_files(tmp_path / "agent.py", Pack(home / "pack"))) == ["helper.py"]


@pytest.mark.slow
def test_doing_nothing_passes_no_sound_task_of_tau2_retail(tmp_path):
    orchestrate("import", "tau2", shared("tau2/retail"), "--out", "retail", cwd=tmp_path)
    flags = ["--runtime", "process", "--out", "audit.json"]
    orchestrate("validate", "retail", *flags, cwd=tmp_path, expect=1)
    done = orchestrate("eval", "retail", *IDLE, "--audit", "audit.json", "--json", cwd=tmp_path)
    summary = json.loads(done.stdout)
    assert (summary["passed"], summary["scored"], summary["sound"]["passed"]) == (11, 114, 0)
    assert summary["sound"]["scored"] + len(summary["sound"]["unsound"]) == 114
