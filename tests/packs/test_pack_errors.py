import json

import pytest

from orchestrator._errors import InputError
from orchestrator._packs.pack import Pack
from tests.support.cli import orchestrate
from tests.support.packs import SCORERS, WORLD, deposit_task, write_pack

TASK = """\
- id: pay
  goal: Pay.
  criteria:
    reward_basis: [balance_right]
    balance: 15
  reference:
    - tool: deposit
      args: {account: a, amount: 5}
"""


def tasks(old, new):
    return {"files": {"tasks.yaml": TASK.replace(old, new)}}


def field(line):
    return tasks("  criteria:", f"  {line}\n  criteria:")


def says(line):
    text = TASK.replace("  criteria:", "  records: {accounts: {}}\n  criteria:")
    return {"files": {"tasks.yaml": text.replace("  reference:", f"    {line}\n  reference:")}}


def tool(signature, body='"""Do it."""'):
    imports = "from typing import *\nfrom orchestrator.world import *\nimport decimal, enum\n"
    colour = "Colour = enum.Enum('Colour', 'red')\nworld = World()\n"
    return {"files": {"world.py": f"{imports}{colour}@world.tool\n{signature}:\n    {body}\n"}}


def generator(body):
    return {"files": {"make.py": f"def generate(seed):\n    {body}\n"}, "source": "make.py"}


def world_folder(files, **fields):
    return {"world": "w", "files": {"w/__init__.py": WORLD, **files}, **fields}


def write(folder, source=None, **fields):
    write_pack(folder, **fields)
    if source:
        pack = folder / "pack.yaml"
        pack.write_text(pack.read_text().replace("tasks.yaml", source))
    return folder


BROKEN = {
    "bad yaml": (tasks("Pay.", "Pay: now"), "tasks.yaml, line 2", "quotes"),
    "unknown key": (tasks("goal", "gaol"), "tasks.yaml, line 2", "Did you mean 'goal'"),
    "duplicate id": ({"files": {"tasks.yaml": TASK * 2}}, "tasks.yaml, line 9", "line 1. Rename"),
    "no such tool": (tasks("deposit", "deposti"), "tasks.yaml, line 7", "mean 'deposit'"),
    "world fails": ({"files": {"world.py": "\nimport absent"}}, "world.py, line 2", "'absent'"),
    "pack key": ({"scorer": "x"}, "pack.yaml, line 7", "Did you mean 'scorers'"),
    "newer format": ({"format_version": 2, "later": 1}, "pack.yaml, line 1", "Upgrade"),
    "pack name": ({"name": "my pack"}, "pack.yaml, line 2", "dashes"),
    "added_id": (
        says("withhold: [{any_of: [{added_id: acounts}]}]"),
        "tasks.yaml, line 7",
        "'accounts'",
    ),
    "goal's collection": (
        says("goal_state: {added: {acounts: []}}"),
        "tasks.yaml, line 7",
        "'accounts'",
    ),
    "workspace file": (
        field("workspace: {folder: world.py}"),
        "tasks.yaml, line 3",
        "Name the folder",
    ),
    "empty list": ({"files": {"t.jsonl": "\n"}, "source": "t.jsonl"}, "t.jsonl", "holds no task"),
    "empty pack": ({"files": {"pack.yaml": ""}}, "pack.yaml, line 1", "mapping"),
    "number as id": (tasks("pay", "1.10"), "tasks.yaml, line 1", "Put quotes"),
    "missing key": (tasks("  goal: Pay.\n", ""), "tasks.yaml, line 1", "goal: is missing"),
    "argument name": (tasks("amount", "sum"), "tasks.yaml, line 8", "account, amount"),
    "argument type": (tasks("account: a", "account: 1.10"), "tasks.yaml, line 8", "a string"),
    "no basis": (tasks("[balance_right]", "[]"), "tasks.yaml, line 4", "is empty"),
    "unknown score": (tasks("_right", "_rite"), "tasks.yaml, line 4", "'balance_right'"),
    "unread section": (tasks("balance:", "balanse:"), "tasks.yaml, line 5", "'balance'"),
    "section type": (tasks("15", "lots"), "tasks.yaml, line 5", "number"),
    "undecidable": (tasks("15", ""), "tasks.yaml, line 3", "Add 'balance'"),
    "date": (field("now: 10/04/2026"), "tasks.yaml, line 3", "2026-04-10"),
    "policy": (field("policy_version: x"), "tasks.yaml, line 3", "policies"),
    "no state": (field("initial_state_ref: s.json"), "tasks.yaml, line 3", "Create it"),
    "long name": (field(f"initial_state_ref: {'s' * 300}"), "tasks.yaml, line 3", "Create it"),
    "outside": (field("initial_state_ref: ../s.json"), "tasks.yaml, line 3", "Move it"),
    "removes nothing": (field("records: {accounts: {a: }}"), "tasks.yaml, line 3", "{}"),
    "default": ({"defaults": {"limits": {"step": 1}}}, "pack.yaml, line 9", "'steps'"),
    "split": ({"splits": {"test": {"tasks": ["pai"]}}}, "pack.yaml, line 10", "'pay'"),
    "agent name": ({"agents": {"noop": "world.py"}}, "pack.yaml, line 7", "Choose another"),
    "agent file": ({"agents": {"mine": "x.py"}}, "pack.yaml, line 8", "Create it"),
    "world syntax": ({"files": {"world.py": "\ndef ("}}, "world.py, line 2", "SyntaxError"),
    "world exits": ({"files": {"world.py": "raise SystemExit"}}, "world.py, line 1", "Fix"),
    "no world": ({"files": {"world.py": ""}}, "world.py", "world = World()"),
    "world type": ({"world": "world.txt", "files": {"world.txt": "a b"}}, "world.txt", ".py"),
    "host import": (
        {"files": {"world.py": "if not (TYPE_CHECKING := 0):\n    import yaml\n" + WORLD}},
        "world.py, line 2",
        "standard library",
    ),
    "unused module": (world_folder({"w/b.py": "\ndef ("}), "b.py, line 2", "Fix"),
    "answers in world": (
        world_folder({"w/t.yaml": TASK}, source="w/t.yaml"),
        "pack.yaml, line 6",
        "Move it out",
    ),
    "no docstring": (tool("def t(state)", "pass"), "world.py, line 6", "docstring"),
    "no state first": (tool("def t(a: int)"), "world.py, line 6", "state: State"),
    "async tool": (tool("async def t(state)"), "world.py, line 6", "plain function"),
    "tool name": (tool("def payé(state)"), "world.py, line 6", "A-Z"),
    **{
        hint: (tool(f"def t(state, a: {hint})"), "world.py, line 6", words)
        for hint, words in {
            "dict[Colour, int]": "JSON type",
            "list[decimal.Decimal]": "JSON type",
            "dict[int, str]": "JSON type",
            "Annotated[str, Above(0)]": "Above fits only",
            "Annotated[str, Matches('(')]": "Correct it",
        }.items()
    },
    "no scorer": ({"files": {"scorers.py": ""}}, "scorers.py", "@scorer"),
    "async scorer": (
        {"files": {"scorers.py": SCORERS.replace("def ", "async def ")}},
        "scorers.py, line 5",
        "async",
    ),
    "generator fails": (generator("return 1 / 0"), "make.py, line 2", "ZeroDivisionError"),
    "generates nan": (
        generator("yield {'a': float('nan')}"),
        "make.py, generated task number 1",
        "Use null",
    ),
    "generates junk": (generator("yield {'id': 'x'}"), "make.py, generated task x", "Add it"),
    "generates none": (generator("return []"), "pack.yaml, line 6", "Add at least one"),
}


