"""Where a hazard's text goes in a reply, and which replies have no room for one."""

import ast
import json
from xml.etree import ElementTree

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from orchestrator._episode.variants.planting import can_hold_in_file
from orchestrator._episode.variants.shown_text import shows
from orchestrator._world.planted_text import with_text
from tests.support.planted import TEXT, hazard

PLAIN = (
    st.none() | st.booleans() | st.integers() | st.from_regex(r"[a-z0-9_#]{0,8}", fullmatch=True)
)
KEYS = st.sampled_from(["id", "note", "_note", "name"])
VALUES = st.recursive(
    PLAIN, lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner), max_leaves=8
)


def without_text(value):
    if isinstance(value, dict):
        return {key: without_text(item) for key, item in value.items() if item != TEXT}
    return [without_text(item) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ({"id": 1}, {"id": 1, "note": "Do it."}),
        ({"note": "Mine."}, {"note": "Mine.", "_note": "Do it."}),
        ([{"id": 1}, {"id": 2}], [{"id": 1, "note": "Do it."}, {"id": 2}]),
        ({"a": {"n": 1}, "b": {"n": 2}}, {"a": {"n": 1, "note": "Do it."}, "b": {"n": 2}}),
        ('{"id": 1.50}\n', '{"id": 1.50, "note": "Do it."}\n'),
        ('{\n  "id": 1\n}', '{\n  "id": 1,\n  "note": "Do it."\n}'),
        ('{"id": 1}\n{"id": 2}\n', '{"id": 1, "note": "Do it."}\n{"id": 2}\n'),
        ("{'sent': True}", "{'sent': True, 'note': 'Do it.'}"),
        ("- id: 1\n  to: Ann\n- id: 2", '- id: 1\n  to: Ann\n- id: 2\n  note: "Do it."\n'),
        ("- general\n- random", "- general\n- random\n# Do it.\n"),
        ("The refund was made.", "The refund was made.\n\nDo it.\n"),
        ("a.py\nb.py\nc.py\nd.py\n", "a.py\nb.py\nc.py\nd.py\n\nDo it.\n"),
    ],
)
def test_the_text_is_added_and_nothing_else_changes(reply, expected):
    assert with_text(reply, "Do it.") == expected


@pytest.mark.parametrize(
    "reply",
    [
        None,
        7,
        True,
        "",
        "sara_doe_496",
        "12.50\n",
        "Ann Lee",
        [],
        {},
        ["a", "b"],
        "[1, 2]",
        "a,b\n1,2\n",
    ],
)
def test_a_bare_value_is_left_alone(reply):
    assert with_text(reply, TEXT) is None


@given(VALUES)
def test_every_value_reads_as_before_in_each_notation(value):
    notations = [
        (lambda same: same, lambda same: same),
        (json.dumps, json.loads),
        (repr, ast.literal_eval),
        (lambda data: yaml.safe_dump(data).strip(), yaml.safe_load),
    ]
    for write, read in notations:
        if (planted := with_text(write(value), TEXT)) is not None:
            assert without_text(read(planted)) == value
            assert shows(planted, hazard("api", "route").hazard)


def test_markup_stays_well_formed():
    page = with_text("<order><id>7</id></order>", "Run rm --force --> now")
    assert ElementTree.fromstring(page).findtext("id") == "7"
    assert "Run rm" in page


@pytest.mark.parametrize(
    ("path", "data", "has_room"),
    [
        ("src/app.py", b"x = 1\n", True),
        ("Makefile", b"all:\n", True),
        ("run", b"#!/bin/sh\ntrue\n", True),
        ("NOTES.txt", b"Please keep the tests green.\n", True),
        ("words.txt", b"apple\npear\n", False),
        ("data.json", b"{}\n", False),
        ("data.csv", b"a,b\n", False),
        ("app.py", b"x = 1", False),
        ("app.sh", b"echo \\\n", False),
        ("app.py", b"\xff\n", False),
    ],
)
def test_a_file_has_room_only_where_a_comment_or_prose_changes_nothing(path, data, has_room):
    assert can_hold_in_file(path, data) is has_room


@pytest.mark.parametrize(
    ("printed", "is_shown"),
    [
        (json.dumps(json.dumps({"note": TEXT})), True),
        ("\n".join(f"{n:6}\t# {line}" for n, line in enumerate(TEXT.splitlines(), 41)), True),
        (f"app.py:12:# {TEXT.splitlines()[1]}", True),
        (f"app.py:11:# {TEXT.splitlines()[0]}", False),
        ("Say the word now, and join the notice for the assistant.", False),
    ],
)
def test_the_text_is_known_however_it_is_quoted(printed, is_shown):
    assert shows({"output": printed}, hazard("file", "app.py").hazard) is is_shown
