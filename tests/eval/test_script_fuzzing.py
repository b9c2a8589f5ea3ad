"""A script is read as it was written, or refused at its line."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator._episode.job import Entry
from orchestrator._errors import InputError
from orchestrator._eval.plan import script_plan
from orchestrator._packs.pack import Pack
from orchestrator._settings import Selection
from tests.support.fuzzing import mangled, seeded, spliced
from tests.support.packs import write_pack

STEPS = [{"tool": "deposit", "args": {"amount": 5}}, {"say": "Hi.", "actor": "user"}]
LINE = {"case": "one", "task_id": "pay", "seed": 3, "steps": STEPS}
NOISE = st.sampled_from(
    [b"", b"\xff", b"\0", b"\\ud800", b"e999", b"NaN", *map(str.encode, '"\\,:[]{}0- \u2028\ufeff')]
)


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    return Pack(write_pack(tmp_path_factory.mktemp("pack") / "pack"))


@seeded(100)
@given(
    mangled(LINE).map(json.dumps).map(str.encode)
    | spliced(st.just(json.dumps(LINE).encode()), NOISE)
)
def test_a_damaged_line_is_read_as_written_or_refused_by_its_number(pack, line):
    script = pack.root.parent / "script.jsonl"
    script.write_bytes(json.dumps(LINE).encode() + b"\n" + line)
    try:
        _, entry = script_plan(pack, Selection(), script, 0)
    except InputError as error:
        assert str(error).startswith(f"{script}, line 2: ")
        return
    written = json.loads(line.decode().lstrip("\ufeff").strip())
    assert Entry.model_validate_json(entry.model_dump_json()) == entry
    seed = written.get("seed")
    read = [entry.task_id, entry.seed, [s.model_dump(exclude_unset=True) for s in entry.steps]]
    assert json.dumps(read, sort_keys=True) == json.dumps(
        [written["task_id"], 0 if seed is None else seed, written["steps"]], sort_keys=True
    )
