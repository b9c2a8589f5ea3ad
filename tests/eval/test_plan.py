import re

import pytest

from orchestrator._errors import InputError
from orchestrator._eval.plan import episode_id, script_plan, task_plan
from orchestrator._packs.pack import Pack
from orchestrator._settings import Selection
from tests.support.packs import deposit_task, write_pack

ALL = Selection()
LINE = '{"task_id": "a-1", "steps": [{"tool": "anything", "args": 5}], "note": "mine"}'


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    listed = [deposit_task(name, family=name[0]) for name in ("a-1", "a-2", "b[1]")]
    maker = f"def generate(seed): return [*{listed}, {{**{listed[2]}, 'id': f'seed-{{seed}}'}}]"
    folder = write_pack(
        tmp_path_factory.mktemp("pack"),
        files={"make.py": maker},
        splits={"test": {"families": ["b"]}},
    )
    (folder / "pack.yaml").write_text(
        (folder / "pack.yaml").read_text().replace("tasks.yaml", "make.py")
    )
    return Pack(folder)


def scripted(pack, folder, text, selection=ALL, encoding="utf-8"):
    (folder / "my scrïpt.txt").write_bytes(text.encode(encoding))
    return script_plan(pack, selection, folder / "my scrïpt.txt", 0)


@pytest.mark.parametrize(
    ("selection", "ids"),
    [
        ({}, ["a-1", "a-2", "b[1]", "seed-3"]),
        ({"globs": ["b[1]", "a-*", "a-1"]}, ["a-1", "a-2", "b[1]"]),
        ({"split": "test"}, ["b[1]", "seed-3"]),
        ({"split": "test", "limit": 1}, ["b[1]"]),
    ],
)
def test_the_plan_goes_trial_by_trial_over_the_chosen_tasks(pack, selection, ids):
    plan = task_plan(pack, Selection(**selection), trials=2, seed=3)
    assert [(e.task_id, e.trial, e.seed) for e in plan] == [(t, n, 3) for n in (1, 2) for t in ids]


@pytest.mark.parametrize(
    ("selection", "words"),
    [({"globs": ["a-1", "z*"]}, "matches no task"), ({"split": "tset"}, "Did you mean 'test'")],
)
def test_a_selection_that_misses_is_refused(pack, selection, words):
    with pytest.raises(InputError, match=words):
        task_plan(pack, Selection(**selection), 1, 0)


def test_episode_ids_are_distinct_and_safe_as_folder_names():
    names = ["a", "A", "a.1", "a/b", "a_b", "..", "../a", "-a", "é", "è", "x" * 200, "x" * 199]
    ids = [episode_id(name, trial) for name in names for trial in (1, 11)]
    assert len(set(ids)) == len(ids)
    assert all(re.fullmatch(r"[a-z0-9_~][a-z0-9_.~-]{,99}", one) for one in ids)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_each_line_of_a_script_is_an_episode(pack, tmp_path, encoding):
    plan = scripted(pack, tmp_path, f"{LINE}\r\n \r\n{LINE}", encoding=encoding)
    assert [(e.episode_id, e.case) for e in plan] == [("a-1.1", "line 1"), ("a-1.2", "line 3")]
    assert [(step.tool, step.args) for step in plan[0].steps] == [("anything", 5)]


def test_a_split_keeps_a_line_whose_task_exists_only_under_its_own_seed(pack, tmp_path):
    text = LINE + '\n{"task_id": "seed-9", "seed": 9, "steps": []}'
    plan = scripted(pack, tmp_path, text, Selection(split="test"))
    assert [(e.task_id, e.seed) for e in plan] == [("seed-9", 9)]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('{"task_id": "a-11", "steps": []}', "Did you mean 'a-1'"),
        ('{"task_id": "a-1"}', "steps: is missing"),
        ('{"task_id": "a-1", "steps": [{"tool": "x", "arg": {}}]}', "Did you mean 'args'"),
        ('{"task_id": "a-1", "steps": [{"tool": "x", "say": "y"}]}', "Give one"),
        ('{"task_id": "a-1", "steps": [], "seed": -1}', "seed: must be"),
        ('{"task_id": "a-1", "steps": [], "steps": []}', "twice"),
        ("[]", "mapping"),
        ("[" * 5000, "nested"),
    ],
    ids=lambda text: text[:60],
)
def test_a_bad_script_line_is_named(pack, tmp_path, line, words):
    with pytest.raises(InputError, match=f"scrïpt.txt, line 3: .*{words}"):
        scripted(pack, tmp_path, f"{LINE}\n\n{line}")


def test_an_empty_script_is_refused(pack, tmp_path):
    with pytest.raises(InputError, match="is empty"):
        scripted(pack, tmp_path, "\n")
