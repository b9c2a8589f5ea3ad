"""Bodies that are not in their own entry: those of a 304, and those in files that a HAR names."""

import json
import re
import zipfile

import pytest
import structlog.testing

from orchestrator._errors import InputError
from orchestrator._packs.pack import Pack
from orchestrator._packs.recordings.recording import Recording
from orchestrator._world import hashing
from orchestrator._world.playback import Playback
from orchestrator.world import Request
from tests.support.cli import orchestrate, results, trace

MIB = 2**20
PACK = """
format_version: 1
name: site
version: "1"
shell: {{}}
recordings: [{}]
tasks:
  - id: read
    goal: Read it.
    workspace: {{folder: files}}
    initial_state_ref: state.json
    criteria:
      reward_basis: [tests_passed]
      tests: {{checks: [{{name: one, python: "1", returns: 1}}]}}
    reference:
      - tool: bash
        args:
          command: |
            python3 -c "
            from urllib.request import urlopen
            for _ in 1, 2: print(urlopen('http://a.example/').read().decode())"
"""


def entry(status=200, headers=None, method="GET", path="/", posted=None, **content):
    pairs = [{"name": name, "value": value} for name, value in (headers or {}).items()]
    return {
        "request": {"method": method, "url": f"https://a.example{path}", "postData": posted},
        "response": {"status": status, "headers": pairs, "content": content},
    }


def write_har(file, entries, bodies=None):
    har = json.dumps({"log": {"entries": entries}}, indent=1).encode()
    file.parent.mkdir(parents=True, exist_ok=True)
    if file.suffix == ".zip":
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in {"har.har": har, **(bodies or {})}.items():
                archive.writestr(name, data)
        return file
    for name, data in {file.name: har, **(bodies or {})}.items():
        (file.parent / name).parent.mkdir(exist_ok=True)
        (file.parent / name).write_bytes(data)
    return file


def write_site(root, name, entries, bodies=None):
    (root / "files").mkdir(parents=True, exist_ok=True)
    (root / "files/notes.txt").write_text("notes")
    (root / "state.json").write_text("{}")
    (root / "pack.yaml").write_text(PACK.format(name))
    write_har(root / name, entries, bodies)
    return root


def replies(file, method="GET", path="/", body=b""):
    playback = Playback(Recording(file).exchanges({"a.example"}))
    return playback.replies(Request(method, "a.example", path, {}, body))


V1, V2 = {"ETag": '"1"'}, {"etag": '"2"'}
MONDAY, FRIDAY = {"Last-Modified": "Monday"}, {"Last-Modified": "Friday"}


@pytest.mark.parametrize(
    ("entries", "bodies"),
    [
        ([entry(304, text="own")], "own"),
        ([entry(text="a"), entry(304, size=1), entry(text="b"), entry(304, text="")], "a a b b"),
        ([entry(200, V1, text="a"), entry(200, V2, text="b"), entry(304, V1)], "a b a"),
        ([entry(200, V1, text="a"), entry(304, {"ETag": 'W/"1"'}, size=-1)], "a a"),
        ([entry(304, V2), entry(200, V1, text="a"), entry(200, V2, text="b")], "b a b"),
        ([entry(200, MONDAY, text="a"), entry(200, FRIDAY, text="b"), entry(304, MONDAY)], "a b a"),
        ([entry(304, text="own"), entry(304)], "own own"),
        ([entry(200, V1, text="a"), entry(200, V1, size=-1), entry(304, V1)], "a - a"),
        ([entry(200, V1, text="a"), entry(304, V2)], "a"),
        ([entry(path="/other", text="a"), entry(method="POST", text="b"), entry(304)], ""),
    ],
)
def test_a_304_is_played_as_the_body_that_it_stood_for(tmp_path, entries, bodies):
    played = replies(write_har(tmp_path / "a.har", entries))
    assert [(r.status, r.body or "-") for r in played] == [(200, b) for b in bodies.split()]


def test_a_304_keeps_its_bodys_type_and_brings_newer_headers(tmp_path):
    first = entry(200, {"Link": "next", "Date": "old"}, text="[]", mimeType="application/json")
    again = entry(304, {"date": "new", "Content-Type": "text/plain"}, mimeType="x-unknown")
    headers = replies(write_har(tmp_path / "a.har", [first, again]))[1].headers
    assert headers == {"Link": "next", "Date": "new", "Content-Type": "application/json"}


def test_a_304_to_a_post_is_an_answer_and_stays(tmp_path):
    [reply] = replies(write_har(tmp_path / "a.har", [entry(304, method="POST")]), "POST")
    assert reply.status == 304


def test_the_copy_that_an_earlier_release_stored_plays_as_it_did(tmp_path):
    request = {"method": "GET", "url": "https://a.example/"}
    entries = [{"request": request, "response": {"status": 304, "content": {"text": ""}}}]
    log = {"version": "1.2", "comment": f"Stripped: {hashing.digest(entries)}", "entries": entries}
    (file := tmp_path / "a.har").write_text(json.dumps({"log": log}, indent=1))
    assert Recording(file).har == file.read_bytes()


@pytest.mark.parametrize(
    ("recorded", "played"),
    [
        (entry(size=9), False),
        (entry(204, size=9), False),
        (entry(size=-1), True),
        (entry(size=9, text=""), True),
        (entry(200, {"Content-Length": "9"}, size=0), True),
        (entry(302, size=9), True),
    ],
)
def test_a_reply_is_left_out_only_if_it_has_a_size_and_no_text(tmp_path, recorded, played):
    file = write_har(tmp_path / "a.har", [recorded, entry(path="/other", text="a")])
    assert bool(replies(file)) == played


