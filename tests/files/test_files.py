import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestrator._errors import InputError
from orchestrator._files import read_document

VALUE = [{"id": "é"}, {"id": "b\u2028c"}]
TEXTS = {
    ".yaml": '- id: é\n\n- id: "b\\Lc"\n',
    ".json": '[{"id": "é"},\n\n{"id": "b\u2028c"}]\n',
    ".jsonl": '{"id": "é"}\n\n{"id": "b\u2028c"}\n',
}


def read(folder, suffix, content):
    path = folder / f"my tâches{suffix}"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_document(path, suffix)


@pytest.mark.parametrize("suffix", TEXTS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_how_a_file_was_saved_changes_neither_values_nor_lines(tmp_path, suffix, encoding):
    text = TEXTS[suffix]
    for saved in (text, text.rstrip(), text.replace("\n", "\r\n"), text.replace("\n", "\r")):
        document = read(tmp_path, suffix, saved.encode(encoding))
        assert document.value == VALUE
        assert document.locate((1, "id")).endswith(f"my tâches{suffix}, line 3")


TEXT = [
    "no",
    "on",
    "NO",
    "012345",
    "0x1F",
    "12:30",
    "2026-04-10",
    "1_000",
    "+4420",
    "12e45",
    "1e3",
    ".nan",
]
OTHER = {
    "1.10": 1.1,
    ".5": 0.5,
    "1.5e3": 1500.0,
    "1e-3": 0.001,
    "order # 1 of 2": "order",
    "'order #12' #12": "order #12",
    "{a: , b: 1}": {"a": None, "b": 1},
    "|\n a": "a\n",
    "-7": -7,
    "True": True,
    "~": None,
    "": None,
    "'1.10'": "1.10",
    "!!str 5": "5",
    "{no: 1, 7: 2, '<<': 3}": {"no": 1, "7": 2, "<<": 3},
    "[&a {x: 1, y: 1}, {<<: *a, y: 2}]": [{"x": 1, "y": 1}, {"x": 1, "y": 2}],
}


@pytest.mark.parametrize(("written", "meant"), [*zip(TEXT, TEXT, strict=True), *OTHER.items()])
def test_yaml_gives_what_the_author_meant(tmp_path, written, meant):
    assert repr(read(tmp_path, ".yaml", f"v: {written}").value["v"]) == repr(meant)


@pytest.mark.parametrize(
    ("suffix", "content", "line", "words"),
    [
        (".yaml", "a: 1\nb: 2\na: 3", 3, "'a' is given twice"),
        (".yaml", "a: &a {b: 1}\nc:\n <<: *a\n <<: *a", 4, "'<<' is given twice"),
        (".yaml", "a: é\ngoal: Refund ördér #12 now", 2, "#12 would be dropped"),
        (".yaml", "a: 1\norder_id: #W2378\nb: 1", 2, "#W2378 would be dropped"),
        (".yaml", "a: 1\nb: {total: 1,299}", 2, "'299' would be a key"),
        (".yaml", "a: 1\nb: {say: Yes, please, c: 1}", 2, "'please' would be a key"),
        (".toml", "a = 1\n\na = 2", 3, "not valid TOML"),
        (".toml", "a = 1\nb = [", 2, "not valid TOML"),
        (".toml", "b = 1\n[a]\nb = inf", 3, "not a finite number"),
        (".yaml", "a:\n\tb: 1", 2, "not tabs"),
        (".yaml", "a: 1\nb: Note: this", 2, "quotes"),
        (".yaml", "a: 1\n---\nb: 1", 2, "single document"),
        (".yaml", "a: 1\nb: !!binary aGk=", 2, "!!binary"),
        (".yaml", "a: 1\nb: !!python/name:len", 2, "not supported"),
        (".yaml", "a: 1\nb: &b [*b]", 2, "&b"),
        (".yaml", "a: ééééééééé\nb: \x1b\nc: 1\nd: 1", 2, "control character"),
        (".yaml", "a: 1\nb: é".encode("cp1252"), 2, "UTF-8"),
        (".yaml", b"\xef\xbb\xbfa: 1\n\xe9", 2, "UTF-8"),
        (".json", '[{"a": 1},\n{"a": 1},\n{"a": 1,\n"\\u0061": 2}]', 4, "'a' is given twice"),
        (".json", '["NaN",\nNaN]', 2, "not a JSON number"),
        (".json", "[1,\n1e999]", 2, "not a JSON number"),
        (".json", "[1,\n" + "9" * 400 + "]", 2, "digits"),
        (".json", '["\\ud83d\\ude00",\n"\\ud83d"]', 2, "half of a character"),
        (".json", "[1,\n" + "[" * 70 + "]" * 71, 2, "nested"),
        (".yaml", "```yaml\na: 1\n```", 1, "Markdown fence"),
        (".yaml", "- id:\xa0a\n  goal: b", 2, "no-break spaces"),
        (".json", "```json\n[]\n```", 1, "Markdown fence"),
        (".json", "[\n// one\n1]", 2, "no comments"),
        (".json", "[\n1,]", 2, "comma before"),
        (".json", "", 1, "empty"),
        (".jsonl", "[\n{}\n]", 1, "no list"),
        (".json", "[1,\n2,,3]", 2, "commas"),
        (".jsonl", '{}\n\n{"a":\n1}', 3, "one whole object"),
    ],
)
def test_a_bad_file_is_refused_at_its_line(tmp_path, suffix, content, line, words):
    with pytest.raises(InputError, match=f"tâches{suffix}, line {line}: .*{words}"):
        read(tmp_path, suffix, content)


def test_json_lines_are_found_past_escapes_that_yaml_lacks(tmp_path):
    text = json.dumps([{"a": '😀"[{'}, {"a": [1, {"b": 2}]}], indent="\t")
    document = read(tmp_path, ".json", text)
    assert document.locate((1, "a", 1, "b")).endswith("line 9")
    assert document.locate((1, "absent")).endswith("line 5")


def test_lines_are_found_through_merges_and_in_toml(tmp_path):
    document = read(tmp_path, ".yaml", "a: &a\n  b: 1\nc:\n  <<: *a\n  d: 2\n")
    assert document.locate(("c", "b")).endswith("line 2")
    assert document.locate(("c", "absent", "d")).endswith("line 3")
    document = read(tmp_path, ".toml", "b = 1\n\n[a.c]\n'b' = 2026-04-10\n")
    assert document.value == {"b": 1, "a": {"c": {"b": "2026-04-10"}}}
    assert document.locate(("a", "c", "b")).endswith("line 4")


PIECES = [
    *'[]{},:"\\\n -&*!?|#=.',
    "a",
    '"a"',
    "NaN",
    "1e999",
    "1",
    '"\\ud800"',
    '{"a":1,"a":1}',
    "<<",
]


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=10).map("".join))
def test_any_text_gives_json_or_a_message(tmp_path_factory, text):
    for suffix in (*TEXTS, ".toml"):
        try:
            document = read(tmp_path_factory.getbasetemp(), suffix, text)
        except InputError as error:
            assert ", line " in str(error)
        else:
            assert json.loads(json.dumps(document.value, allow_nan=False)) == document.value
