"""Faults of the engine and the provider, and the budgets that stop a run."""

import asyncio
import contextlib
import json
import threading
from types import SimpleNamespace

import pytest

from orchestrator._episode.events import Retrying, Started
from orchestrator._episode.players import named_player
from orchestrator._episode.runner import EpisodeRunner
from orchestrator._episode.stops import Fault, Stop
from orchestrator._errors import InputError
from orchestrator._eval.budget import Budget, Payment
from orchestrator._eval.dispatcher import Dispatcher, Watcher
from orchestrator._eval.preparation import prepare
from orchestrator._eval.run import run_eval
from orchestrator._eval.workers.process import in_batches
from orchestrator._sandbox.backends.process import ProcessRuntime
from orchestrator._sandbox.docker.engine import Engine
from orchestrator._settings import BudgetLimits
from orchestrator._store.writer import RunWriter
from tests.support.cli import lines, orchestrate, read, results, trace
from tests.support.engine import api, containers_of, leftovers
from tests.support.engine_proxy import EngineProxy
from tests.support.long_runs import MODEL, amount, attempts, figures, outcomes, pays, settings
from tests.support.model_server import ModelServer, http_error
from tests.support.packs import write_pack

ENGINE_TROUBLE, KILLED, CUT, MODEL_HANGS, STORM = 1, 2, 3, 5, 6


@pytest.fixture(scope="module")
def troubled(tmp_path_factory):
    """Episodes run one at a time, so that each fault meets the one named for it."""
    folder = tmp_path_factory.mktemp("troubled")
    pack, seen = write_pack(folder / "pack", 6), SimpleNamespace(calm=folder / "calm")
    run = seen.run = folder / "run"
    struck, over = set(), threading.Event()
    proxy = EngineProxy(
        ("POST .*/containers/create", "drop"),  # The one that is started ahead costs no attempt.
        ("POST .*/containers/create", "lose reply"),
        ("DELETE .*/containers/", "drop"),  # So that only the last sweep can find the orphan.
        ("POST .*/start", "hang"),
    )

    def respond(request):
        number = amount(request)
        if request.turn and number == STORM:
            return http_error(429, "Slow down.")
        if request.turn and number not in struck:
            struck.add(number)
            run_id = read(run, "manifest")["run_id"]
            if number == KILLED:
                seen.running = containers_of(run_id, status="running")[0]
                api().kill(seen.running)
                seen.orphans = containers_of(run_id, status="created")
            elif number == CUT:
                proxy.cut()
            elif number == MODEL_HANGS:
                over.wait()
        return pays(request)

    with proxy, ModelServer(respond) as server:
        flags = ["--parallel", 1, "--model-retries", 0, "--model-timeout", 4, "--out", run]
        env = {**server.env, **proxy.env, "ORCHESTRATE_ENGINE_TIMEOUT": "5"}
        orchestrate("eval", pack, *server.flags(), *flags, env=env, expect=3)
        over.set()
    seen.first, seen.left = results(run), leftovers(read(run, "manifest")["run_id"])
    with ModelServer(pays) as server:
        orchestrate("eval", pack, *server.flags(), "--resume", "--out", run, env=server.env)
        seen.paid_on_resume = sorted(map(amount, server.requests))
        orchestrate("eval", pack, *server.flags(), "--out", seen.calm, env=server.env)
    return seen


def test_after_every_fault_a_resume_equals_an_undisturbed_run(troubled):
    assert (figures(troubled.calm)["scored"], figures(troubled.calm)["passed"]) == (6, 5)
    assert outcomes(troubled.run) == outcomes(troubled.calm)
    assert figures(troubled.run) == figures(troubled.calm)
    unscored = [n for n in range(1, 7) if troubled.first[f"pay-{n}.1"]["status"] == "error"]
    assert troubled.paid_on_resume == sorted(2 * unscored)


