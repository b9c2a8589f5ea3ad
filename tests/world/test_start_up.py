"""A world starts without `json` and, where it can, `typing`. Nothing that it does may show it."""

import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator._packs.pack import Pack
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
print("get_case" in pack.world._tools)
try:
    orchestrator._world.json_text.loads('{"a" 1}')
except ValueError as error:
    print(error)
"""
    assert printed_by(tmp_path, payload.world_files(Pack("tasks/intake")), code) == [
        "[]",
        "True",
        "Expecting ':' delimiter: line 1 column 6 (char 5)",
    ]


@pytest.mark.parametrize(
    "use",
    [
        "from typing import get_args\nsizes = get_args(Size)",
        "sizes = order.__annotations__['size'].__args__",
        "import typing\nsizes = typing.get_args(typing.get_type_hints(order)['size'])",
        "from .other import sizes",
    ],
)
def test_a_world_that_reads_its_hints_keeps_them(tmp_path, use):
    world = "from typing import Literal\nSize = Literal['S', 'L']\ndef order(size: Size): ...\n"
    files = payload.world_files(None) | {"orchestrate_pack/world.py": (world + use).encode()}
    if "other" in use:
        files["orchestrate_pack/other.py"] = (
            b"from typing import get_args\nfrom . import world\nsizes = get_args(world.Size)"
        )
    assert printed_by(tmp_path, files, "print(pack.sizes)") == ["('S', 'L')"]
