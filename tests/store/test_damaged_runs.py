"""A damaged run folder gets a message that names the file, and never another score."""

import hashlib
import json
import shutil

import pytest

from orchestrator import Environment, InputError
from orchestrator._cli import compare, report, show
from orchestrator._eval.merge import merge
from orchestrator._eval.replay import replay
from orchestrator._eval.rescore import rescore
from orchestrator._store.reader import RunFolder
from tests.support.packs import deposit_task, write_pack

COMMANDS = {
    "show": lambda run, out: show.show(run),
    "episode": lambda run, out: show.show(run, "pay.1"),
    "report": lambda run, out: report.report(run, out),
    "compare": lambda run, out: compare.compare(run, run),
    "rescore": lambda run, out: rescore(RunFolder(run), out),
    "replay": lambda run, out: replay(RunFolder(run), None, None, 1),
    "merge": lambda run, out: merge([RunFolder(run)], out),
}
REUSING = ("rescore", "replay", "merge")
OF_AN_EPISODE = ("episode", *REUSING)
TRACE, EVIDENCE = "episodes/pay.1/trace.jsonl", "episodes/pay.1/evidence.json"
NOTE = hashlib.sha256(b"a note").hexdigest()


def having(**fields):
    return lambda text: json.dumps({**json.loads(text), **fields}) + "\n"


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sound")
    state = {"s.yaml": "accounts: {b: {balance: 1}}"}
    pack = write_pack(folder / "pack", [deposit_task(initial_state_ref="s.yaml")], files=state)
    run = folder / "run"
    with Environment(pack, runtime="process", out=run) as env:
        env.reset("pay")
        env.step("deposit", {"account": "a", "amount": 5})
    (run / "files").mkdir(exist_ok=True)
    (run / "files" / NOTE).write_text("a note")
    files = {"note.txt": {"sha256": NOTE}}
    for name, edit in {
        "manifest.json": having(shard=[1, 1]),
        EVIDENCE: having(first_files=files, last_files=files),
    }.items():
        (run / name).write_text(edit((run / name).read_text()))
    return run


@pytest.mark.parametrize(
    ("name", "edit", "commands", "words"),
    [
        ("manifest.json", lambda text: text[:99], COMMANDS, "manifest.json: is damaged"),
        ("manifest.json", having(pack={}), COMMANDS, "pack.name: Field required"),
        ("manifest.json", having(limits={"sandbox": 7}), COMMANDS, "limits: "),
        ("manifest.json", having(trials=10**12), COMMANDS, "trials: "),
        ("manifest.json", having(format_version=2, pack=7), COMMANDS, "format 2.*Upgrade"),
        ("results.jsonl", None, COMMANDS, "results.jsonl: is damaged"),
        ("results.jsonl", lambda text: 2 * text, COMMANDS, "line 2: .*pay.1 is there twice"),
        ("results.jsonl", lambda text: "\0\n" + text, COMMANDS, "line 1: is damaged"),
        ("results.jsonl", having(passed=None), COMMANDS, "no verdict"),
        ("results.jsonl", having(seconds=float("nan")), COMMANDS, "line 1: is damaged"),
        ("results.jsonl", having(tokens=10**400), COMMANDS, "too large"),
        ("results.jsonl", having(task_id="other"), REUSING, "not in the plan"),
        ("plan.jsonl", None, ("compare", *REUSING), "plan.jsonl: .*0 of 1"),
        ("plan.jsonl", lambda text: 2 * text, ("compare", *REUSING), "plan.jsonl: .*twice"),
        ("plan.jsonl", having(task_id="other"), REUSING, "no task 'other'"),
        ("pack/pack.yaml", None, REUSING, "pack.yaml: is damaged"),
        (TRACE, lambda text: text[:99], OF_AN_EPISODE, "pay.1: its evidence is missing"),
        (TRACE, having(diff=[{}]), OF_AN_EPISODE, "pay.1.*damaged"),
        (EVIDENCE, None, OF_AN_EPISODE, "pay.1: its evidence is missing"),
        (EVIDENCE, lambda text: "[]", OF_AN_EPISODE, "pay.1.*damaged"),
        (EVIDENCE, having(stop_reason="later"), REUSING, "unknown stop_reason"),
        ("files/*", lambda text: text[:1], REUSING, "pay.1: its evidence is missing or damaged"),
        ("states/*", None, REUSING, "states/.*is damaged"),
        ("states/*", lambda text: "[]", REUSING, "states/.*is damaged"),
        ("states/*", lambda text: "[" * 9999, REUSING, "states/.*is damaged"),
        ("states/*", lambda text: text.replace("1", "2"), REUSING, "the hash in its name"),
        ("tasks.jsonl", lambda text: "[]\n", (), ""),
    ],
)
def test_what_needs_the_damaged_file_refuses(sound, tmp_path, name, edit, commands, words):
    run, out = shutil.copytree(sound, tmp_path / "run"), tmp_path / "out"
    [file] = run.glob(name)
    file.write_text(edit(file.read_text())) if edit else file.unlink()
    for command in commands:
        with pytest.raises(InputError, match=words):
            COMMANDS[command](run, out)
        assert not out.exists()
    if "report" not in commands:
        COMMANDS["report"](run, out)
        assert out.stat().st_size


def test_a_run_that_was_saved_again_on_windows_scores_the_same(sound, tmp_path):
    run = shutil.copytree(sound, tmp_path / "my rün")
    for file in run.rglob("*.*"):
        if file.suffix in (".json", ".jsonl", ".yaml", ".py"):
            file.write_text(file.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert rescore(RunFolder(run), tmp_path / "out").passed == 1
    for part in ("pack", "scorers"):
        stamps = [getattr(RunFolder(one).manifest, part) for one in (sound, tmp_path / "out")]
        assert stamps[0] == stamps[1]
