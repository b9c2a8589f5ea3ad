"""A script's line that does without the simulator."""

import pytest

from tests.support.cli import orchestrate, read, results, write_lines
from tests.support.packs import deposit_task, write_pack

STEPS = [
    {"say": "Hello."},
    {"actor": "user", "say": "Pay 5 into a."},
    {"tool": "deposit", "args": {"account": "a", "amount": 5}},
    {"say": "Done. Anything else?"},
]
SAID = [("agent", "Hello."), ("user", "Pay 5 into a."), ("agent", "Done. Anything else?")]
USERS = {
    "scripted": {"user": {"reason": "I have money to pay in."}},
    "free-text": {"user": {"instructions": "You want to pay in."}},
    "nobody": {},
}


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    tasks = [deposit_task(**user) | {"id": name} for name, user in USERS.items()]
    return write_pack(tmp_path_factory.mktemp("whole") / "pack", tasks)


def said(run, result):
    messages = read(run / "episodes" / result["episode_id"], "evidence")["conversation"]
    return [(message["role"], message["text"]) for message in messages]


def test_only_the_lines_own_steps_speak_however_the_run_is_made(pack, tmp_path):
    script = [{"case": name, "task_id": name, "steps": STEPS, "simulator": False} for name in USERS]
    script += [
        {"case": "mute", "task_id": "scripted", "steps": STEPS[2:], "simulator": False},
        {"case": "opened", "task_id": "scripted", "steps": STEPS, "simulator": True},
    ]
    flags = ["--script", write_lines(tmp_path / "s.jsonl", script), "--runtime", "process"]
    shards, run = [tmp_path / "1", tmp_path / "2"], tmp_path / "run"
    for shard in shards:
        orchestrate("eval", pack, *flags, "--shard", f"{shard.name}/2", "--out", shard)
    (shards[0] / "results.jsonl").write_text("")
    orchestrate("eval", pack, *flags, "--shard", "1/2", "--out", shards[0], "--resume")
    orchestrate("merge", *shards, "--out", run)
    orchestrate("replay", run)
    orchestrate("rescore", run, "--out", tmp_path / "again")

    for folder in (run, tmp_path / "again"):
        by_case = results(folder, "case")
        opened, mute = by_case.pop("opened"), by_case.pop("mute")
        assert said(folder, opened) == [("user", "I have money to pay in."), *SAID]
        assert said(folder, mute) == SAID[2:]
        assert by_case.keys() == USERS.keys()
        for result in by_case.values():
            assert said(folder, result) == SAID
            assert (result["passed"], result["simulator"], result["persona"]) == (True, None, None)
    assert read(run, "summary")["simulators"]["scripted"]["episodes"] == 1


@pytest.mark.parametrize("value", ["false", 0, None])
def test_it_is_true_or_false(pack, tmp_path, value):
    line = {"task_id": "nobody", "steps": [], "simulator": value}
    script = write_lines(tmp_path / "s.jsonl", [line])
    error = orchestrate("eval", pack, "--script", script, "--out", tmp_path / "r", expect=2).stderr
    assert "line 1" in error and "simulator" in error and "boolean" in error
