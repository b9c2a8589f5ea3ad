"""What stops a run that calls a model, and what must not."""

import json
import threading

import pytest

from tests.support.cli import orchestrate, read, results
from tests.support.long_runs import MODEL
from tests.support.model_runs import FINISH, PAY, evaluate
from tests.support.model_server import Call, Reply, http_error
from tests.support.packs import write_pack

NAMES = [f"task-{number}" for number in range(12)]


def said(run):
    return " ".join(run.output.split())


def test_a_spent_quota_stops_the_run_at_once(tmp_path):
    spent = http_error(429, "Check your plan.", "insufficient_quota")
    run = evaluate(tmp_path, lambda _: spent, NAMES, "--parallel", 1, expect=3)
    assert run.outcome("task-0") == ("error", "provider_denied", None, 1)
    assert len(run.server.requests) <= 2  # The next episode may begin as the stop arrives.


def test_a_provider_that_hangs_on_every_call_stops_the_run(tmp_path):
    over = threading.Event()
    flags = ("--parallel", 2, "--model-timeout", 1)
    try:
        run = evaluate(tmp_path, lambda _: over.wait(300) and "Late.", NAMES, *flags, expect=3)
    finally:
        over.set()
    assert "The provider hangs on every call" in said(run)
    found = results(run.folder).values()
    assert {(result["stop_reason"], result["passed"]) for result in found} == {
        ("provider_outage", None)
    }
    assert len(found) <= 4
    assert len(run.server.requests) < 18, "A single episode may make 18 by default."


def test_tasks_on_which_the_model_hangs_do_not_stop_the_others(tmp_path):
    over = threading.Event()

    def respond(request):
        if request.goal in NAMES[1::4]:
            over.wait(300)
        return [PAY, FINISH]

    flags = ("--parallel", 1, "--model-timeout", 2, "--model-retries", 0, "--attempts", 1)
    try:
        run = evaluate(tmp_path, respond, NAMES, *flags, expect=3)
    finally:
        over.set()
    assert [run[name]["passed"] for name in NAMES] == [True, None, True, True] * 3


@pytest.fixture(scope="module")
def uncounted(tmp_path_factory):
    """A budgeted run, behind a server that sends no usage."""
    folder = tmp_path_factory.mktemp("uncounted")
    (folder / "prices.json").write_text(json.dumps({MODEL: {"input": 1, "output": 1}}))
    scripts = {
        "pays": [Reply(calls=[PAY, FINISH])],
        "rambles": [Reply("word " * 8000, [PAY, FINISH])],
        "cut": [Reply("First I will", finish_reason="length")],
        "cut-after-paying": [Reply(calls=[PAY]), Reply("Pai", finish_reason="length")],
        "cut-once": [
            Reply(calls=[Call("deposit", '{"account": "a", "amo')], finish_reason="length"),
            Reply(calls=[PAY, FINISH]),
        ],
        "cut-always": [Reply(calls=[Call("deposit", "{")], finish_reason="length")] * 9,
    }

    def respond(request):
        reply = scripts[request.goal][request.turn]
        return Reply(reply.text, reply.calls, reply.finish_reason, edit=lambda b: b.pop("usage"))

    flags = ("--prices", folder / "prices.json", "--max-cost", 5, "--token-limit", 5000)
    return evaluate(folder, respond, scripts, *flags, "--parallel", 1)


def test_replies_without_usage_are_estimated_and_do_not_stop_a_budgeted_run(uncounted):
    assert uncounted["pays"]["usage"]["agent"]["estimated_replies"] == 1
    assert uncounted["pays"]["cost_usd"] == pytest.approx(uncounted["pays"]["tokens"] / 1e6)
    summary = read(uncounted.folder, "summary")
    assert (summary["scored"], summary["estimated_replies"]) == (6, len(uncounted.server.requests))
    assert "estimated" in said(uncounted)


def test_a_model_cannot_slip_its_token_limit_behind_such_a_server(uncounted):
    assert uncounted.outcome("rambles") == ("scored", "token_limit", False, 1)


@pytest.mark.parametrize(
    ("name", "stop", "passed"),
    [
        ("cut", "output_limit", False),
        ("cut-after-paying", "output_limit", True),
        ("cut-once", "terminal_tool", True),
        ("cut-always", "output_limit", False),
    ],
)
def test_a_cut_reply_is_scored_and_never_retried(uncounted, name, stop, passed):
    assert uncounted.outcome(name) == ("scored", stop, passed, 1)


def test_a_model_that_is_cut_every_time_is_not_paid_for_to_the_step_limit(uncounted):
    assert len(uncounted.server.asked("cut-always")) == 3


def test_a_known_model_is_priced_with_no_file_and_the_manifest_says_how(tmp_path):
    model = "anthropic/claude-sonnet-4-5"
    run = evaluate(tmp_path, lambda _: [PAY, FINISH], ["t"], "--max-cost", 1, model=model)
    assert run["t"]["cost_usd"] == pytest.approx((100 * 3 + 10 * 15) / 1e6)
    price = read(run.folder, "manifest")["prices"][model]
    assert (price["input"], price["output"], price["source"].split()[0]) == (3, 15, "genai-prices")


@pytest.mark.parametrize("flag", ["--model", "--judge-model"])
def test_a_budget_with_an_unpriced_model_is_refused_before_anything_runs(tmp_path, flag):
    models = {"--model": "openai/gpt-5", flag: MODEL}
    done = orchestrate(
        *("eval", write_pack(tmp_path / "pack"), "--out", tmp_path / "run", "--max-cost", 5),
        *(word for pair in models.items() for word in pair),
        *("--runtime", "process", "--model-base-url", "http://127.0.0.1:0/v1"),
        expect=2,
    )
    assert f"--max-cost needs a price for {MODEL}" in " ".join(done.stderr.split())
    assert not (tmp_path / "run").exists()
