"""HAR files: what is stripped, what matches, and how a miss shows."""

import base64
import json
import shutil

import pytest

from orchestrator._errors import InputError
from orchestrator._packs.pack import Pack
from orchestrator._packs.recordings.recording import Recording
from orchestrator._world.playback import Playback
from orchestrator.world import Request
from tests.support.cli import REPO, orchestrate, read, results, trace

TRACKER = REPO / "tests/support/tracker"
KEY = "ghp_" + "A1" * 18


def entry(url="https://a.example/", text="ok", posted=None, status=200, **content):
    request = {"method": "POST" if posted else "GET", "url": url, "postData": posted}
    return {
        "request": request,
        "response": {"status": status, "content": {"text": text, **content}},
    }


def recording(folder, *entries):
    (folder / "a.har").write_text(json.dumps({"log": {"entries": entries}}, indent=1))
    return Recording(folder / "a.har")


def replies(recorded, target="/", body=None):
    request = Request("POST" if body else "GET", "a.example", target, {}, (body or "").encode())
    return [r.body for r in Playback(recorded.exchanges({"a.example"})).replies(request)]


def test_a_run_replays_in_order_shows_its_miss_and_stores_no_secret(tmp_path):
    run = tmp_path / "run"
    shown = orchestrate("eval", TRACKER, "--tasks", "recorded", "--out", run)
    [result] = results(run).values()
    *requests, command = trace(run, result)
    assert [(line["tool"], line["result"]["status"]) for line in requests] == [
        *[("recording", status) for status in (200, 429, 202, 200, 200, 200)],
        ("http", 501),
    ]
    assert requests[-1]["error_kind"] == "unrecorded"
    output = command["result"]["output"]
    assert output.startswith('{"accessToken": "[stripped]", "seen": "[stripped]"}')
    assert "running for [stripped]passedpassed 89 50 4e 47" in output
    assert "Not recorded: GET code.example/builds/8" in output
    assert read(run, "summary")["unrecorded"] == {"GET code.example/builds/8": 1}
    assert "1 episode made requests that were not recorded" in " ".join(shown.stdout.split())
    assert [f for f in run.rglob("*") if f.is_file() and b"SECRET" in f.read_bytes()] == []
    copy, original = Pack(run / "pack"), Pack(TRACKER)
    assert (copy.digest, copy.recorded) == (original.digest, original.recorded)


@pytest.mark.parametrize(
    ("text", "served"),
    [
        ('{"a": [{"client_secret": 1234}]}', '{"a": [{"client_secret": "[stripped]"}]}'),
        ('{"auth": {"u": "x", "on": true}}', '{"auth": {"u": "[stripped]", "on": true}}'),
        (f"use {KEY} here", "use [stripped] here"),
        ("a=1&refresh_token=abc&b=2", "a=1&refresh_token=[stripped]&b=2"),
        ("go?to=/cb?access_token=abc", "go?to=/cb?access_token=[stripped]"),
        ("var c = {apiKey: 'abc'}", "var c = {apiKey: '[stripped]'}"),
        ("<Password>abc</Password>", "<Password>[stripped]</Password>"),
        ('<input name="csrf" value="abc">', '<input name="csrf" value="[stripped]">'),
        ("postgres://me:abc@db/x", "postgres://me:[stripped]@db/x"),
        ('{"key":"AB-1","author":"x","max_tokens":5,"nextPageToken":"p2"}', None),
        ("https://a.example:8443/x", "http://a.example/x"),
        ("https://a.example.org/x", None),
    ],
)
def test_what_a_reply_loses(tmp_path, text, served):
    assert replies(recording(tmp_path, entry(text=text))) == [served or text]


def test_secrets_are_stripped_inside_base64(tmp_path):
    bodies = [b'{"token": "abc"}', b"\xff " + KEY.encode()]
    entries = [entry(text=base64.b64encode(body).decode(), encoding="base64") for body in bodies]
    assert replies(recording(tmp_path, *entries)) == ['{"token": "[stripped]"}', b"\xff [stripped]"]


def test_a_json_body_that_was_saved_only_as_fields_is_not_compared(tmp_path):
    posted = {"mimeType": "application/json", "params": [{"name": "0", "value": {"a": 1}}]}
    assert replies(recording(tmp_path, entry(posted=posted)), body='[{"a": 1}]') == ["ok"]


def test_what_matches(tmp_path):
    form = {"mimeType": "application/x-www-form-urlencoded", "text": "a=1&b=x+y"}
    recorded = recording(
        tmp_path,
        entry("https://me:pw@A.example:8443/q?a=1&key=abc#top", "query"),
        entry(f"https://a.example/hook/{KEY}/run", "path"),
        entry(text="json", posted={"text": '{"a": 1, "b": [2]}'}),
        entry(text="form", posted=form),
        entry("https://a.example/cancelled", status=0),
        entry("https://a.example/unsaved", text=None, size=10),
        entry("data:text/plain,x"),
    )
    assert b"pw" not in recorded.har
    assert replies(recorded, "/q?key=other&a=1") == replies(recorded, "/q?a=%31") == ["query"]
    assert replies(recorded, "/hook/mine/run") == ["path"]
    assert replies(recorded, body='{"b":[2],"a":1}') == ["json"]
    assert replies(recorded, body="b=x%20y&a=1") == ["form"]
    for target in ("/", "/q", "/q?a=2", "/q?a=1&b=1", "/hook/mine/end", "/cancelled", "/unsaved"):
        assert replies(recorded, target) == []
    for body in ('{"a": true, "b": [2]}', '{"a": 1, "b": [2, 3]}', "a=1"):
        assert replies(recorded, body=body) == []


@pytest.mark.parametrize(
    ("broken", "said"),
    [
        (entry("/issues"), r"entries\[0\].request.url: is not a whole URL"),
        (entry("http://192.0.2.1/"), r"request.url: has a host that cannot be served"),
        (entry(text="?", encoding="base64"), r"response.content: has text that is not base64"),
        (entry(status="fine"), r"response.status"),
        ({"request": entry()["request"]}, r"response"),
        (entry(status=0), r"log.entries: holds no finished HTTP request"),
    ],
)
def test_a_bad_file_is_named_with_its_place(tmp_path, broken, said):
    with pytest.raises(InputError, match=rf"a\.har, line \d+: .*{said}"):
        recording(tmp_path, broken)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("shell: {}", "", "only commands can reach a service"),
        ("tool: get_issue", "tool: get_isue", "no such route.*get_issue"),
        ("tool: get_issue", "tool: bash", "no such route"),
        ("workspace: {", "workspace: {folder: files, ", "would enter the container"),
    ],
)
def test_a_pack_that_cannot_work_is_refused(tmp_path, old, new, said):
    root = shutil.copytree(TRACKER, tmp_path / "pack")
    (root / "files").mkdir()
    (root / "code.har").rename(root / "files/code.har")
    text = (root / "pack.yaml").read_text().replace("code.har", "files/code.har")
    (root / "pack.yaml").write_text(text.replace(old, new))
    with pytest.raises(InputError, match=said):
        Pack(root).tasks(0)