@pytest.mark.parametrize(
    ("number", "reason", "detail", "calls"),
    [
        (ENGINE_TROUBLE, "engine_fault", "Connection aborted", []),
        (ENGINE_TROUBLE, "engine_fault", "timed out", []),
        (KILLED, "container_lost", "killed", ["deposit"]),
        (CUT, "container_lost", "channel", ["deposit"]),
        (MODEL_HANGS, "provider_outage", "imeout", ["deposit"]),
        (STORM, "provider_outage", "429", ["deposit"]),
    ],
)
def test_each_attempt_is_recorded_with_its_reason(troubled, number, reason, detail, calls):
    recorded = attempts(troubled.run, number)
    assert [
        attempt
        for attempt in recorded
        if (attempt["stop_reason"], [line["tool"] for line in attempt["trace"]]) == (reason, calls)
        and detail in attempt["detail"]
    ], recorded
    first = troubled.first[f"pay-{number}.1"]
    assert first["attempts"] > 1
    assert len(recorded) == first["attempts"] - (first["status"] == "scored")


def test_a_storm_of_429s_is_never_the_agents_failure(troubled):
    stormy = troubled.first[f"pay-{STORM}.1"]
    assert (stormy["status"], stormy["passed"], stormy["attempts"]) == ("error", None, 3)


def test_a_container_whose_id_was_never_learned_is_removed(troubled):
    assert troubled.orphans
    names = [found["Names"][0] for found in (*troubled.orphans, troubled.running)]
    assert len(set(names)) == len(names) and all(n.startswith("/orchestrate-") for n in names)
    assert not troubled.left
    assert not leftovers(read(troubled.run, "manifest")["run_id"])


def test_a_long_outage_stops_the_run(tmp_path):
    run = tmp_path / "run"
    with EngineProxy() as proxy:
        proxy.down_from = "/events"
        flags = ["--trials", 500, "--attempts", 1, "--out", run]
        done = orchestrate("eval", write_pack(tmp_path / "pack"), *flags, env=proxy.env, expect=3)
    said = " ".join(done.stderr.split())
    assert "An outage: the last 50 episodes all failed" in said
    assert "--resume" in said
    assert 50 <= len(results(run)) <= 50 + 8
    assert {(r["stop_reason"], r["passed"]) for r in results(run).values()} == {
        ("engine_fault", None)
    }


def test_budgets_count_what_errors_and_retries_spent_before_a_resume(tmp_path):
    """A reply is 110 tokens, and at these prices $0.12."""
    pack, run, prices = write_pack(tmp_path / "pack", 6), tmp_path / "run", tmp_path / "prices.json"
    prices.write_text(json.dumps({MODEL: {"input": 1000, "output": 2000}}))
    troubles = {1: http_error(503), 2: http_error(401, "The key was revoked.")}

    def play(respond, *more):
        with ModelServer(respond) as server:
            flags = ["--runtime", "process", "--parallel", 1, "--prices", prices, "--out", run]
            done = orchestrate(
                "eval", pack, *server.flags(), *flags, *more, env=server.env, expect=3
            )
        return " ".join(done.stderr.split()), list(dict.fromkeys(map(amount, server.requests)))

    said, played = play(
        lambda request: troubles[amount(request)] if request.turn else pays(request),
        *("--attempts", 2, "--model-retries", 0),
    )
    assert "Check the key, the model's name and address" in said
    assert played[:2] == [1, 2] and len(played) <= 3  # The next may begin as the stop arrives.
    assert [line["tokens"] for line in lines(run / "spending.jsonl")] == [110, 110, 110]

    with (run / "spending.jsonl").open("a") as spending:
        spending.write('{"episode_id": "torn')
    said, played = play(pays, "--resume", "--max-tokens", 331)
    assert "--max-tokens 331 is reached: 550 are used" in said
    assert played in ([3], [4])  # Those that failed before wait for the others.

    again = settings(pack, run, resume=True, runtime="process", prices=prices, max_cost=0.5)
    outcome = run_eval(again)
    assert outcome.failure == "--max-cost 0.5 is reached: $0.6000 is spent. Raise it."
    assert (outcome.exit_code, outcome.summary.scored) == (3, 1)


