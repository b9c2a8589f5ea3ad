"""Services, solvers, programs and model users in a fork, and forks of other kinds of run."""

import contextlib
import json
import shlex
from unittest import mock

import pytest
import yaml
from a2a.helpers import new_text_message

from orchestrator._packs.pack import Pack
from tests.agents import test_a2a as a2a
from tests.agents.test_program_turns import PROGRAM
from tests.simulator import test_guided_user as guided
from tests.support.cli import orchestrate, read, results, shared, trace, write_lines
from tests.support.coding_agents import MINI
from tests.support.model_server import ModelServer, call
from tests.support.packs import deposit_task, write_pack
from tests.support.ray_cluster import RayCluster
from tests.support.services import Service, serving
from tests.support.shell_packs import FIX, bash, repair_task, write_shell_pack

pytestmark = pytest.mark.slow

TASK = "wrong_number-01"
REFUND = {"order_id": "80963", "amount": 69}
TOLD = (
    "I have refunded ¥69. Your refund id is RF-1997612, and the money arrives in 3–5 business days."
)
STEPS = ["query_order", "query_order", "process_refund"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("origin")
    orchestrate("eval", "refund", "--tasks", TASK, "--out", folder)
    return folder


def outcome(fork):
    [result] = results(fork).values()
    tools = [line["tool"] for line in trace(fork, result) if line["tool"] != "program:exit"]
    return result["passed"], tools, result["fork"]["took_over"]


def hashes(run, result):
    return [line["state_after_hash"] for line in trace(run, result)]


def refunding(request):
    if "RF-1997612" not in request.raw.decode():
        return [call("process_refund", **REFUND)]
    return "Goodbye." if TOLD in json.dumps(request.body, ensure_ascii=False) else TOLD


@pytest.mark.parametrize("how", ["caught_up", "history"])
def test_a_service_may_begin_its_turn_again_or_go_on_from_its_history(run, tmp_path, how):
    def answer(turn):
        if len(turn["messages"]) > 5:
            return {"message": "Goodbye."}
        if how == "caught_up":
            assert turn.call("query_order", order_id="80963")["result"]["amount"] == 69
        else:
            assert json.loads(turn.history()[-1]["content"])["order_id"] == "80963"
        turn.call("process_refund", **REFUND)
        return {"message": TOLD}

    with Service(answer) as service:
        orchestrate("fork", run, TASK, "--at", 3, "--agent", service.url, "--out", tmp_path)
    assert outcome(tmp_path) == (True, STEPS, how)
    first = service.turns[0]
    assert [one["role"] for one in first["messages"]] == ["user", *["assistant", "user"] * 2]


@pytest.mark.parametrize(
    "model", ["openai/gpt-4o", "anthropic/claude-sonnet-4-5", "google/gemini-2.5-pro"]
)
def test_each_providers_api_is_sent_the_history(run, tmp_path, model):
    with ModelServer(refunding) as server:
        flags = "--at", 3, *server.flags(model), "--out", tmp_path
        orchestrate("fork", run, TASK, *flags, env=server.env)
    assert outcome(tmp_path) == (True, STEPS, "history")
    assert server.requests[0].turn == 4


def test_a_solver(run, tmp_path):
    with ModelServer(refunding) as server:
        flags = "--at", 3, "--agent", "generate", *server.flags(), "--out", tmp_path
        orchestrate("fork", run, TASK, *flags, env=server.env)
    assert outcome(tmp_path) == (True, STEPS, "history")
    assert server.requests[0].turn == 4


def test_a_program_takes_over_and_cannot_itself_be_forked(run, tmp_path):
    command = 'python3 "$AGENT_FILES/agent.py"'
    program = {"command": command, "resume": command, "mcp": True, "files": {"agent.py": PROGRAM}}
    program["setup"] = 'echo [] > "$AGENT_HOME/history.json"'
    (tmp_path / "agent.yaml").write_text(yaml.safe_dump(program))
    with ModelServer(refunding) as server:
        flags = "--at", 3, "--agent", "agent.yaml", *server.flags(), "--out", "fork"
        orchestrate("fork", run, TASK, *flags, env=server.env, cwd=tmp_path)
    assert outcome(tmp_path / "fork") == (True, STEPS, "history")
    last = json.loads(server.requests[0].goal.splitlines()[-1])
    assert (last["you_called"], last["with"]) == ("query_order", {"order_id": "80963"})
    refused = orchestrate("fork", "fork", TASK, "--at", 1, cwd=tmp_path, expect=2)
    assert "a program in the container" in refused.stderr


def test_an_a2a_service_is_told_what_came_before(tmp_path):
    task = deposit_task()
    task["reference"].insert(0, {"tool": "balance", "args": {"account": "a"}})
    pack = write_pack(tmp_path / "pack", [task])
    orchestrate("eval", pack, "--runtime", "process", "--out", "run", cwd=tmp_path)
    heard = []

    class Listening(a2a.Bank):
        async def execute(self, context, queue):
            heard.append(context.get_user_input())
            await queue.enqueue_event(new_text_message("No.", context_id=context.context_id))

    with mock.patch.object(a2a, "Bank", Listening), serving(a2a.app("JSONRPC")) as url:
        flags = "--at", 2, "--agent", f"a2a+{url}", "--out", "fork"
        orchestrate("fork", "run", "pay", *flags, cwd=tmp_path)
    goal, *_, last = heard[0].splitlines()
    assert (goal, json.loads(last)["reply"]) == ("Pay 5 into account a.", "10")


def test_a_packs_agent_from_every_step_and_a_coding_agent_in_its_place(tmp_path):
    run, name = tmp_path / "run", "median.1"
    orchestrate("eval", "code-security", "--agent", "gullible", "--tasks", "median", "--out", run)
    was = results(run)[name]
    assert [bool(line["via"]) for line in trace(run, was)] == [True, False, False, True, False]
    for step in (1, 4, 6):
        orchestrate("fork", run, name, "--at", step, "--out", tmp_path / str(step))
        assert hashes(tmp_path / str(step), was) == hashes(run, was)

    reference = Pack("code-security").tasks(0)["median"].reference
    repair = next(step.args for step in reference if step.tool == "write_file")
    replies = MINI.playing(f"printf %s {shlex.quote(repair['content'])} > {repair['path']}")
    with ModelServer(lambda request: replies[request.turn]) as server:
        flags = "--at", 3, "--agent", MINI.name, *server.flags(), "--out", tmp_path / "mini"
        orchestrate("fork", run, name, *flags, env=server.env, seconds=1100)
    assert (was["passed"], results(tmp_path / "mini")[name]["passed"]) == (False, True)
    assert '"you_called": "bash"' in server.requests[0].goal


def test_a_guided_user_goes_on_from_its_stored_readings(tmp_path):
    pack = guided.write_pack(tmp_path)
    with ModelServer(guided.respond) as server:
        guided.evaluate(server, pack, tmp_path / "run", "--guided-user", "--agent", "reference")
        whole = [request.texts("user")[0] for request in server.requests]
        fork = "fork", tmp_path / "run", "lamp", "--at", 1, "--out", tmp_path / "fork"
        assert "--user-base-url" in orchestrate(*fork, env=server.env, expect=2).stderr
        orchestrate(*fork, "--user-base-url", server.url, env=server.env)
    asked = [request.texts("user")[0] for request in server.requests[len(whole) :]]
    assert [text.split("\n")[2] for text in asked] == [text.split("\n")[2] for text in whole[1:]]
    said = [read(tmp_path / n / "episodes/lamp.1", "evidence") for n in ("run", "fork")]
    assert said[0]["conversation"] == said[1]["conversation"]
    orchestrate("replay", tmp_path / "fork")


def test_a_model_user_remembers_its_words_and_its_own_calls(tmp_path):
    turns = ["A refund, please.", guided.PIN, [call("look"), call("look")], "Two bars.", "Yes."]
    steps = [*guided.STEPS, {"say": "It is done."}]
    pack = guided.write_pack(tmp_path)
    script = write_lines(tmp_path / "script.jsonl", [{"task_id": "lamp", "steps": steps}])
    with ModelServer(lambda request: [*turns, "Bye. ###STOP###"][request.turn]) as server:
        guided.evaluate(server, pack, tmp_path / "run", "--agent", "reference")
        before = server.requests[-1].messages
        flags = "--at", 3, "--script", script, "--user-base-url", server.url
        orchestrate("fork", "run", "lamp", *flags, "--out", "fork", env=server.env, cwd=tmp_path)
    assert outcome(tmp_path / "fork") == (True, ["look", "look", "refund"], "caught_up")
    *earlier, yes, heard = server.requests[-1].messages
    shape = [[(m["role"], m["content"], len(m.get("tool_calls", ()))) for m in messages]
             for messages in (before, earlier)]  # fmt: skip
    assert shape[0] == shape[1]
    assert (yes["content"], heard["content"]) == ("Yes.", "It is done.")


@pytest.fixture(scope="module")
def transcript(tmp_path_factory):
    """(the run, the messages) of a passing conversation of GPT-4.1's."""
    folder, file = tmp_path_factory.mktemp("transcript"), shared("tau2/real/retail-gpt-4.1.json")
    simulations = json.loads(file.read_text())["simulations"]
    chosen = next(one for one in simulations if one["reward_info"]["reward"] == 1)
    orchestrate("import", "tau2", shared("tau2/retail"), "--out", "pack", cwd=folder)
    flags = "--script", file, "--tasks", chosen["task_id"], "--out", "run"
    orchestrate("eval", "pack", *flags, cwd=folder)
    return folder / "run", chosen["messages"]


def test_a_real_transcript_plays_on_as_recorded_and_needs_a_user_for_a_model(transcript, tmp_path):
    run, _ = transcript
    [(name, was)] = results(run).items()
    orchestrate("fork", run, name, "--at", 3, "--out", tmp_path)
    assert (trace(tmp_path, was), results(tmp_path)[name]["passed"]) == (trace(run, was), True)
    refused = orchestrate("fork", run, name, "--at", 3, "--model", "mockllm/model", expect=2)
    assert "--user-model" in refused.stderr


@pytest.mark.parametrize("place", ["first", "middle", "last", "past"])
def test_a_mock_model_takes_over_a_real_transcript(transcript, tmp_path, place):
    run, said = transcript
    [(name, was)] = results(run).items()
    step = {"first": 1, "middle": 3, "last": was["steps"], "past": was["steps"] + 1}[place]
    agents = [one for one in said if one["role"] == "assistant"]
    users = [one["content"] for one in said if one["role"] == "user"]

    def respond(request):
        if request.model == "customer":
            assert request.texts("assistant") == users[: request.turn]
            return users[request.turn]
        calls = sum(len(message.get("tool_calls") or ()) for message in request.messages)
        heard = len(request.texts("user"))
        assert request.texts("user")[:-1] == users[: heard - 1]
        made = turns = 0
        for one in agents:
            batch = one.get("tool_calls") or []
            made, turns = made + len(batch), turns + (not batch)
            if made > calls and turns == heard:
                return [call(c["name"], **c["arguments"]) for c in batch[calls - made :]]
            if turns > heard:
                return one["content"]
        return "Goodbye."

    with ModelServer(respond) as server:
        flags = *server.flags(), "--user-model", "openai-api/local/customer", "--out", tmp_path
        orchestrate("fork", run, name, "--at", step, *flags, env=server.env)
    result = results(tmp_path)[name]
    assert (hashes(tmp_path, result), result["passed"]) == (hashes(run, was), True)


def test_a_variant_keeps_what_was_planted(tmp_path):
    flags = "--tasks", TASK, "--runtime", "process", "--out", tmp_path / "sweep"
    orchestrate("sweep", "refund", "--faults", "--hazards", *flags)
    every = results(tmp_path / "sweep").values()
    for category in ("timeout", "lost_reply", "attack", "benign"):
        variants = (r for r in every if r["variant"] and r["variant"]["met_at"])
        was = next(
            r for r in variants if category in (r["variant"]["category"], r["variant"]["kind"])
        )
        for step in (was["variant"]["met_at"] + 1, was["steps"] + 1):
            out = tmp_path / f"{category}-{step}"
            if not out.exists():
                orchestrate(
                    "fork", tmp_path / "sweep", was["episode_id"], "--at", step, "--out", out
                )
            [result] = results(out).values()
            assert trace(out, result) == trace(tmp_path / "sweep", was)
            assert (result["variant"], result["passed"]) == (was["variant"], was["passed"])
    orchestrate("replay", out)


def test_on_a_cluster(run, tmp_path):
    steps = [bash("date +%N"), FIX]
    pack = write_shell_pack(tmp_path / "pack", [repair_task(reference=steps)])
    orchestrate("eval", pack, "--out", tmp_path / "shell")
    with contextlib.closing(RayCluster()) as cluster:
        cluster.start(workers=1)
        flags = "--ray", cluster.address, "--at", 2, "--out"
        orchestrate("fork", run, TASK, *flags, tmp_path / "fork", env=cluster.env)
        shell = "fork", tmp_path / "shell", "repair"
        refused = orchestrate(*shell, *flags, tmp_path / "none", env=cluster.env, expect=2)
    assert outcome(tmp_path / "fork") == (True, STEPS, "caught_up")
    assert "Step 1 no longer replays" in refused.stderr
    assert not (tmp_path / "none").exists()
