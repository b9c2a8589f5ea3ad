"""One run on real containers is killed, starved of disk and damaged, and resumed each time."""

import contextlib
import json
import random
import resource
import shutil
import subprocess
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from orchestrator._errors import InputError
from orchestrator._eval.run import run_eval
from orchestrator._settings.checking import settings_of
from tests.support.cli import lines, orchestrate, read, results, start, wait_for
from tests.support.engine import leftovers
from tests.support.long_runs import amount, attempts, figures, outcomes, pays, settings
from tests.support.model_server import ModelServer
from tests.support.packs import WORLD, deposit_task, write_pack

TASKS = 16


class Gate:
    """Answers so many requests and holds the rest, so that no run can outpace its fault."""

    def __init__(self):
        self._changed = threading.Condition()
        self._left = 10**6

    def allow(self, count=10**6):
        with self._changed:
            self._left = count
            self._changed.notify_all()

    def __call__(self, request):
        with self._changed:
            self._changed.wait_for(lambda: self._left)
            self._left -= 1
        return pays(request)


@dataclass
class Stage:
    """The run as one command left it."""

    scored: set[int]
    begun: set[int]
    requests: int
    exit_code: int
    stderr: str


@contextlib.contextmanager
def small_disk(folder):
    """Gives `full(process)`, within which that process can write nothing more to the folder."""

    @contextlib.contextmanager
    def filled(process):
        with contextlib.suppress(OSError), (folder / "filler").open("wb", buffering=0) as filler:
            while True:
                filler.write(bytes(4096))
        yield
        (folder / "filler").unlink()

    @contextlib.contextmanager
    def capped(process):
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (1, 1))
        yield

    mount = ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", folder]
    if subprocess.run(mount, capture_output=True, check=False).returncode:
        yield capped
        return
    try:
        yield filled
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def numbers(names):
    return {int(name.removeprefix("pay-").partition(".")[0]) for name in names}


def scored(run):
    whole = (run / "results.jsonl").read_text().split("\n")[:-1]
    return numbers(r["task_id"] for r in map(json.loads, whole) if r["status"] == "scored")


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    return write_pack(tmp_path_factory.mktemp("pack"), TASKS)


@pytest.fixture(scope="module")
def calm(pack, tmp_path_factory):
    run = tmp_path_factory.mktemp("calm") / "run"
    with ModelServer(pays) as server:
        orchestrate("eval", pack, *server.flags(), "--out", run, env=server.env)
    return run


@pytest.fixture(scope="module")
def ordeal(pack, tmp_path_factory):
    disk, gate, chance = tmp_path_factory.mktemp("disk"), Gate(), random.Random(7)
    run, seen = disk / "run", SimpleNamespace(stages={})

    @contextlib.contextmanager
    def command(name, requests):
        """Runs up to that many requests, and a few more while the fault strikes."""
        target = len(server.requests) + requests
        gate.allow(requests + 2)
        flags = [*server.flags(), "--parallel", 2, "--resume", "--out", run]
        process = start("eval", pack, *flags, env=server.env)
        try:
            wait_for(lambda: len(server.requests) >= target or process.poll() is not None, 300)
            yield process
            stderr = process.communicate(timeout=300)[1]  # Ends once its worker has too.
        finally:
            process.kill()
        begun = numbers(file.parent.name for file in run.glob("episodes/*/trace.jsonl"))
        stage = Stage(scored(run), begun, len(server.requests), process.returncode, stderr)
        seen.stages[name] = stage

    with small_disk(disk) as full, ModelServer(gate) as server:
        with command("driver killed", chance.randint(5, 7)) as process:
            time.sleep(chance.uniform(0, 0.2))
            process.kill()

        with command("all killed", chance.randint(4, 6)) as process:
            time.sleep(chance.uniform(0, 0.2))
            for victim in [*psutil.Process(process.pid).children(), process][::-1]:
                victim.kill()
        seen.shown = orchestrate("show", run).stdout

        with command("disk full", 2) as process:
            with pytest.raises(InputError) as seen.second_command:
                run_eval(settings(pack, run, resume=True))
            with full(process):
                gate.allow()
                process.wait(300)
        seen.left_by_full_disk = leftovers(read(run, "manifest")["run_id"])

        whole = (run / "results.jsonl").read_text().split("\n")[:-1]
        (run / "results.jsonl").write_text("\n".join([whole[0], *whole])[:-40])
        halved = run / "episodes" / json.loads(whole[1])["episode_id"] / "evidence.json"
        halved.write_bytes(halved.read_bytes()[:50])
        seen.damaged = numbers(json.loads(line)["task_id"] for line in (whole[1], whole[-1]))

        with command("last", 0):
            gate.allow()
        seen.run = Path(shutil.copytree(run, tmp_path_factory.mktemp("kept") / "run"))
        seen.requests = server.requests
    return seen


def test_the_resumed_run_equals_an_undisturbed_one(ordeal, calm):
    assert [stage.exit_code for stage in ordeal.stages.values()] == [-9, -9, 3, 0]
    assert (figures(calm)["scored"], figures(calm)["passed"]) == (16, 12)
    assert outcomes(ordeal.run) == outcomes(calm)
    assert figures(ordeal.run) == figures(calm)
    assert not leftovers(read(ordeal.run, "manifest")["run_id"])
    assert not [stage.stderr for stage in ordeal.stages.values() if "Traceback" in stage.stderr]


