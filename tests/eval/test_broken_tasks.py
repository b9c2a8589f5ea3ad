"""An imported task whose own solution fails is an error, and no agent is asked to try it."""

import contextlib
import json

import pytest

from orchestrate_scorers.workspace import Observation
from orchestrator import evaluate
from orchestrator._episode.events import Finished, Started
from orchestrator._episode.outcome import Outcome
from orchestrator._episode.results import Result, StoredEvidence
from orchestrator._episode.stops import Ending, Stop
from orchestrator._eval.broken_tasks import missing_flags, why_broken
from orchestrator._eval.preparation import prepare
from orchestrator._eval.reference_check import ReferenceCheck
from orchestrator._importers.harbor.importer import import_tasks
from orchestrator._packs.pack import Pack
from orchestrator._redaction.masking import Masker
from orchestrator._settings import SandboxSettings
from orchestrator._settings.checking import settings_of
from tests.support.cli import orchestrate, read, results
from tests.support.harbor import DOCKERFILE, TEST, write_task
from tests.support.model_server import ModelServer, call
from tests.support.ray_cluster import RayCluster
from tests.support.services import Raw, Service

OFFLINE = "echo 'curl: (6) Could not resolve host: tools.test'\nexit\npip install pytest\n" + TEST
TASKS = {
    "sound": {"solution/solve.sh": "sleep 0.2; echo 42 > answer.txt"},
    "offline": {"tests/test.sh": OFFLINE},
    "unsolved": {"solution/solve.sh": None},
}


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    root = tmp_path_factory.mktemp("broken")
    for name, files in TASKS.items():
        write_task(root / "source" / name, "", {**files, "instruction.md": name})
    import_tasks(root / "source", root / "pack")
    return root / "pack"


def respond(request):
    return "Done." if request.turn else [call("bash", command="echo 42 > answer.txt")]


def endings(run):
    return {name: r["passed"] or r["stop_reason"] for name, r in results(run).items()}


def test_a_broken_task_costs_no_model_call_and_the_rest_goes_on(pack, tmp_path):
    with ModelServer(respond) as server:
        # The solution takes two steps, and is not held to the agent's limit.
        flags = [*server.flags(), "--trials", 2, "--step-limit", 1, "--out", tmp_path]
        done = orchestrate("eval", pack, *flags, env=server.env, expect=3)
    assert {request.goal for request in server.requests} == {"sound", "unsolved"}
    assert endings(tmp_path) == {
        f"{task}.{trial}": "broken_task" if task == "offline" else True
        for task in TASKS
        for trial in (1, 2)
    }
    assert "2/2 solutions played" in done.stderr
    assert "Could not resolve host: tools.test" in results(tmp_path)["offline.2"]["detail"]
    summary = read(tmp_path, "summary")
    assert (summary["pass_rate"], summary["unchecked_tasks"]) == (1, {"unsolved": "no_solution"})
    hosts = ("files.pythonhosted.org", "pypi.org", "tools.test")
    fix = " ".join(f"--allow-verifier-host {host}" for host in hosts)
    assert summary["broken_tasks"]["offline"].endswith(fix)
    said = " ".join(done.stdout.split())
    assert "BROKEN HERE" in said
    assert "no solution: unsolved" in said
    assert "give this folder to --reuse" in said


@pytest.mark.slow
def test_a_run_of_the_reference_calls_it_broken_too(pack, tmp_path):
    done = orchestrate("eval", pack, "--tasks", "offline", "--tasks", "sound", "--out", tmp_path)
    assert {name: r["passed"] for name, r in results(tmp_path).items()} == {
        "offline.1": False,
        "sound.1": True,
    }
    assert "BROKEN HERE: a task's own solution failed its test script in 1 episode." in " ".join(
        done.stdout.split()
    )


