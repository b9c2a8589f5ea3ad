"""A run behind a server that spoils one reply in five must score, and cost, as if it did not."""

import json
import random
import threading

import pytest

from tests.support.cli import lines, orchestrate, read
from tests.support.long_runs import MODEL, amount, outcomes
from tests.support.model_server import DROP, Call, ModelServer, Reply, call, http_error
from tests.support.packs import write_pack

PRICE = {"input": 3, "output": 15, "input_cache_read": 0.3}
ERROR = {"code": 502, "message": "The upstream went away."}


def choice(**fields):
    return lambda body: body["choices"][0].update(fields)


# A reply with no `body` is billed. Each would change the result if it were believed.
FAULTS = {
    "error-in-a-200": Reply(body={"error": ERROR}),
    "error-in-a-choice": Reply("I will", finish_reason="error", edit=choice(error=ERROR)),
    "abort": Reply("I will", [call("deposit", account="a", amount=1)], "abort"),
    "no-resources": Reply("", finish_reason="insufficient_system_resource"),
    "unknown-reason": Reply("I will", finish_reason="sunspots"),
    "no-reason": Reply("I will", edit=choice(finish_reason=None)),
    "nothing": Reply(body={"choices": [{"message": {"content": None}, "finish_reason": "stop"}]}),
    "no-choices": Reply(body={"choices": []}),
    "a-page": Reply(body=b"<html>Sign in</html>"),
    "stray-404": http_error(404, "Not found."),
    "rate-limit": http_error(429, "Slow down.", "rate_limit_exceeded"),
    "tokens-a-minute": http_error(413, "Request too large.", "rate_limit_exceeded"),
    "overloaded": http_error(529, "Overloaded."),
    "dropped": DROP,
}


def agent(request):
    """It passes, overpays, only claims, is cut short or calls wrongly, by the task's number."""
    number = amount(request)
    if number % 7 == 0:
        return Reply("I have paid.")
    if request.turn == 0:
        paid = call("deposit", account="a", amount=number + (number % 4 == 0))
        return Reply("<think>Pay.</think>Paying.", [paid])
    if number % 11 == 0:
        return Reply("That is al", finish_reason="length")
    if number % 13 == 0:
        return http_error(400, "Failed to call a function.", "tool_use_failed")
    if number % 5 == 0 and request.turn == 1:
        return Reply(calls=[Call("finish", "{")])
    return Reply(calls=[call("finish")])


class Provider:
    """Keeps its own bill, and counts reasoning inside the completion or beside it, by turns."""

    def __init__(self, fault_rate):
        self.dollars, self.faults, self.replies = 0.0, [], 0
        self._fault_rate, self._random = fault_rate, random.Random(12)
        self._lock = threading.Lock()

    def __call__(self, request):
        with self._lock:
            self.replies += 1
            reply = agent(request)
            if self._random.random() < self._fault_rate:
                self.faults.append(list(FAULTS)[len(self.faults) % len(FAULTS)])
                reply = FAULTS[self.faults[-1]]
            if reply.body is not None or reply.drop:
                return reply
            usage = self._billed()

        def edit(body):
            body["usage"] = usage
            if reply.edit:
                reply.edit(body)

        return Reply(reply.text, reply.calls, reply.finish_reason, edit=edit)

    def _billed(self):
        fresh, cached, spoken, reasoning = (self._random.randrange(1, 900) for _ in range(4))
        self.dollars += (fresh * 3 + cached * 0.3 + (spoken + reasoning) * 15) / 1e6
        return {
            "prompt_tokens": fresh + cached,
            "completion_tokens": spoken + reasoning * (self.replies % 2),
            "total_tokens": fresh + cached + spoken + reasoning,
            "prompt_tokens_details": {"cached_tokens": cached},
            "completion_tokens_details": {"reasoning_tokens": reasoning},
        }


@pytest.mark.parametrize("episodes", [60, pytest.param(500, marks=pytest.mark.slow)])
def test_every_result_equals_a_calm_runs_and_the_cost_is_the_servers_bill(tmp_path, episodes):
    pack, prices = write_pack(tmp_path / "pack", episodes), tmp_path / "prices.json"
    prices.write_text(json.dumps({MODEL: PRICE}))

    def evaluate(name, provider, *flags):
        """One retry of a call, so that some episodes must begin again."""
        server.respond = provider
        orchestrate(
            *("eval", pack, *server.flags(), "--prices", prices, "--out", tmp_path / name),
            *("--parallel", 32, "--model-retries", 1, "--attempts", 8, *flags),
            env={**server.env, "XDG_CACHE_HOME": str(tmp_path / "cache")},
        )
        return tmp_path / name

    calm, faulty, unasked = Provider(0), Provider(0.2), Provider(0)
    with ModelServer(calm) as server:
        runs = [
            evaluate("calm", calm),
            evaluate("faulty", faulty, "--cache"),
            evaluate("cached", unasked, "--cache"),
        ]

    assert set(faulty.faults) == set(FAULTS)
    assert outcomes(runs[0]) == outcomes(runs[1]) == outcomes(runs[2])
    assert unasked.replies == 0
    summary = read(runs[1], "summary")
    passes = sum(bool(number % 7 and number % 4) for number in range(1, episodes + 1))
    assert (summary["scored"], summary["passed"]) == (episodes, passes)
    for run, provider in zip(runs, (calm, faulty), strict=False):
        assert read(run, "summary")["cost_usd"] == pytest.approx(provider.dollars, abs=1e-6)
        spent = sum(line["cost_usd"] for line in lines(run / "spending.jsonl"))
        assert spent == pytest.approx(provider.dollars, abs=1e-6)
    print(f"{len(faulty.faults)} faults in {faulty.replies} replies, ${faulty.dollars:.6f}")