def test_an_unchanged_pack_keeps_the_digests_of_the_first_release(tmp_path):
    entries = [
        entry(202, method="DELETE", size=-1),
        entry(201, {"Content-Length": "2"}, "POST", size=0),
        entry(path="/empty", size=5, text=""),
        entry(path="/lost", size=5),
        entry(path="/both", text="own", _file="absent"),
        entry(method="PUT", posted={"text": "own", "_file": "absent"}),
        entry(304, method="POST", path="/start"),
    ]
    pack = Pack(write_site(tmp_path, "a.har", entries))
    assert pack.task_digest(pack.tasks(0)["read"])[:16] == "c2ccb6e17d5905f2"
    assert pack.digest[:16] == "b44c828f950814e1"


@pytest.mark.parametrize("name", ["a.har", "a.zip"])
def test_replies_and_requests_are_read_from_their_files(tmp_path, name):
    entries = [
        entry(size=-1, _file="sub\\logo.png"),
        entry(path="/empty", size=-1, _file="./empty"),
        entry(method="POST", posted={"text": "", "_file": "1.json"}, text="first"),
        entry(method="POST", posted={"text": "", "_file": "2.json"}, text="second"),
        entry(101, _file="never-written.jsonl"),
    ]
    bodies = {"sub/logo.png": b"\x89PNG\r\n", "empty": b"", "1.json": b"[1]", "2.json": b"[2]"}
    file = write_har(tmp_path / name, entries, bodies)
    assert replies(file)[0].body == b"\x89PNG\r\n"
    assert replies(file, path="/empty")[0].body == ""
    assert [reply.body for reply in replies(file, "POST", body=b"[ 2 ]")] == ["second"]


@pytest.mark.parametrize("name", ["web/a.har", "web/a.zip"])
def test_a_body_counts_in_the_packs_identity(tmp_path, name):
    def digests(body):
        pack = Pack(write_site(tmp_path, name, [entry(_file="b")], {"b": body}))
        return {pack.digest, pack.behaviour_digest, pack.task_digest(pack.tasks(0)["read"])}

    assert digests(b"one") == digests(b"one")
    assert digests(b"one").isdisjoint(digests(b"two"))


@pytest.mark.parametrize("name", ["a.har", "a.zip"])
def test_a_run_serves_the_bodies_from_a_copy_that_has_no_secret(tmp_path, name):
    entries = [entry(_file="b.json"), entry(304), entry(101, _file="socket.jsonl")]
    bodies = {"b.json": b'{"n": 7, "token": "SECRET"}', "socket.jsonl": b"SECRET"}
    root, run = write_site(tmp_path / "pack", name, entries, bodies), tmp_path / "run"
    orchestrate("eval", root, "--out", run)
    [result] = results(run).values()
    assert trace(run, result)[-1]["result"]["output"] == '{"n": 7, "token": "[stripped]"}\n' * 2
    assert [f for f in run.rglob("*") if f.is_file() and b"SECRET" in f.read_bytes()] == []
    copy, original = Pack(run / "pack"), Pack(root)
    assert (copy.digest, copy.recorded) == (original.digest, original.recorded)


@pytest.mark.parametrize("name", ["a.har", "a.zip"])
@pytest.mark.parametrize("body", ["../key", "..\\key", "ABSOLUTE", ".env", "link"])
def test_a_body_that_is_elsewhere_is_refused(tmp_path, name, body):
    (tmp_path / "key").write_text("private")
    entries = [entry(_file=body.replace("ABSOLUTE", str(tmp_path / "key")))]
    file = write_har(tmp_path / "web" / name, entries, {".env": b"private"})
    (tmp_path / "web/link").symlink_to(tmp_path / "key")
    with pytest.raises(
        InputError, match=r"\.har, line \d+: log.entries\[0\].response.content._file"
    ):
        Recording(file)


@pytest.mark.parametrize("body", ["no", "a\0", "."])
def test_a_har_without_its_bodies_still_loads_with_a_warning(tmp_path, body):
    whole = entry(text="Hello.")
    file = write_har(tmp_path / "a.har", [whole, entry(path="/x", size=5, _file=body)])
    with structlog.testing.capture_logs() as logs:
        recording = Recording(file)
    assert recording.har == Recording(write_har(tmp_path / "b.har", [whole])).har
    [warning] = logs
    assert re.search(r"a\.har, line \d+: log.entries\[1\].*Copy it there", warning["event"])
    with pytest.raises(InputError, match="is not in the archive"):
        Recording(write_har(tmp_path / "a.zip", [whole, entry(_file=body)]))


@pytest.mark.parametrize("body", ["pack.yaml", "state.json", "files/notes.txt", "answers.py"])
def test_a_file_of_the_packs_own_is_no_body(tmp_path, body):
    root = write_site(tmp_path, "a.har", [entry(_file=body)], {"answers.py": b""})
    with pytest.raises(InputError, match=f"{body} is named as a body"):
        Pack(root).tasks(0)


@pytest.mark.parametrize(("size", "times"), [(64 * MIB + 1, 1), (MIB, 65)])
def test_a_small_zip_cannot_unpack_past_the_limit(tmp_path, size, times):
    file = write_har(tmp_path / "a.zip", [entry(_file="b")] * times, {"b": b" " * size})
    with pytest.raises(InputError, match="is larger than 64 MiB"):
        Recording(file)


def test_a_zip_that_cannot_be_used_is_named(tmp_path):
    file = write_har(tmp_path / "a.zip", [entry(text="a")], {"second.har": b"{}"})
    with pytest.raises(InputError, match=r"a\.zip: holds 2 \.har files"):
        Recording(file)
    file.write_bytes(file.read_bytes()[:-30])
    with pytest.raises(InputError, match=r"a\.zip: is damaged"):
        Recording(file)
