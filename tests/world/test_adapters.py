"""Worlds that import packages and source folders, and adapters round a back end."""

import contextlib
import json
import math

import pytest

from tests.support.adapters import DEPENDENCIES, LEDGER, TOOLS, WORLD, ledger_pack, ledger_task
from tests.support.cli import orchestrate, read, results, trace, write_lines
from tests.support.packs import write_pack
from tests.support.provider import WITH_PYTHON
from tests.support.ray_cluster import RayCluster


def call(tool, actor="agent", **args):
    return {"tool": tool, "args": args, "actor": actor}


PAY = call("deposit", account="a", amount=5)
SCRIPTS = {
    "right": [PAY],
    "refused": [call("deposit", account="a", amount=2000), call("balance", account="a")],
    "unchecked": [call("deposit", account="a", amount="5"), call("deposit", sum=1), call("attach")],
    "closed": [call("close", account="b"), PAY],
    "noted": [call("note", text="box"), call("note", text="mouse")],
    "infinite": [call("deposit", account="b", amount=-1.7e308)] * 2 + [PAY],
    "unsaved": [PAY, call("attach", "user"), call("balance", account="a"), call("note", text="a")],
    "faulty": [PAY, PAY, PAY],
}


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    """On containers and in processes: each script's result and trace."""
    folder = tmp_path_factory.mktemp("ledger")
    faults = [{"tool": "deposit", "kind": kind} for kind in ("timeout", "lost_reply")]
    tasks = [ledger_task(name, faults=faults if name == "faulty" else []) for name in SCRIPTS]
    pack = ledger_pack(folder / "pack", tasks, {"ledger/.env": "KEY=1"})
    lines = [{"task_id": name, "steps": steps} for name, steps in SCRIPTS.items()]
    script = write_lines(folder / "script.jsonl", lines)
    found = {"folder": folder}
    for runtime in ("docker", "process"):
        run = folder / runtime
        orchestrate("eval", pack, "--script", script, "--runtime", runtime, "--out", run)
        found[runtime] = {n: (r, trace(run, r)) for n, r in results(run, "task_id").items()}
    return found


def test_the_back_end_decides_each_verdict(played):
    passed = {name for name, (result, _) in played["docker"].items() if result["passed"]}
    assert passed == {"right", "unchecked", "closed", "infinite", "unsaved"}


def test_a_failed_call_keeps_what_it_wrote(played):
    refused, read_back = played["docker"]["refused"][1]
    assert (refused["error_kind"], refused["error"]) == (
        "refused",
        "An account holds at most 1000.",
    )
    assert refused["diff"] == [{"op": "replace", "path": "/accounts/a/balance", "value": 2010}]
    assert (read_back["result"], read_back["diff"]) == (2010, [])


def test_arguments_are_the_back_ends_to_judge_and_tools_are_ours(played):
    as_text, surplus, not_the_agents = played["docker"]["unchecked"][1]
    assert as_text["result"] == 15
    assert surplus["error_kind"] == "crash"
    assert "world.py, line" in surplus["crash"]
    assert not_the_agents["error_kind"] == "unknown_tool"


def test_a_record_that_the_state_lacks_was_removed(played):
    assert played["docker"]["closed"][1][0]["diff"] == [{"op": "remove", "path": "/accounts/b"}]


def test_the_clock_is_the_tasks_and_ids_repeat(played):
    first, second = played["docker"]["noted"][1]
    assert [first["result"], second["result"]] == [
        "2031-03-04 05:06 boxes",
        "2031-03-04 05:06 mice",
    ]
    assert first["diff"][0]["path"] != second["diff"][0]["path"]
    for name, (_, lines) in played["docker"].items():
        again = played["process"][name][1]
        assert [one["state_after_hash"] for one in lines] == [
            one["state_after_hash"] for one in again
        ]


