"""`orchestrate new`, and the schema that it leaves for editors."""

import json
import re

import jsonschema
import pytest

from orchestrator._files import read_document
from orchestrator._packs.authoring.new_pack import start_pack
from orchestrator._packs.authoring.schema import pack_schema, tasks_schema
from orchestrator._packs.folder import bundled_packs
from orchestrator._packs.pack import Pack
from orchestrator._validate.validate import validate
from tests.support.cli import orchestrate, results, trace, write_lines

PACK = jsonschema.Draft202012Validator(pack_schema())
TASKS = jsonschema.Draft202012Validator(tasks_schema())


@pytest.mark.parametrize("kind", ["single-turn", "tools", "conversation", "shell"])
def test_a_starter_validates_and_fits_the_schemas_that_it_names(kind, tmp_path):
    start_pack(tmp_path, kind)
    audit = validate(str(tmp_path), runtime="docker" if kind == "shell" else "process")
    assert (audit.findings, audit.errors, audit.warnings) == ([], [], [])
    assert audit.mutants.caught
    for file in (tmp_path / "pack.yaml", tmp_path / "tasks.yaml"):
        named = re.match(r"# yaml-language-server: \$schema=(.+)", file.read_text())[1]
        schema = json.loads((tmp_path / named).read_text())
        jsonschema.Draft202012Validator(schema).validate(read_document(file).value)


def test_the_default_is_a_short_tools_pack_named_after_its_folder(tmp_path):
    folder = tmp_path / "My first pack!"
    orchestrate("new", folder)
    assert Pack(folder).name == "My-first-pack"
    assert list(Pack(folder).tools) == ["shipping_cost", "reserve"]
    assert sum((folder / name).read_text().count("\n") for name in ("world.py", "tasks.yaml")) <= 60
    (folder / "world.py").write_text("mine")
    assert "is not empty" in orchestrate("new", folder, expect=2).stderr
    assert (folder / "world.py").read_text() == "mine"


def test_a_pack_with_no_world_scores_answers_and_refuses_calls(tmp_path):
    start_pack(tmp_path / "pack", "single-turn")
    assert not list((tmp_path / "pack").glob("*.py"))
    steps = {"right": [{"say": "Eight."}], "calls": [{"tool": "add"}, {"say": "9 euros."}]}
    script = [{"case": case, "task_id": "change-due", "steps": s} for case, s in steps.items()]
    write_lines(tmp_path / "script.jsonl", script)
    orchestrate("eval", "pack", "--script", "script.jsonl", "--out", "run", cwd=tmp_path)
    found = results(tmp_path / "run", by="case")
    assert (found["right"]["passed"], found["calls"]["passed"]) == (True, False)
    assert [c["error_kind"] for c in trace(tmp_path / "run", found["calls"])] == ["unknown_tool"]


def test_the_command_prints_a_sound_schema():
    printed = json.loads(orchestrate("schema", "tasks").stdout)
    assert printed["type"] == "array"
    for schema in (printed, pack_schema()):
        jsonschema.Draft202012Validator.check_schema(schema)


@pytest.mark.parametrize("name", bundled_packs())
def test_bundled_packs_fit_the_schema(name):
    pack = Pack(name)
    PACK.validate(pack.document.value)
    for source in (pack.root / s for s in pack.file.tasks if isinstance(s, str)):
        if source.is_dir() or source.suffix == ".py":
            tasks = pack.function(source, "generate(seed)")(0)
        else:
            tasks = read_document(source).value
        one_a_family = {task.get("family"): task for task in tasks}
        TASKS.validate(json.loads(json.dumps(list(one_a_family.values()))))


@pytest.mark.parametrize(
    "mistake",
    [
        {"gaol": "Pay."},
        {"limits": {"steps": 0}},
        {"user": {"persona": "grumpy"}},
        {"criteria": {"goal_state": {"record": {}}}},
        {"criteria": {"communicate": [True]}},
        {"criteria": {"calls": [{"args": {}}]}},
    ],
)
def test_the_schema_catches_a_mistake_wherever_tasks_are_written(mistake):
    pack = {"format_version": 1, "name": "a", "version": "1", "tasks": [{"id": "a"}]}
    assert PACK.is_valid(pack)
    assert not TASKS.is_valid([{"id": "a", **mistake}])
    assert not PACK.is_valid({**pack, "tasks": [{"id": "a", **mistake}]})
    assert not PACK.is_valid({**pack, "defaults": mistake})
