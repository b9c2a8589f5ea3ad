"""A world starts without `json`. Nothing that it does may show it."""

import json
import subprocess
import sys

from hypothesis import given
from hypothesis import strategies as st

from orchestrator._sandbox import payload
from orchestrator._world import json_text
from tests.support.fuzzing import seeded

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


def outcome(function, *args, **options):
    try:
        return repr(function(*args, **options))
    except (TypeError, ValueError) as error:
        return type(error), str(error)


@seeded(100)
@given(VALUES | st.sets(st.none()), st.booleans(), st.booleans(), st.booleans())
def test_json_is_written_as_the_standard_library_writes_it(value, sort, nan, only_ascii):
    options = {"sort_keys": sort, "allow_nan": nan, "ensure_ascii": only_ascii}
    assert outcome(json_text.dumps, [value], **options) == outcome(json.dumps, [value], **options)


@seeded(100)
@given(VALUES, st.integers(0, 30), st.sampled_from(["", " ", "\n", "x", '"', "\\", ",", "]"]))
def test_json_is_read_as_the_standard_library_reads_it(value, place, damage):
    text = json.dumps(value)
    text = text[:place] + damage + text[place:]
    assert outcome(json_text.loads, text) == outcome(json.loads, text)


def printed_by(folder, files, code):
    """What `code` prints in a fresh Python that has imported the world from a bundle."""
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    start = "import sys, orchestrate_bundle as bundle; bundle.install()"
    imports = "import orchestrator._world.server, orchestrate_pack.world as pack"
    for script in ("import orchestrate_bundle as b; b.write()", f"{start}; {imports}\n{code}"):
        command = [sys.executable, "-S", "-E", "-c", script]
        ran = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert not ran.returncode, ran.stderr
    return ran.stdout.splitlines()


def test_a_plain_world_starts_without_the_slow_modules_and_still_refuses_bad_json(tmp_path):
    code = """
print(sorted({"json", "re", "enum", "typing", "collections", "os"} & set(sys.modules)))
try:
    orchestrator._world.json_text.loads('{"a" 1}')
except ValueError as error:
    print(error)
"""
    assert printed_by(tmp_path, payload.world_files(None), code) == [
        "[]",
        "Expecting ':' delimiter: line 1 column 6 (char 5)",
    ]


def test_a_python_without_the_c_module_reads_and_writes_the_same():
    code = """
import sys
sys.modules["_json"] = None
from orchestrator._world.json_text import COMPACT, dumps, loads
print(dumps(loads('{"b": [1.5, null], "a": "é"}'), sort_keys=True, separators=COMPACT))
"""
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert ran.stdout == '{"a":"\\u00e9","b":[1.5,null]}\n', ran.stderr