@pytest.mark.parametrize("case", BROKEN)
def test_a_broken_pack_names_file_place_and_fix(tmp_path, case):
    fields, place, fix = BROKEN[case]
    with pytest.raises(InputError) as raised:
        Pack(write(tmp_path, **fields)).tasks(0)
    first = str(raised.value).splitlines()[0]
    assert f"/{place}:" in first and fix in first


@pytest.mark.parametrize("case", ["no such tool", "world fails"])
def test_eval_exits_2_before_it_needs_an_engine(tmp_path, case):
    fields, place, fix = BROKEN[case]
    no_engine = {"DOCKER_HOST": f"unix://{tmp_path}/absent.sock"}
    pack = write(tmp_path / "my pâck", **fields)
    done = orchestrate("eval", pack, expect=2, cwd=tmp_path, env=no_engine)
    assert place in done.stderr and fix in done.stderr
    assert not (tmp_path / "runs").exists()


def test_an_agent_must_be_async(tmp_path):
    write_pack(tmp_path, agents={"mine": "a.py"}, files={"a.py": "def play(seat): pass"})
    with pytest.raises(InputError, match="async def play"):
        Pack(tmp_path).agent("mine")


def test_a_link_loop_is_refused(tmp_path):
    (write_pack(tmp_path) / "loop").symlink_to(".")
    with pytest.raises(InputError, match="Remove the link"):
        assert Pack(tmp_path).digest


TWO = [deposit_task("one", 1), deposit_task("zwölf", 12)]
LISTS = {
    "tâches 1.json": json.dumps(TWO),
    "t.jsonl": "\n".join(map(json.dumps, TWO)),
    "T.YML": json.dumps(TWO),
    "my maker.py": f"def generate(seed): return {TWO!r}",
}


@pytest.mark.parametrize("name", LISTS)
def test_every_kind_of_task_list_gives_the_same_tasks(tmp_path, name):
    pack = Pack(write(tmp_path / "my pâck", source=name, files={name: LISTS[name]}))
    assert [
        task.model_dump(exclude_unset=True, exclude={"limits"}) for task in pack.tasks(0).values()
    ] == TWO


def test_records_are_laid_over_a_state_named_with_backslashes(tmp_path):
    records = {"accounts": {"a": None, "c": {"n": 3}}}
    task = deposit_task(initial_state_ref="states\\s.yaml", records=records)
    pack = Pack(write_pack(tmp_path, [task], files={"states/s.yaml": "accounts: {a: {}, b: {}}"}))
    state = pack.first_state(pack.tasks(0)["pay"])
    assert state.collections == {"accounts": {"b": {}, "c": {"n": 3}}}
    assert state.hash == type(state).of(state.collections).hash