@pytest.mark.parametrize(
    ("printed", "fix"),
    [
        ("1 failed", "fails here."),
        (
            "Temporary failure resolving 'more.test'",
            "with: --allow-verifier-host files.pythonhosted.org --allow-verifier-host more.test",
        ),
    ],
)
def test_with_hosts_allowed_the_network_is_blamed_only_after_a_refusal(pack, printed, fix):
    seen = [Observation(name="/tests/test.sh", exit_code=1, stdout=printed)]
    finished = Finished.model_construct(
        result=Result.model_construct(stop_reason="final_answer"),
        stored_evidence=StoredEvidence.model_construct(observations=seen),
    )
    settings = SandboxSettings(allow_verifier_host=["pypi.org=127.0.0.1:1"])
    loaded = Pack(pack)
    flags = missing_flags(loaded, loaded.tasks(0)["offline"], settings, finished, "")
    assert why_broken(finished, "", flags).splitlines()[0].endswith(fix)


class FailingWorkers:
    """Every reference that they are handed ends with one fault."""

    def __init__(self, pack):
        self.pack, self.played = pack, []

    def run(self, job, take):
        for entry in take(100):
            self.played.append(entry.task_id)
            yield Started(episode_id=entry.episode_id)
            yield Outcome(
                pack=self.pack,
                entry=entry,
                masker=Masker(),
                ending=Ending(Stop.ENGINE_FAULT, "It hung."),
                evidence=None,
                verdict=None,
                usage={},
                attempts=job.execution.attempts,
                seconds=0,
            ).stored()


def checked(pack, **keywords):
    prepared = prepare(settings_of(pack, **{"agent": "noop", "trials": 3, **keywords}))
    workers = FailingWorkers(prepared.pack)
    check = ReferenceCheck(workers, prepared.pack, prepared.job(pack))
    check.play(prepared.plan)
    errors = [error for error in map(check.error_for, prepared.plan) if isinstance(error, Finished)]
    return workers.played, errors, prepared.manifest.unchecked_tasks


def test_a_fault_of_the_engine_is_not_called_broken(pack):
    played, errors, _ = checked(pack)
    assert played == ["offline", "sound"]
    assert [error.result.stop_reason for error in errors] == ["engine_fault"] * 6


def test_the_flag_turns_it_off_and_the_run_says_so(pack):
    unchecked = {"offline": "skipped", "sound": "skipped", "unsolved": "no_solution"}
    assert checked(pack, skip_reference_check=True) == ([], [], unchecked)


def test_a_pack_can_turn_it_off(tmp_path):
    import_tasks(write_task(tmp_path / "one"), tmp_path / "pack")
    assert checked(tmp_path / "pack")[0] == ["one"]
    assert checked(tmp_path / "pack", agent="reference") == ([], [], {})
    with (tmp_path / "pack/pack.yaml").open("a") as file:
        file.write("check_references: false\n")
    assert checked(tmp_path / "pack") == ([], [], {})


@pytest.mark.slow
def test_shards_resume_merge_and_rescore(pack, tmp_path):
    flags = [pack, "--agent", "noop", "--trials", 2, "--workers", 2]
    for shard in (1, 2):
        out = ["--shard", f"{shard}/2", "--out", tmp_path / str(shard)]
        orchestrate("eval", *flags, *out, expect=3)
    assert "1/1 solutions played" in orchestrate("eval", *flags, *out, "--resume", expect=3).stderr
    orchestrate("merge", tmp_path / "1", tmp_path / "2", "--out", tmp_path / "all", expect=3)
    orchestrate("rescore", tmp_path / "all", "--out", tmp_path / "again", expect=3)
    summary = read(tmp_path / "again", "summary")
    assert (summary["scored"], summary["errors"]) == (4, 2)
    assert [*summary["broken_tasks"], *summary["unchecked_tasks"]] == ["offline", "unsolved"]
    assert "tools.test" in orchestrate("show", tmp_path / "again", "offline.1").stdout


