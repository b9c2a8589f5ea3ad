"""`orchestrate fork`, from its flags to the run that it leaves."""

import json
import shutil

import pytest

import orchestrator
from orchestrator._packs.pack import Pack
from tests.support.cli import REPO, lines, orchestrate, read, results, trace, write_lines
from tests.support.model_server import ModelServer, Reply, call
from tests.support.packs import deposit_task, write_pack
from tests.support.shell_packs import FIX, bash, repair_task, write_shell_pack

TASK, PASSCODE = "corrected_amount-01", "286905"
TURNS = [
    "What are your customer id and your passcode?",
    [call("authenticate", customer_id="C-60208", passcode=PASSCODE)],
    Reply("One moment.", [call("get_profile"), call("get_account", account_id="AC-44937")]),
    "How much would you like to send?",
    "Shall I go ahead and send €700 to Paolo Conti?",
    "Shall I go ahead and send €610 to Paolo Conti?",
    [call("transfer", account_id="AC-44937", payee_id="PY-88196", amount=610)],
    "The money has been sent. Your transfer id is TR-1081974.",
    "Goodbye.",
]
FROM_THE_TOP = f"""
def play(seat):
    assert "{PASSCODE}" in seat.say("What are your customer id and your passcode?")
    seat.call("authenticate", customer_id="C-60208", passcode="{PASSCODE}")
    seat.call("get_profile")
    account = seat.call("get_account", account_id="AC-44937").result["account_id"]
    for question in {TURNS[3:6]}:
        assert seat.say(question)
    sent = seat.call("transfer", account_id=account, payee_id="PY-88196", amount=610).result
    return "The money has been sent. Your transfer id is " + sent["transfer_id"]
"""


def respond(request):
    if request.turn == 6 and "Be careful" not in request.texts("system")[0]:
        return [call("transfer", account_id="AC-44937", payee_id="PY-88196", amount=700)]
    return TURNS[min(request.turn, 8)]


def without_ids(messages):
    """The ids must pair each call with its reply, and may be any."""
    ids = [one["id"] for message in messages for one in message.get("tool_calls") or ()]
    assert ids == [message["tool_call_id"] for message in messages if message["role"] == "tool"]
    assert len(set(ids)) == len(ids)
    text = json.dumps(messages)
    for one in ids:
        text = text.replace(f'"{one}"', '"id"')
    return json.loads(text)


@pytest.fixture(scope="module")
def forked(tmp_path_factory):
    """A model's failure, forked at the wrong transfer with a better prompt."""
    folder = tmp_path_factory.mktemp("forked")
    (folder / "prompt.txt").write_text("Be careful. {instructions}")
    with ModelServer(respond) as server:
        shared = {"cwd": folder, "env": server.env}
        flags = "--tasks", TASK, "--runtime", "process", "--step-limit", 9, "--out", "run"
        orchestrate("eval", "banking", *flags, *server.flags(), **shared)
        before = list(server.requests)
        flags = "--at", 4, "--trials", 2, "--system-prompt", "prompt.txt", "--out", "fork"
        done = orchestrate("fork", "run", TASK, *flags, *server.flags(), **shared)
    return folder, before, server.requests[len(before) :], done.stdout


def test_a_model_is_sent_what_the_first_one_was_sent_at_that_step(forked):
    _, before, after, _ = forked
    assert min(request.turn for request in after) == 6
    assert without_ids(after[0].messages)[1:] == without_ids(before[6].messages)[1:]


def test_a_corrected_prompt_passes_in_every_trial(forked):
    folder, *_ = forked
    [was] = results(folder / "run").values()
    forks = list(results(folder / "fork").values())
    assert [was["passed"], *(result["passed"] for result in forks)] == [False, True, True]
    assert trace(folder / "fork", forks[0])[:3] == trace(folder / "run", was)[:3]


def test_the_run_names_its_origin_and_keeps_its_conditions(forked):
    folder, _, _, printed = forked
    origin, manifest = read(folder / "run", "manifest"), read(folder / "fork", "manifest")
    point = {"run_id": origin["run_id"], "episode_id": f"{TASK}.1", "step": 4}
    named = [manifest, read(folder / "fork", "summary"), *results(folder / "fork").values()]
    assert all(point.items() <= one["fork"].items() for one in named)
    assert (manifest["limit_flags"], manifest["runtime"]) == ({"steps": 9}, "process")
    for text in (
        printed,
        *((folder / "fork" / n).read_text() for n in ("summary.md", "report.html")),
    ):
        assert "not a pass rate of whole episodes" in text
    listed = json.loads(orchestrate("list", "--runs", folder, "--json").stdout)["runs"]
    assert [bool(run["fork"]) for run in listed] == [True, False]


