"""Shards, worker processes, and runs that share an engine."""

import contextlib
import json
import shutil
import threading
from types import SimpleNamespace

import psutil
import pytest

from orchestrator._errors import InputError
from orchestrator._eval.merge import merge
from orchestrator._eval.run import run_eval
from orchestrator._store.reader import RunFolder
from orchestrator._store.writer import RunWriter
from tests.support.cli import lines, orchestrate, read, results, start, wait_for
from tests.support.engine import containers_of, leftovers
from tests.support.long_runs import figures, outcomes, pays, settings
from tests.support.model_server import ModelServer
from tests.support.packs import write_pack


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """The unsharded run is held in mid-episode while `clean` and three shards come and go."""
    folder, go_on = tmp_path_factory.mktemp("shards"), threading.Event()
    seen = SimpleNamespace(pack=write_pack(folder / "pack", 4), whole=folder / "whole")
    seen.shards = [folder / f"shard-{number}" for number in (1, 2, 3)]

    def held(request):
        if request.turn:
            go_on.wait()
        return pays(request)

    with ModelServer(held) as slow, ModelServer(pays) as quick:
        flags = ["--trials", 2, "--workers", 2, "--parallel", 3, "--out", seen.whole]
        whole = start("eval", seen.pack, *slow.flags(), *flags, env=slow.env)
        try:
            wait_for(lambda: sum(request.turn for request in slow.requests) == 3, 300)
            seen.run_id = read(seen.whole, "manifest")["run_id"]
            seen.workers = len(psutil.Process(whole.pid).children())
            seen.owners = [c["Labels"]["orchestrate.owner"] for c in containers_of(seen.run_id)]
            for number, shard in enumerate(seen.shards, start=1):
                flags = ["--trials", 2, "--shard", f"{number}/3", "--out", shard]
                orchestrate("eval", seen.pack, *quick.flags(), *flags, env=quick.env)
            seen.cleaned = json.loads(orchestrate("clean", "--json").stdout)
            go_on.set()
            stderr = whole.communicate(timeout=300)[1]
            assert whole.returncode == 0, stderr
        finally:
            go_on.set()
            whole.kill()
    seen.requests = len(slow.requests), len(quick.requests)
    return seen


def merged(shards, out):
    return merge([RunFolder(shard) for shard in shards], out)


def test_three_merged_shards_equal_the_unsharded_run(runs, tmp_path):
    out = tmp_path / "merged"
    orchestrate("merge", *reversed(runs.shards), "--out", out)
    assert [len(results(shard)) for shard in runs.shards] == [3, 3, 2]
    assert (figures(out)["scored"], figures(out)["passed"]) == (8, 6)
    assert outcomes(out) == outcomes(runs.whole)
    assert figures(out) == figures(runs.whole)
    assert lines(out / "plan.jsonl") == lines(runs.whole / "plan.jsonl")
    assert sum(line["tokens"] for line in lines(out / "spending.jsonl")) == 16 * 110
    assert runs.requests == (16, 16)
    assert (out / "report.html").exists()


def test_two_workers_share_the_slots(runs):
    assert (runs.workers, len(runs.owners), len(set(runs.owners))) == (2, 3, 2)


def test_other_runs_and_clean_spare_a_live_run(runs):
    assert runs.run_id in runs.cleaned["spared"]
    assert {result["attempts"] for result in results(runs.whole).values()} == {1}
    for run in (runs.whole, *runs.shards):
        assert not leftovers(read(run, "manifest")["run_id"])


def test_a_missing_shard_is_named_and_the_run_is_partial(runs, tmp_path):
    out = tmp_path / "merged"
    done = orchestrate("merge", runs.shards[0], runs.shards[2], "--out", out, expect=3)
    assert "Shards are missing: 2/3" in done.stderr
    assert [read(out, "summary")[key] for key in ("scored", "planned", "partial")] == [5, 8, True]
    # It can be resumed as the unsharded run.
    outcome = run_eval(settings(runs.pack, out, resume=True, trials=2, max_tokens=1))
    assert (outcome.summary.scored, len(lines(out / "plan.jsonl"))) == (5, 8)


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"seed": 1}, "seed: 0, against 1"),
        ({"shard": "2/4"}, "number of shards: 3, against 4"),
        ({"shard": "1/3"}, "overlap: both are shard 1"),
        ({"shard": None}, "is not a shard"),
        ({"model": None}, "agent name: model, against reference"),
    ],
)
def test_merge_refuses_shards_of_different_runs(runs, tmp_path, changes, named):
    other = tmp_path / "other"
    run_eval(
        settings(runs.pack, other, **{"trials": 2, "shard": "2/3", "max_tokens": 0, **changes})
    )
    with pytest.raises(InputError, match=named):
        merged([runs.shards[0], other], tmp_path / "merged")
    assert not (tmp_path / "merged").exists()


def test_merge_refuses_a_shard_that_is_running_or_damaged(runs, tmp_path):
    shard, out = shutil.copytree(runs.shards[0], tmp_path / "shard"), tmp_path / "merged"
    with contextlib.closing(RunWriter(shard)), pytest.raises(InputError, match="still running"):
        merged([shard], out)
    (shard / "results.jsonl").write_text(2 * (shard / "results.jsonl").read_text())
    with pytest.raises(InputError, match="is there twice"):
        merged([shard], out)
    shutil.rmtree(shard / "episodes")
    with pytest.raises(InputError, match="evidence is missing or damaged"):
        merged([shard], out)
    assert not out.exists()