def test_a_resumed_run_costs_what_its_errors_spent_too(tmp_path):
    """A reply is 110 tokens, and at these prices $0.12."""
    pack, run, prices = write_pack(tmp_path / "pack"), tmp_path / "run", tmp_path / "prices.json"
    prices.write_text(json.dumps({MODEL: {"input": 1000, "output": 2000}}))
    spent = [http_error(429, "No.", "insufficient_quota")] * 2

    def respond(request):
        return spent.pop() if request.turn and spent else pays(request)

    with ModelServer(respond) as server:
        flags = [*server.flags(), "--runtime", "process", "--prices", prices, "--out", run]
        for exit_code in (3, 3, 0):
            orchestrate("eval", pack, *flags, "--resume", env=server.env, expect=exit_code)
    summary = read(run, "summary")
    assert (summary["tokens"], summary["cost_usd"]) == (440, pytest.approx(0.48))


def test_a_cost_that_is_unknown_is_not_taken_for_free():
    budget = Budget(BudgetLimits(max_cost=5))
    budget.add(Payment(episode_id="a.1", tokens=9, cost_usd=0, unpriced=["judge"]))
    assert "the judge's model has no price" in budget.spent()


def test_a_retried_verifier_leaves_the_agents_trace(tmp_path, monkeypatch):
    faults = [Fault(Stop.CONTAINER_LOST, "The verifier's container was killed.")]

    async def verified(runtime, pack, task, evidence):
        if faults:
            raise faults.pop()
        return evidence

    monkeypatch.setattr("orchestrator._episode.runner.verified", verified)
    run, events = tmp_path / "run", []
    made = prepare(settings(write_pack(tmp_path / "pack", 1), run, model=None, runtime="process"))

    def play(job, take):
        with contextlib.closing(ProcessRuntime(made.pack)) as runtime:
            runner = EpisodeRunner(runtime, made.pack, *take(1), emit=events.append, max_attempts=2)
            asyncio.run(runner.run(named_player("reference", made.pack)))
        return events

    with contextlib.closing(RunWriter(run)) as writer:
        writer.create(made.manifest, made.pack, made.plan)
        dispatcher = Dispatcher(
            SimpleNamespace(run=play), writer, Budget(BudgetLimits()), Watcher()
        )
        dispatcher.play(made.job(run), made.plan)
        assert writer.repair({"pay-1.1"}) == {"pay-1.1"}
    assert [type(e) for e in events if isinstance(e, Started | Retrying)] == [Started, Retrying]
    assert [line["tool"] for line in trace(run, results(run)["pay-1.1"])] == ["deposit", "finish"]
    assert [attempt["stop_reason"] for attempt in attempts(run, 1)] == ["container_lost"]


@pytest.mark.parametrize(("episodes", "sizes"), [(12, [5, 5, 2]), (10, [5, 5, 0]), (0, [0])])
def test_a_worker_plays_a_long_run_in_bounded_batches(episodes, sizes):
    waiting, batches = list(range(episodes)), []

    async def take(count):
        return [waiting.pop() for _ in range(min(count, len(waiting)))]

    def play(rationed):
        batches.append(0)
        while entries := asyncio.run(rationed(3)):
            batches[-1] += len(entries)

    in_batches(play, take, 5)
    assert batches == sizes


@pytest.mark.parametrize("seconds", ["soon", "0", "nan"])
def test_an_engine_timeout_must_be_a_time(monkeypatch, seconds):
    monkeypatch.setenv("ORCHESTRATE_ENGINE_TIMEOUT", seconds)
    with pytest.raises(InputError, match="Set it to seconds"):
        Engine()