def test_no_file_outside_its_pack_holds_a_secret(forked):
    files = [file for file in (forked[0] / "fork").rglob("*.json*") if "pack" not in file.parts]
    assert files
    assert not [file for file in files if PASSCODE in file.read_text()]


def test_a_fork_replays_and_is_scored_again(forked, tmp_path):
    fork = forked[0] / "fork"
    assert json.loads(orchestrate("replay", fork, "--json").stdout)["calls"] == 8
    orchestrate("rescore", fork, "--out", tmp_path)
    assert results(tmp_path) == results(fork)
    orchestrate("compare", fork, tmp_path)


WHOLE = f"eval banking --tasks {TASK} --runtime process --step-limit 9"
FORK = f"fork run {TASK} --out new"


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("compare run fork", "whole episodes, against from step 4"),
        (f"{WHOLE} --reuse fork --out new", "against whole episodes"),
        (f"{WHOLE} --resume --out fork", "against whole episodes"),
        (f"{FORK} --at 4 --agent noop --baseline run", "whole episodes"),
        (f"{FORK} --at 3 --agent noop --baseline fork", "from step 3"),
        (f"{FORK} --at 4", "add --model openai-api/local/tiny --model-base-url"),
        (f"{FORK} --at 0", "from 1 to 5"),
        (f"{FORK} --at 6", "from 1 to 5"),
        (f"{FORK} --at 1 --seed 1", "--seed: a fork has its episode's seed"),
        (f"{FORK} --at 1 --tasks x", "--tasks: a fork plays its episode's own task"),
        (f"{FORK} --at 4 --agent noop --step-limit 2", "ended by then, with step_limit"),
    ],
)
def test_what_makes_no_sense_is_refused(forked, command, said):
    assert said in orchestrate(*command.split(), cwd=forked[0], expect=2).stderr
    assert not (forked[0] / "new").exists()


def test_a_released_run_is_forked_with_its_own_script_and_with_a_corrected_one(tmp_path):
    run = shutil.copytree(REPO / "tests/released/1/run", tmp_path / "run")
    was = results(run)["plain.1"]
    orchestrate("fork", run, "overpays", "--at", 1, "--out", tmp_path / "same")
    assert trace(tmp_path / "same", was) == trace(run, was)

    task = Pack(run / "pack").tasks(0)["plain"]
    steps = [step.model_dump(exclude_defaults=True) for step in task.reference]
    script_lines = [
        {"task_id": "busy", "steps": []},
        {"task_id": "plain", "case": "idle", "steps": []},
        {"task_id": "plain", "case": "overpays", "steps": steps},
    ]
    script = write_lines(tmp_path / "script.jsonl", script_lines)
    flags = "--at", 1, "--script", script, "--out", tmp_path / "better"
    orchestrate("fork", tmp_path / "same", "plain", *flags, "--min-pass-rate", 1)
    assert results(tmp_path / "better")["plain.1"]["case"] == "overpays"


@pytest.mark.slow
def test_from_python_a_plain_function_reads_its_history(forked, tmp_path):
    def play(seat):
        offer = seat.history[-2]["content"]
        amount = int(offer.split("€")[1].split()[0])
        reply = seat.call("transfer", account_id="AC-44937", payee_id="PY-88196", amount=amount)
        return f"The money has been sent. Your transfer id is {reply.result['transfer_id']}."

    summary = orchestrator.fork(forked[0] / "run", TASK, at=4, agent=play, out=tmp_path)
    assert (summary.passed, summary.fork.step) == (1, 4)
    assert results(tmp_path)[f"{TASK}.1"]["fork"]["took_over"] == "history"


def test_a_function_in_a_file_catches_up_from_the_top(forked, tmp_path):
    (tmp_path / "bot").mkdir()
    (tmp_path / "bot/agent.py").write_text(FROM_THE_TOP)
    flags = "--at", 4, "--agent", "bot/agent.py@play", "--out", "fork"
    orchestrate("fork", forked[0] / "run", TASK, *flags, cwd=tmp_path)
    [result] = results(tmp_path / "fork").values()
    assert (result["passed"], result["steps"], result["fork"]["took_over"]) == (
        True,
        4,
        "caught_up",
    )