def test_an_agent_cannot_write_what_would_make_its_episode_an_error(played):
    assert math.isinf(-1.7e308 * 2)
    assert played["docker"]["infinite"][1][1]["diff"][0]["value"] == "-Infinity"
    _, unsaved, read_back, later = played["docker"]["unsaved"][1]
    assert (unsaved["error_kind"], unsaved["diff"]) == ("crash", [])
    assert (read_back["result"], later["error"]) == (15, None)


def test_faults_are_planted_round_an_adapter(played):
    lines = played["docker"]["faulty"][1]
    assert [(one.get("fault"), len(one["diff"])) for one in lines] == [
        ("timeout", 0),
        ("lost_reply", 1),
        (None, 1),
    ]


def test_a_run_keeps_the_source_but_for_its_hidden_files_and_replays(played):
    run = played["folder"] / "process"
    assert [file.name for file in (run / "pack/ledger").iterdir()] == ["__init__.py"]
    orchestrate("replay", run, "--runtime", "process")


def evaluated(pack, out, *more, expect=0):
    return orchestrate("eval", pack, "--runtime", "process", "--out", out, *more, expect=expect)


def test_an_edit_to_the_source_is_another_problem(tmp_path):
    pack = ledger_pack(tmp_path / "pack")
    evaluated(pack, tmp_path / "run")
    (pack / "ledger/__init__.py").write_text(LEDGER.replace("> 1000", "> 2000"))
    assert "world" in evaluated(pack, tmp_path / "run", "--resume", expect=2).stderr


TYPED = '''
import dataclasses
import pydantic
from rates import DOUBLE


@dataclasses.dataclass
class Order:
    count: int


@world.tool
def quote(state: State, order: Order) -> list:
    """Price an order."""
    return [order.count * DOUBLE, pydantic.VERSION]
'''
CHECKS = """
import datetime, pydantic, rates
def facts(number):
    print("noise")
    return [number * rates.DOUBLE, pydantic.VERSION, str(datetime.date.today())]
"""
SCORERS = """
from pathlib import Path
from orchestrator.scorers import Score, run_with_dependencies, scorer

@scorer(version="1", reads="balance")
def balance_right(evidence, expected: float):
    checks = Path(__file__).with_name("checks.py")
    facts = run_with_dependencies(checks, "facts", 4, now="2030-01-02")
    return Score(value=facts == [8, "1.10.22", "2030-01-02"])
"""


def test_tools_and_scorers_get_a_version_that_conflicts_with_ours(tmp_path):
    pack = write_pack(
        tmp_path / "pack",
        more_tools=TYPED,
        files={"lib/rates.py": "DOUBLE = 2", "checks.py": CHECKS, "scorers.py": SCORERS},
        dependencies={"packages": ["pydantic==1.10.22"], "source": "lib"},
    )
    steps = [call("quote", order={"count": 3}), call("quote", order={"count": "many"})]
    script = write_lines(tmp_path / "script.jsonl", [{"task_id": "pay", "steps": steps}])
    evaluated(pack, tmp_path / "run", "--script", script)
    (result,) = results(tmp_path / "run").values()
    good, bad = trace(tmp_path / "run", result)
    assert (good["result"], bad["error_kind"]) == ([6, "1.10.22"], "bad_arguments")
    assert result["passed"]


