"""Back ends and tool lists that were not written for us."""

import json
import os
import select
import threading

import pytest

from orchestrator._packs.dependency_process import DependencyProcess
from orchestrator._packs.format.dependencies import Dependencies
from orchestrator._packs.pack import Pack
from orchestrator._packs.part_digests import of_criteria
from tests.support.adapters import ledger_task
from tests.support.cli import orchestrate, results, trace, write_lines
from tests.support.model_server import ModelServer, call
from tests.support.packs import write_pack

WORLD = """
import asyncio

from orchestrator.world import Adapter, World


class Bank(Adapter):
    def __init__(self, state):
        self.held = state
        self.total = sum(account["balance"] for account in state["accounts"].values())

    def call(self, tool, args, actor):
        if tool == "cancel":
            raise asyncio.CancelledError
        self.held["accounts"]["a"].update(args, **({"file": b""} if tool == "attach" else {}))
        return args

    def unknown_tool(self, tool, actor):
        return {"pay": "Use set."}[tool]

    def state(self):
        return self.held


world = World(Bank)
"""
ODD = {
    "balance": {"type": ["number", "null"], "default": None},
    "code": {"type": ["string", "null"], "format": "iban"},
    "kind": {"const": "plain"},
    "mode": {"oneOf": [{"const": "fast"}, {"const": "slow"}]},
    "grade": {"allOf": [{"enum": ["p", "q"]}]},
    "anything": True,
    "tags": {"type": "array", "items": True},
    "pair": {"type": "array", "items": [{"type": "string"}, {"type": "integer"}]},
    "place": {"type": "object", "properties": {"x": True, "y": {"anyOf": [False, {}]}}},
    "either": {"anyOf": [{"type": "object"}, {"type": "array"}]},
}
ARGS = {"balance": 15, "code": "007", "kind": "plain", "mode": "fast", "grade": "p", "anything": 1}
ARGS |= {"tags": [{"a": 1}], "pair": [["a"], 1], "place": {"x": 1, "y": [2]}, "either": {"k": 1}}
TOOLS = [
    {"name": "set", "inputSchema": {"properties": ODD, "required": None}},
    {"name": "attach", "description": None, "inputSchema": None},
    {"name": "cancel"},
]


def step(tool, **args):
    return {"tool": tool, "args": args}


def bank(folder, files=None):
    own = {"world.py": WORLD, "tools.json": json.dumps({"tools": TOOLS}), **(files or {})}
    task = ledger_task(reference=[step("set", **ARGS)])
    return write_pack(folder, [task], files=own, dependencies={}, tools="tools.json")


def test_no_call_turns_a_failure_into_an_error(tmp_path):
    steps = [step("pay"), step("steal"), step("cancel"), step("set", balance="lots")]
    steps += [step("attach"), step("set", balance=15)]
    script = write_lines(tmp_path / "script.jsonl", [{"task_id": "pay", "steps": steps}])
    flags = "--script", script, "--runtime", "process", "--out", tmp_path / "run"
    orchestrate("eval", bank(tmp_path / "pack"), *flags)
    (result,) = results(tmp_path / "run").values()
    lines = trace(tmp_path / "run", result)
    assert (result["status"], result["passed"]) == ("scored", False)
    kinds = ["unknown_tool", "unknown_tool", "crash", None, "crash", "crash"]
    assert [line.get("error_kind") for line in lines] == kinds
    assert lines[0]["error"] == "Use set."


def test_a_model_is_sent_any_schema_as_written_and_is_scored(tmp_path):
    sent = []

    def respond(request):
        sent.append(request.body["tools"][0]["function"]["parameters"]["properties"])
        return [[call("set", **ARGS)], "I have set the balance to 15."][request.turn]

    with ModelServer(respond) as server:
        flags = "--model", "openai-api/local/agent", "--model-base-url", server.url
        flags += "--runtime", "process", "--out", tmp_path / "run"
        orchestrate("eval", bank(tmp_path / "pack"), *flags, env=server.env)
    (result,) = results(tmp_path / "run").values()
    assert (sent[0], result["passed"]) == (ODD, True)


def test_play_reads_digits_as_text_where_a_list_of_types_has_it(tmp_path):
    flags = "--runtime", "process", "--out", tmp_path / "run"
    orchestrate(
        "play", bank(tmp_path / "pack"), "--task=pay", *flags, stdin="set code=12 balance=15\n"
    )
    (result,) = results(tmp_path / "run").values()
    assert trace(tmp_path / "run", result)[0]["args"] == {"code": "12", "balance": 15}


@pytest.mark.slow
def test_an_audit_varies_the_arguments_of_any_schema(tmp_path):
    flags = "--runtime", "process", "--json"
    audit = json.loads(orchestrate("validate", bank(tmp_path / "pack"), *flags, expect=1).stdout)
    assert not audit["errors"]
    assert "grade" in json.dumps(audit["findings"])


SCORERS = """
from pathlib import Path
from orchestrator.scorers import Score, run_with_dependencies, scorer

@scorer(version="1", reads="balance")
def balance_right(evidence, expected: float):
    return Score(value=run_with_dependencies(Path(__file__).parent / "own" / "checks.py", "right"))
"""


def test_an_edit_to_what_a_scorer_runs_apart_changes_the_criteria(tmp_path):
    def criteria(answer):
        files = {"scorers.py": SCORERS, "own/checks.py": "from .answers import right"}
        files["own/answers.py"] = f"def right(): return {answer}"
        pack = Pack(bank(tmp_path / str(answer), files))
        return of_criteria(pack, pack.tasks(0)["pay"])

    assert criteria(True) != criteria(False)


FORKS = """
import os, time
def start(fifo):
    held = open(fifo, "w")
    if not os.fork():
        time.sleep(60)
        os._exit(0)
"""


def test_the_children_of_a_check_end_with_its_process(tmp_path):
    (tmp_path / "checks.py").write_text(FORKS)
    os.mkfifo(tmp_path / "fifo")
    with open(os.open(tmp_path / "fifo", os.O_RDONLY | os.O_NONBLOCK)) as fifo:
        process = DependencyProcess(tmp_path, Dependencies())
        process.call(tmp_path / "checks.py", "start", str(tmp_path / "fifo"))
        closing = threading.Thread(target=process.close)
        closing.start()
        assert select.select([fifo], [], [], 30)[0], "the child still holds its end"
        closing.join()
