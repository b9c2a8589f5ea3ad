"""A large run keeps its figures, and is never shown by any that no longer fit it."""

import json
import os

import pytest

from orchestrator._analysis.overview import overview_of, write_summary
from orchestrator._errors import InputError
from orchestrator._store import kept_figures
from orchestrator._store.reader import RunFolder
from orchestrator._store.sorted_results import SortedResults
from tests.support.made_runs import write_run


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setattr(kept_figures, "SMALLEST_RESULTS", 0)
    run = write_run(tmp_path / "run", {"a": "PPF", "é": "FPE", "ab": "PPP"})
    write_summary(run)
    return run


def edit(file, old, new):
    """The file keeps its time, as after a copy that preserves it."""
    was, content = file.stat(), file.read_bytes()
    assert old in content
    file.write_bytes(content.replace(old, new, 1))
    os.utime(file, ns=(was.st_atime_ns, was.st_mtime_ns))


def test_kept_figures_are_those_of_the_results_and_spare_reading_them(run, monkeypatch):
    with monkeypatch.context() as patch:
        patch.delattr(RunFolder, "results")
        kept = overview_of(RunFolder(run))
    assert (kept.summary.passed, kept.summary.scored, kept.highlights.failures) == (6, 8, 2)
    assert kept.highlights.first_to_open.episode_id == "e1.3"
    (run / ".figures").unlink()
    assert overview_of(RunFolder(run)) == kept


@pytest.mark.parametrize(
    ("file", "old", "new", "passed", "planned"),
    [
        ("results.jsonl", b'"passed": true', b'"passed":false', 5, 9),
        ("manifest.json", b'"planned": 9', b'"planned": 12', 6, 12),
        (".figures", b'"passed":6', b'"passed":8', 6, 9),
        (".figures", b"\n", b"", 6, 9),
        ("summary.json", b'"passed": 6', b'"passed": 8', 6, 9),
    ],
)
def test_an_edit_gives_no_wrong_figure(run, file, old, new, passed, planned):
    edit(run / file, old, new)
    summary = overview_of(RunFolder(run)).summary
    assert (summary.passed, summary.planned) == (passed, planned)


def test_other_code_does_not_use_them(run, monkeypatch):
    monkeypatch.setattr(kept_figures, "_code_digest", lambda: b"another release")
    assert RunFolder(run).kept_figures() is None


def test_code_that_was_upgraded_under_a_command_keeps_none(run, monkeypatch):
    (run / ".figures").unlink()
    monkeypatch.setattr(kept_figures, "_LOADED_AT", 0)
    monkeypatch.setattr(kept_figures, "_code_digest", kept_figures._code_digest.__wrapped__)
    assert write_summary(run).passed == 6
    assert not (run / ".figures").exists()


def test_damage_to_another_episode_is_still_named(run):
    edit(run / "results.jsonl", b'"trial": 2', b'"trial": x')
    with pytest.raises(InputError, match="line 2: is damaged"):
        RunFolder(run).result("e2.1")


def test_episodes_are_found_however_their_lines_are_spelt(run, monkeypatch):
    lines = (run / "results.jsonl").read_text().splitlines()
    lines[1] = json.dumps(json.loads(lines[1]), sort_keys=True)
    (run / "results.jsonl").write_text("\n\n".join(lines))
    write_summary(run)
    monkeypatch.setattr(RunFolder, "stored_evidence", lambda *_: "whole")
    folder = RunFolder(run)
    assert folder.kept_figures()
    assert [folder.result(name).episode_id for name in ("é", "ab", "e0.3")] == [
        "e1.1",
        "e2.1",
        "e0.3",
    ]
    assert [r.episode_id for r in folder.results_of({"e0.2", "e2.3", "e9"})] == ["e0.2", "e2.3"]


def test_results_that_are_rewritten_while_they_are_read_in_order_are_refused(run):
    results = SortedResults(RunFolder(run), lambda result: (-result.trial,))
    assert [result.episode_id for result in results][:4] == ["e0.3", "e1.3", "e2.3", "e0.2"]
    lines = (run / "results.jsonl").read_bytes().splitlines(keepends=True)
    (run / "results.jsonl").write_bytes(b"".join(lines[1:]))
    with pytest.raises(InputError, match="rewrote its results"):
        list(results)
