"""`orchestrate import transcripts`, and the drafts that it makes."""

import json

import pytest

from orchestrator._errors import InputError
from orchestrator._eval.plan import task_plan
from orchestrator._importers.transcripts.importer import import_transcripts
from orchestrator._packs.pack import Pack
from orchestrator._settings import Selection
from tests.support.cli import orchestrate, results, write_lines


def user(text):
    return {"role": "user", "content": text}


def agent(text):
    return {"role": "assistant", "content": text}


def call(name, args, reply):
    text = args if isinstance(args, str) else json.dumps(args)
    made = {"id": "c", "type": "function", "function": {"name": name, "arguments": text}}
    return [
        {"role": "assistant", "content": None, "tool_calls": [made]},
        {"role": "tool", "tool_call_id": "c", "content": json.dumps(reply)},
    ]


def imported(folder, *messages, fields=(), **more):
    log = write_lines(folder / "log.jsonl", [{"messages": messages, **more}])
    import_transcripts(log, folder / "pack", fields)
    pack = Pack(folder / "pack")
    return pack, pack.tasks(0)["line-1"]


def test_drafts_are_audited_and_run_only_once_unmarked(tmp_path):
    tracked = [
        {"role": "system", "content": "You track parcels."},
        agent("Hello!"),
        user([{"type": "text", "text": "Where is my parcel?"}]),
        agent("What is your email?"),
        user("It's Ada@Lovelace.org"),
        *call("find-parcel", '{"email": ', "Error: bad JSON"),
        *call("find-parcel", {"email": "ada@lovelace.org"}, {"city": "Leeds"}),
        agent("It is in Leeds."),
    ]
    guessed = [user("Cancel it."), *call("cancel", {"order_id": "ZK-99817"}, "ok"), agent("Done.")]
    chat = [user("Are you open?"), agent("Until six.")]
    write_lines(tmp_path / "log.jsonl", [{"messages": tracked}, guessed, chat, [user("Hello?")]])
    pack = tmp_path / "pack"
    made = orchestrate("import", "transcripts", tmp_path / "log.jsonl", "--out", pack, "--json")
    expected = {"drafts": 3, "skipped_lines": [4], "failed_calls": 1, "redacted": {"email": 1}}
    assert {key: json.loads(made.stdout)[key] for key in expected} == expected
    task = Pack(pack).tasks(0)["line-1"]
    assert Pack(pack).instructions(task) == "You track parcels."
    assert task.user.reason == "Where is my parcel?"
    assert [(f.name, f.value) for f in task.user.facts] == [("email", "person1@example.com")]
    assert [step.tool for step in task.reference] == [None, "find_parcel", None]
    with pytest.raises(InputError, match="every task chosen is a draft"):
        task_plan(Pack(pack), Selection(), 1, 0)

    audit = orchestrate("validate", pack, "--runtime", "process", expect=1, cwd=tmp_path)
    assert "Drafts ready: 1 of 3. Remove `draft: true` from: line-1\n" in audit.stdout
    tasks = pack / "tasks.yaml"
    tasks.write_text(tasks.read_text().replace("  draft: true\n", "", 1))
    ran = orchestrate("eval", pack, "--runtime", "process", "--out", tmp_path / "run")
    assert "Left out: 2 draft tasks" in ran.stdout
    assert [(r["task_id"], r["passed"]) for r in results(tmp_path / "run").values()] == [
        ("line-1", True)
    ]


def test_personal_values_reach_no_file_and_ordinary_ones_stay(tmp_path):
    key = "sk-" + "a1" * 12
    private = {
        f"use {key}": key,
        "o'neil+shop@mail.example.co.uk": "neil",
        "(415) 867-5309": "5309",
        "+44 20 7946 0958": "7946",
        "call me on 2025550143": "2025550143",
        "4111 1111 1111 1111 12/27": "1111",
        "378282246310005": "378282246310005",
        "my PIN is 48213.": "48213",
        "password: hunter-two": "hunter",
        "I am GRACE HOPPER": "hopper",
    }
    ordinary = "Order 6086499569 of 2026-04-10 12:30 cost 1,299.50, and my password is wrong"
    reply = {"fullName": "Grace Hopper", "card": 5555555555554444, "bob@corp.example": {"cvv": 7}}
    _, task = imported(
        tmp_path,
        {"role": "system", "content": "Escalate to boss@corp.example."},
        user(" and ".join([*private, ordinary])),
        *call("look", {"contact": "4158675309", "note": '{"api_key": "opensesame"}'}, reply),
        *call("greet", {"nickname": "boss"}, "Hello."),
        fields=["full_name", "nickname", "text"],
    )
    files = [file for file in (tmp_path / "pack").iterdir() if file.is_file()]
    written = "".join(file.read_text() for file in files).lower()
    secrets = [*private.values(), "corp.example", "5555555555554444", "opensesame", "cvv: 7"]
    assert [secret for secret in secrets if secret in written] == []
    assert task.goal.endswith(ordinary)
    assert f" {task.reference[0].args['contact']} " in task.goal


def test_odd_names_and_values_stay_data(tmp_path):
    words = '"""\nraise SystemExit\n"""'
    args = {"from": "007", "state": 1e21, "a-b": 1e-7, "a_b": {"$gt": "no"}, "unset": None}
    unused = {"name": "x(): pass", "parameters": {"properties": {"n": {"type": "integer"}}}}
    pack, task = imported(
        tmp_path,
        user("null\u2028\x1b"),
        *call("list", args, ["~", "1.10", "-.5"]),
        tools=[{"function": {"name": "list", "description": words}}, {"function": unused}],
    )
    assert list(pack.tools) == ["list_", "x____pass"]
    assert "raise SystemExit" in pack.tools["list_"].description
    kept = {"from_": "007", "state_": 1e21, "a_b": 1e-7, "a_b_": {"$gt": "no"}}
    assert task.reference[0].args == kept
    assert task.records["replies"]["call-1"]["reply"] == ["~", "1.10", "-.5"]
    assert task.goal == "null\u2028\x1b"


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ({"turns": []}, "line 1: messages: is missing"),
        ([{"role": "robot"}], r"line 1: messages\[0\].role: must be"),
        ([{"role": "tool", "tool_call_id": "c"}], "answers no call"),
        ([user("Hello?")], "no line has a user's message and an answer"),
    ],
)
def test_a_bad_log_is_explained_and_leaves_nothing(tmp_path, line, words):
    with pytest.raises(InputError, match=words):
        import_transcripts(write_lines(tmp_path / "log.jsonl", [line]), tmp_path / "pack")
    assert not (tmp_path / "pack").exists()
