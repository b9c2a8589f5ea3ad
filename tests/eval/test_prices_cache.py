"""--prices and --cache, over HTTP."""

import itertools
import json

import pytest

from orchestrator._errors import InputError
from orchestrator._eval.prices import read_prices
from tests.support.cli import orchestrate, read, results
from tests.support.model_server import ModelServer, Reply, call
from tests.support.packs import deposit_task, write_pack

PRICES = {"openai-api/local/tiny": {"input": 2, "output": 30}}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """A run, and the same again once the cached replies of `slow` are marked as slow."""
    folder, amounts = tmp_path_factory.mktemp("cached"), itertools.count(5)

    def respond(request):
        if request.model == "judge":
            found = {"reason": "Wrong.", "steps": [0]}
            return json.dumps({"nonce": request.goal.split()[1], "first_bad_step": found})
        if request.goal == "greedy":
            return Reply(calls=[call("balance", account="a")], tokens=(400, 0))
        if request.goal == "slow":
            return Reply("A slow reply.")
        return [
            call("finish") if request.turn else call("deposit", account="a", amount=next(amounts))
        ]

    tasks = [deposit_task(name, goal=name) for name in ("pay", "greedy", "slow")]
    pack = write_pack(folder / "pack", tasks)
    (folder / "prices.json").write_text(json.dumps(PRICES))
    with ModelServer(respond) as server:

        def evaluate(name):
            server.requests.clear()
            orchestrate(
                *("eval", pack, "--runtime", "process", "--out", folder / name, "--trials", 2),
                *(
                    *server.flags(),
                    "--agent",
                    "generate",
                    "--judge-model",
                    "openai-api/local/judge",
                ),
                *("--cache", "--prices", folder / "prices.json", "--token-limit", 1000),
                *("--workers", 1, "--parallel", 1),
                env={**server.env, "XDG_CACHE_HOME": str(folder / "cache")},
            )
            return folder / name, list(server.requests)

        first = evaluate("first")
        for file in (folder / "cache").rglob("*.json"):
            if "A slow reply." in file.read_text():
                file.write_text(json.dumps({**json.loads(file.read_text()), "seconds": 1e6}))
        return first, evaluate("second")


def of_task(run, task):
    found = [result for result in results(run).values() if result["task_id"] == task]
    return sorted(found, key=lambda result: result["trial"])


def test_costs_follow_the_file_and_an_unknown_price_is_null(runs):
    (run, _), _ = runs
    passed, failed = of_task(run, "pay")
    assert passed["cost_usd"] == pytest.approx(2 * (100 * 2 + 10 * 30) / 1e6)
    assert (failed["usage"]["judge"]["total_tokens"], failed["usage"]["judge"]["cost_usd"]) == (
        110,
        None,
    )
    assert read(run, "manifest")["prices"]["openai-api/local/tiny"]["output"] == 30


def test_trials_share_no_reply(runs):
    (run, _), _ = runs
    assert [result["passed"] for result in of_task(run, "pay")] == [True, False]
    assert read(run, "summary")["cached_replies"] == 0


def test_a_cached_run_asks_nothing_and_scores_the_same(runs):
    (first, _), (second, requests) = runs
    assert [request for request in requests if "slow" not in request.goal] == []
    for task in ("pay", "greedy"):
        for old, new in zip(of_task(first, task), of_task(second, task), strict=True):
            for key in (
                "passed",
                "scores",
                "stop_reason",
                "tokens",
                "cost_usd",
                "final_state_hash",
            ):
                assert new[key] == old[key]
    assert of_task(second, "greedy")[0]["stop_reason"] == "token_limit"
    usage = of_task(second, "pay")[1]["usage"]
    assert (usage["agent"]["cached_replies"], usage["judge"]["cached_replies"]) == (2, 1)


def test_a_cached_reply_costs_the_time_that_it_took(runs):
    (first, _), (second, _) = runs
    assert of_task(first, "slow")[0]["stop_reason"] == "final_answer"
    assert of_task(second, "slow")[0]["stop_reason"] == "time_limit"


@pytest.mark.parametrize(
    "price", ["{input: -1, output: 1}", "{input: 1}", "{input: 1, output: 1, ouput: 2}", "3"]
)
def test_a_bad_price_is_refused_with_its_place(tmp_path, price):
    (file := tmp_path / "prices.yaml").write_text(f"a/b: {{input: 0, output: 1}}\nc/d: {price}\n")
    with pytest.raises(InputError, match=r"prices\.yaml, line 2"):
        read_prices(file, [])
