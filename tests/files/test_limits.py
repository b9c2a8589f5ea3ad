"""The limits of docs/reference/limits.md.

All that could exhaust memory runs in one child, under a cap.
"""

import json
import subprocess
import sys

import pytest

from orchestrator._errors import InputError
from orchestrator._packs import folder
from orchestrator._packs.pack import Pack
from tests.support.cli import REPO
from tests.support.packs import deposit_task, write_pack
from tests.support.playing import run_all

REFUSALS = {
    "aliases": "line 7: the file expands to over 1,000,000 values",
    "merges": "the file expands to over 1,000,000 values",
    "long aliases": "the file expands to over 1,000,000 values or 64 MiB",
    "deep aliases": "nested more than 64 deep",
    "deep yaml": "line 1: values are nested more than 64 deep",
    "deep json": "line 1: values are nested more than 64 deep",
    "deep jsonl": "line 1: values are nested more than 64 deep",
    "deep toml": "line 1: values are nested more than 64 deep",
    "dotted toml": "line 2: values are nested more than 64 deep",
    "wide json": "over 4,000,000 values",
    "wide jsonl": "over 4,000,000 values",
    "wide toml": "over 1,000,000 values",
    "blank yaml": "over 2,000,000 lines",
    **dict.fromkeys(
        [
            *("pack.yaml", "tasks.yaml", "s.json", "policy.md", "a.har", ".env"),
            *("script", "suite", "prices", "program", "reviews.jsonl", "transcripts"),
            *("tasks.json", "task.toml"),
        ],
        "is larger than 64 MiB",
    ),
    "large pack": "holds over 1 GiB",
    "endless generator": "generates over 250,000 tasks",
    "large generator": "generates over 250,000 tasks or 256 MiB",
    "deep generator": "generated task number 1: values are nested more than 64 deep",
    "large first state": "the starting state is over 64 MiB",
    "large frame": "past the channel's limit",
    "endless message": "past the channel's limit",
    "large result": "the result is over 16 MiB",
    "wide result": "the result holds over 1,000,000 values",
    "deep record": "nested more than 128 deep",
    "growing state": "after 31 calls, with 31 records: ValueError: the episode would write over 32",
}


@pytest.fixture(scope="module")
def said(tmp_path_factory):
    done = subprocess.run(
        [sys.executable, "-m", "tests.support.past_limits", tmp_path_factory.mktemp("limits")],
        cwd=REPO,
        capture_output=True,
        text=True,
    )
    assert done.stderr == ""
    return json.loads(done.stdout)


def test_each_entrance_refuses_under_a_memory_cap(said):
    assert said.keys() == REFUSALS.keys()
    assert {case: said[case] for case, words in REFUSALS.items() if words not in said[case]} == {}


def test_a_pack_may_hold_only_so_many_entries(tmp_path, monkeypatch):
    pack = Pack(write_pack(tmp_path))
    monkeypatch.setattr(folder, "MAX_PACK_ENTRIES", 4)
    assert len(folder.files_of(pack.root)) == 4
    (tmp_path / "empty").mkdir()
    with pytest.raises(InputError, match="4 files and folders"):
        assert pack.digest


def test_a_state_that_outgrows_its_memory_is_scored_unless_it_starts_so(tmp_path):
    hoard = """
        @world.tool
        def hoard(state: State) -> None:
            "Keep a great deal."
            state.accounts.add(state.accounts.new_id(), {"text": "." * 2**20})
    """
    tasks = [deposit_task("grows"), deposit_task("starts", initial_state_ref="s.json")]
    state = json.dumps({"accounts": {"b": {"text": "." * 12 * 2**20}}})
    write_pack(tmp_path, tasks, hoard, {"s.json": state}, sandbox={"memory_mb": 32})
    plays = [("grows", [{"tool": "hoard"}] * 20, 0), ("starts", [], 0)]
    grows, starts = run_all(Pack(tmp_path), plays)
    assert grows.verdict.failed_checks == ["balance_right"]
    assert starts.verdict is None and "Raise the sandbox's memory_mb" in starts.ending.detail