def with_tool(parameters):
    return {"tools.json": json.dumps([*TOOLS, {"name": "more", "parameters": parameters}])}


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"dependencies": None}, "needs `dependencies`"),
        ({"tools": None}, "Add `dependencies` and `tools`"),
        ({"dependencies": {"packages": ["--index-url=x"]}}, "is not a requirement"),
        ({"dependencies": {"packages": ["a @ file:///a.whl"]}}, "names an address"),
        ({"dependencies": {"packages": ["inflection==9999"]}}, "pip could not install"),
        ({"dependencies": {"source": ["../ledger"]}}, "Put a link to it"),
        ({"dependencies": {"source": ["world.py"]}}, "is a file"),
        ({"dependencies": {"source": "ledger"}, "tools": None}, "line 4: ModuleNotFoundError"),
        ({"scorers": "ledger/__init__.py"}, "enters the container"),
        ({"files": {"tools.json": json.dumps(TOOLS * 2)}}, "two tools are named deposit"),
        ({"files": with_tool({"properties": {"a": {"$ref": "#"}}})}, "contain themselves"),
        ({"files": with_tool({"properties": {"a": {"$ref": "a.json"}}})}, "Write it out"),
        ({"files": with_tool({"properties": ["a"]})}, "not a JSON Schema"),
        ({"files": with_tool({"city": {"type": "string"}})}, "Give each in `properties`"),
        ({"files": with_tool({"$ref": "#/$defs/a", "$defs": {"a": []}})}, "not a JSON Schema"),
        (
            {"files": {"tools.json": '[{"name": "a", "params": {"properties": {}}}]'}},
            "Name it `parameters`",
        ),
        (
            {"tasks": [ledger_task(faults=[{"tool": "balance", "kind": "stale_read"}])]},
            "keeps no earlier state",
        ),
    ],
)
def test_a_mistake_is_named_before_any_episode(tmp_path, changes, said):
    pack = ledger_pack(tmp_path / "pack", **changes)
    assert said in evaluated(pack, tmp_path / "run", expect=2).stderr


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"dependencies": {**DEPENDENCIES, "packages": []}}, "Add it to the pack's `dependencies`"),
        (
            {"files": {"world.py": WORLD.replace('{"balance": value}', '{"balance": value + 1}')}},
            "another state than it was given, at /accounts/a/balance",
        ),
    ],
)
def test_an_adapter_that_cannot_start_is_not_the_agents_failure(tmp_path, changes, said):
    done = evaluated(ledger_pack(tmp_path / "pack", **changes), tmp_path / "run", expect=3)
    assert said in " ".join((done.stdout + done.stderr).split())
    assert read(tmp_path / "run", "summary")["scored"] == 0


def test_the_agents_commands_cannot_read_the_dependencies(tmp_path):
    pack = ledger_pack(tmp_path / "pack", shell={})
    search = "grep -rls 'def pluralize\\|class Ledger' /opt /usr/local; echo searched"
    steps = [call("bash", command=search), call("note", text="box"), PAY]
    script = write_lines(tmp_path / "script.jsonl", [{"task_id": "pay", "steps": steps}])
    orchestrate("eval", pack, "--script", script, "--out", tmp_path / "run")
    (result,) = results(tmp_path / "run").values()
    searched, noted, _ = trace(tmp_path / "run", result)
    assert "searched" in str(searched["result"])
    assert ".py" not in str(searched["result"])
    assert (noted["result"], result["passed"]) == ("2031-03-04 05:06 boxes", True)


@pytest.mark.slow
def test_a_program_plays_it_on_an_image_whose_python_is_cut_down(tmp_path):
    files = {"image/Dockerfile": WITH_PYTHON + "RUN rm -r /usr/lib/python3*/ctypes\n"}
    pack = ledger_pack(tmp_path / "pack", files=files, sandbox={"dockerfile": "image/Dockerfile"})
    program = {"command": "true", "mcp": True}
    (tmp_path / "agent.yaml").write_text(json.dumps(program))
    flags = "--agent", tmp_path / "agent.yaml", "--model", "mockllm/model"
    orchestrate("eval", pack, *flags, "--out", tmp_path / "run")
    (result,) = results(tmp_path / "run").values()
    assert (result["status"], result["failed_checks"]) == ("scored", ["balance_right"])


@pytest.mark.slow
def test_a_node_of_a_cluster_gets_the_source_and_installs_the_packages(tmp_path):
    pack = ledger_pack(tmp_path / "pack")
    with contextlib.closing(RayCluster()) as cluster:
        cluster.start(workers=1)
        flags = "--ray", cluster.address, "--runtime", "process", "--out", tmp_path / "run"
        orchestrate("eval", pack, *flags, env=cluster.env)
    assert [result["passed"] for result in results(tmp_path / "run").values()] == [True]