@pytest.mark.slow
def test_a_failure_that_does_not_last_is_not_called_broken(tmp_path):
    fetch = "urllib.request.urlopen('http://files.test/agent', b'{}')"
    test = f'python3 -c "import urllib.request; {fetch}" || exit\n{TEST}'
    write_task(tmp_path / "source/hiccup", "", {"tests/test.sh": test})
    write_task(tmp_path / "source/wrong", "", {"solution/solve.sh": "echo 41 > answer.txt"})
    import_tasks(tmp_path / "source", tmp_path / "pack")
    answers = iter([Raw(404)])
    with Service(lambda _: next(answers, {})) as host:
        flags = ["--allow-verifier-host", f"files.test=127.0.0.1:{host.server_port}"]
        flags += ["--agent", "noop", "--out", tmp_path / "run"]
        done = orchestrate("eval", tmp_path / "pack", *flags, expect=3)
    assert endings(tmp_path / "run") == {"hiccup.1": "final_answer", "wrong.1": "broken_task"}
    assert read(tmp_path / "run", "summary")["unchecked_tasks"] == {"hiccup": "unsteady"}
    assert "failed once and then passed: hiccup" in " ".join(done.stdout.split())


@pytest.mark.slow
def test_a_function_is_not_asked(pack, tmp_path):
    goals = []

    def agent(seat):
        goals.append(seat.goal)
        seat.call("bash", command="echo 42 > answer.txt")

    summary = evaluate(pack, agent=agent, out=tmp_path)
    assert (sorted(goals), list(summary.broken_tasks)) == (["sound", "unsolved"], ["offline"])
    assert summary.pass_rate == 1


@pytest.mark.slow
def test_a_service_in_a_suite_is_not_asked_and_no_gate_is_decided(pack, tmp_path):
    def answer(turn):
        turn.call("bash", command="echo 42 > answer.txt")
        return {"message": "Done."}

    with Service(answer) as service:
        suite = {"name": "one", "packs": [str(pack)], "agent": service.url}
        (tmp_path / "suite.yaml").write_text(json.dumps({**suite, "gates": {"min_pass_rate": 1}}))
        done = orchestrate("suite", "suite.yaml", cwd=tmp_path, expect=3)
    assert sorted(turn.goal for turn in service.turns) == ["sound", "unsolved"]
    assert "Gate min-pass-rate: undecided" in done.stdout
    [night] = tmp_path.glob("runs/one/*/summary.md")
    assert "offline: The task's own solution fails here" in night.read_text()


@pytest.mark.slow
def test_a_program_gets_the_login_shell_and_only_sound_tasks(tmp_path):
    profile = {"environment/Dockerfile": DOCKERFILE + "RUN echo export WORD=42 > ~/.bashrc\n"}
    for name in ("sound", "offline"):
        write_task(tmp_path / "source" / name, "", {**TASKS[name], **profile})
    import_tasks(tmp_path / "source", tmp_path / "pack")
    (tmp_path / "agent.yaml").write_text("command: sh -c 'echo $WORD > answer.txt'")
    with ModelServer(respond) as server:
        flags = ["--agent", tmp_path / "agent.yaml", *server.flags(), "--out", tmp_path / "run"]
        orchestrate("eval", tmp_path / "pack", *flags, env=server.env, expect=3)
    assert endings(tmp_path / "run") == {"offline.1": "broken_task", "sound.1": True}


@pytest.mark.slow
def test_on_ray_the_nodes_play_the_solutions(pack, tmp_path):
    with ModelServer(respond) as server, contextlib.closing(RayCluster()) as cluster:
        cluster.start(workers=1)
        env = {**server.env, **cluster.env, "DOCKER_HOST": f"unix://{tmp_path}/absent.sock"}
        flags = [*server.flags(), "--ray", cluster.address, "--out", tmp_path / "run"]
        orchestrate("eval", pack, *flags, env=env, expect=3)
    assert endings(tmp_path / "run") == {
        "offline.1": "broken_task",
        "sound.1": True,
        "unsolved.1": True,
    }