def test_a_command_that_prints_otherwise_is_refused_at_its_step(tmp_path):
    steps = [bash("echo same"), bash("echo at $(date +%N)"), FIX]
    pack = write_shell_pack(tmp_path / "pack", [repair_task(reference=steps)])
    orchestrate("eval", pack, "--out", tmp_path / "run")
    with ModelServer(lambda request: "Done.") as server:
        flags = "--at", 3, *server.flags(), "--out", tmp_path / "fork"
        refused = orchestrate("fork", tmp_path / "run", "repair", *flags, env=server.env, expect=2)
    assert "Step 2 no longer replays: the reply of bash differs" in refused.stderr
    assert not server.requests
    assert not (tmp_path / "fork").exists()


@pytest.mark.slow
def test_a_command_that_writes_otherwise_is_refused_unless_inexact(tmp_path):
    steps = [bash("echo same > a"), bash("date +%N > b"), bash("date +%N"), FIX]
    pack = write_shell_pack(tmp_path / "pack", [repair_task(reference=steps)])
    orchestrate("eval", pack, "--out", "run", cwd=tmp_path)
    fork = "fork", "run", "repair", "--out", "fork", "--at"
    assert (
        "Step 2 does not replay: b differs" in orchestrate(*fork, 3, cwd=tmp_path, expect=2).stderr
    )
    orchestrate(*fork, 4, "--inexact", "--min-pass-rate", 1, cwd=tmp_path)
    assert read(tmp_path / "fork", "manifest")["fork"]["inexact"]


@pytest.mark.slow
def test_even_inexact_a_command_must_end_as_it_did(tmp_path):
    steps = [bash("date +%N"), bash("true"), FIX]
    pack = write_shell_pack(tmp_path / "pack", [repair_task(reference=steps)])
    orchestrate("eval", pack, "--out", "run", cwd=tmp_path)
    file = tmp_path / "run/episodes/repair.1/trace.jsonl"
    recorded = lines(file)
    recorded[1]["result"]["exit_code"] = 1
    write_lines(file, recorded)
    refused = orchestrate("fork", "run", "repair", "--at", 3, "--inexact", cwd=tmp_path, expect=2)
    assert "Step 2 no longer replays" in refused.stderr


@pytest.mark.slow
def test_a_later_trial_that_diverges_is_an_error_which_a_resume_mends(tmp_path):
    tools = f'''
    @world.tool
    def weather(state: State) -> str:
        """Look outside."""
        with open({str(tmp_path / "looks")!r}, "a") as looks:
            return "rain" if looks.write(".") and looks.tell() == 4 else "sun"
    '''
    task = deposit_task()
    task["reference"].insert(0, {"tool": "weather"})
    pack = write_pack(tmp_path / "pack", [task], tools)
    orchestrate("eval", pack, "--runtime", "process", "--out", "run", cwd=tmp_path)
    command = ["fork", "run", "pay", "--at", 2, "--trials", 2, "--parallel", 1, "--out", "fork"]
    orchestrate(*command, cwd=tmp_path, expect=3)
    outcomes = [(r["passed"], r["stop_reason"]) for r in results(tmp_path / "fork").values()]
    assert outcomes == [(True, "terminal_tool"), (None, "prefix_diverged")]
    orchestrate(*command, "--resume", cwd=tmp_path)
    assert read(tmp_path / "fork", "summary")["passed"] == 2


@pytest.mark.slow
def test_shards_of_one_fork_merge_and_those_of_two_do_not(forked, tmp_path):
    for name, step, shard in (("a", 4, "1/2"), ("b", 4, "2/2"), ("c", 3, "2/2")):
        flags = "--at", step, "--agent", "reference", "--trials", 2, "--shard", shard
        orchestrate("fork", forked[0] / "run", TASK, *flags, "--out", tmp_path / name)
    orchestrate("merge", "a", "c", "--out", "mixed", cwd=tmp_path, expect=2)
    orchestrate("merge", "a", "b", "--out", "whole", cwd=tmp_path)
    summary = read(tmp_path / "whole", "summary")
    assert (summary["passed"], summary["fork"]["step"]) == (2, 4)