def test_a_scored_episode_is_never_lost_or_paid_for_again(ordeal):
    first, second, third, _ = ordeal.stages.values()
    assert first.scored <= second.scored <= third.scored
    for stage in (first, second):
        later = ordeal.requests[stage.requests : third.requests]
        assert not stage.scored & set(map(amount, later))
    unscored = set(range(1, TASKS + 1)) - third.scored | ordeal.damaged
    assert sorted(map(amount, ordeal.requests[third.requests :])) == sorted(2 * [*unscored])


def test_every_attempt_that_was_cut_short_is_recorded(ordeal):
    cut_short = set().union(*(stage.begun - stage.scored for stage in ordeal.stages.values()))
    assert cut_short
    for number in range(1, TASKS + 1):
        reasons = {attempt["stop_reason"] for attempt in attempts(ordeal.run, number)}
        assert reasons == ({"interrupted"} if number in cut_short | ordeal.damaged else set())


def test_a_killed_resume_is_shown_as_partial(ordeal):
    assert f"Partial run: {len(ordeal.stages['all killed'].scored)} of 16" in ordeal.shown


def test_a_full_disk_stops_the_run_cleanly(ordeal):
    said = " ".join(ordeal.stages["disk full"].stderr.split())
    assert "No space left" in said or "File too large" in said
    assert "--resume" in said
    assert not ordeal.left_by_full_disk


def test_two_commands_cannot_write_one_folder(ordeal):
    ordeal.second_command.match("another command is writing this run")


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"resume": False}, "already holds a run"),
        ({"out": None}, "needs the run's folder"),
        ({"agent": "noop", "model": None}, "agent name: model, against noop"),
        ({"model": "mockllm/other"}, "models agent name"),
        ({"temperature": 1}, "temperature: None, against 1"),
        ({"step_limit": 3}, "limit flags steps"),
        ({"seed": 1}, "seed: 0, against 1"),
        ({"trials": 2}, "trials: 1, against 2"),
        ({"limit": 3}, "selection limit"),
        ({"shard": "1/2"}, "shard: None, against 1/2"),
        ({"runtime": "process"}, "runtime: docker, against process"),
        ({"files": {"world.py": WORLD.replace("+=", "-=")}}, "world: changed for pay-1, "),
        ({"files": {"tasks.yaml": json.dumps([deposit_task()])}}, "episodes: 16, against 1"),
    ],
)
def test_a_resume_refuses_what_would_mix_scores(calm, tmp_path, changes, named):
    changes = {"out": calm, "resume": True, **changes}
    pack = write_pack(tmp_path, TASKS, files=changes.pop("files", None))
    before = {file: file.stat().st_mtime_ns for file in calm.rglob("*")}
    with pytest.raises(InputError, match=named):
        run_eval(settings(pack, **changes))
    assert {file: file.stat().st_mtime_ns for file in calm.rglob("*")} == before


def test_a_whole_run_resumes_from_a_moved_pack_and_plays_nothing(calm, tmp_path):
    run = shutil.copytree(calm, tmp_path / "run")
    assert run_eval(settings(write_pack(tmp_path / "pack", TASKS), run, resume=True)).exit_code == 0
    assert lines(run / "results.jsonl") == lines(calm / "results.jsonl")


def test_reuse_pays_only_for_the_task_that_was_edited(calm, tmp_path):
    tasks = [deposit_task(f"pay-{n}", 99 if n == 4 else n) for n in range(1, TASKS + 1)]
    pack, run = write_pack(tmp_path / "pack", tasks), tmp_path / "run"
    with ModelServer(pays) as server:
        orchestrate("eval", pack, *server.flags(), "--reuse", calm, "--out", run, env=server.env)
    assert list(map(amount, server.requests)) == [99, 99]
    changed = [new for new, old in zip(outcomes(run), outcomes(calm), strict=True) if new != old]
    assert [(result["task_id"], result["passed"]) for result, _ in changed] == [("pay-4", True)]
    assert not results(calm)["pay-4.1"]["passed"]
    assert read(run, "manifest")["reused_from"] == read(calm, "manifest")["run_id"]
    assert [line["episode_id"] for line in lines(run / "spending.jsonl")] == ["pay-4.1"]


def test_reuse_refuses_another_seed(calm, pack, tmp_path):
    with pytest.raises(InputError, match="seed: 0, against 1"):
        run_eval(settings(pack, tmp_path / "run", reuse=calm, seed=1))


@pytest.mark.parametrize("agent", ["own/playing.py", "own"])
def test_reuse_refuses_an_edit_to_the_packs_own_agent(tmp_path, agent):
    def play(name, code, **more):
        files = {
            "own/__init__.py": "from .playing import play\n",
            "own/playing.py": f"async def play(seat):\n    {code}\n",
        }
        pack = write_pack(tmp_path / name, files=files, agents={"own": agent})
        out = tmp_path / f"{name}-run"
        run_eval(settings_of(pack, out=out, agent="own", runtime="process", max_tokens=0, **more))
        return out

    first = play("first", "pass")
    play("same", "pass", reuse=first)
    with pytest.raises(InputError, match="the code of the pack's agent own"):
        play("edited", "await seat.call('finish')", reuse=first)
