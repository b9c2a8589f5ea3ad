"""The model agent, through the real command and over HTTP."""

import collections
import json
import threading
from dataclasses import replace

import pytest
from inspect_ai.log import read_eval_log

from tests.support.cli import orchestrate, read, results
from tests.support.model_runs import FINISH, PAY, READ, evaluate
from tests.support.model_server import DROP, KEY, Call, Reply, call, http_error
from tests.support.packs import write_pack


def paying(amount):
    return Call("deposit", f'{{"account": "a", "amount": {amount}}}')


ALIASES = "".join(f"l{n + 1}: &l{n + 1} [{', '.join([f'*l{n}'] * 9)}]\n" for n in range(7))

REFUSED = {
    "broken-json": Call("deposit", '{"account": "a", "amount": '),
    "bare-text": Call("deposit", "five euros please"),
    "no-arguments": Call("deposit", ""),
    "null-arguments": Call("deposit", None),
    "list": Call("deposit", '["a", 5]'),
    "nan": paying("NaN"),
    "infinity": paying("1e999"),
    "long-number": paying("9" * 400),
    "negative": paying("-5"),
    "surrogate-escaped": Call("deposit", r'{"account": "\ud800", "amount": 5}'),
    "surrogate-raw": Call("deposit", '{"account": "\ud800", "amount": 5}'),
    "surrogate-key": Call("deposit", r'{"\udc00": 1}'),
    "surrogate-broken": Call("deposit", '{"\ud800'),
    "nul": call("deposit", account="\0", amount=5),
    "huge": call("deposit", account="a" * 1_100_000, amount=5),
    "deep-40": paying("[" * 40 + "]" * 40),
    "deep-300": paying("[" * 300 + "]" * 300),
    "deep-100000": paying("[" * 100_000 + "]" * 100_000),
    "yaml-date": Call("deposit", "2026-01-01"),
    "yaml-binary": Call("deposit", "!!binary /w=="),
    "yaml-set": Call("deposit", "!!set {a, b}"),
    "yaml-keys": Call("deposit", "1: 2\nnull: 3"),
    "yaml-cycle": Call("deposit", "&a [*a]"),
    "yaml-aliases": Call("deposit", "l0: &l0 [x]\n" + ALIASES),
    "yaml-nan": Call("deposit", ".nan"),
    "yaml-long-number": Call("deposit", "0x" + "f" * 5000),
    "yaml-long-key": Call("deposit", "? 0x" + "f" * 5000),
    "yaml-deep": Call("deposit", "[" * 600),
    "unknown-tool": call("withdraw", amount=5),
    "unknown-tool-bare-text": Call("withdraw", "all"),
    "name-with-spaces": call("pay the bill!"),
    "name-nearly-right": replace(PAY, name="deposit "),
    "name-empty": call(""),
    "name-long": call("x" * 5000),
    "name-surrogate": call("pay\ud800"),
}

PAID = {"index": 0, "message": {"role": "assistant", "content": "Paid."}, "finish_reason": "stop"}

ODD_BUT_PASSING = {
    "text-surrogate": [Reply("Paying \ud800", [PAY]), [FINISH]],
    "thought-surrogate": [Reply("<think>\ud800</think>Paying", [PAY]), [FINISH]],
    "id-surrogate": [[Call("deposit", PAY.arguments, "\ud800")], [FINISH]],
    "no-usage": [[PAY], Reply(body={"model": "tiny-resolved", "choices": [PAID]})],
    "id-empty": [[Call("deposit", PAY.arguments, "")], [FINISH]],
    "id-repeated": [[READ, READ, PAY], [FINISH]],
    "after-the-end": [[PAY, FINISH, PAY]],
    "after-the-end-broken": [[PAY, FINISH, REFUSED["surrogate-escaped"], REFUSED["yaml-aliases"]]],
}

# The model pays, and then this happens.
ENDINGS = {
    "answer": ("Paid.", "final_answer"),
    "empty": ("", "final_answer"),
    "null": (Reply(), "final_answer"),
    "cut-short": (Reply("Pai", finish_reason="length"), "output_limit"),
    "context": (http_error(400, "Too long.", "context_length_exceeded"), "context_limit"),
    "context-llama": (
        http_error(400, "the request exceeds the available context size"),
        "context_limit",
    ),
    "too-large": (http_error(413, "Payload refused."), "context_limit"),
    "filter": (http_error(400, "Refused.", "content_filter"), "content_filter"),
    "filter-worded": (http_error(400, "This breaks our content policy."), "content_filter"),
    "filter-finish": (Reply("I \ud800", finish_reason="content_filter"), "content_filter"),
    "server-cannot-parse": (http_error(500, "Failed to parse tool call"), "malformed_output"),
    "endless-number": ([paying("9" * 5000)], "malformed_output"),
    "yaml-bad-date": ([Call("deposit", "2026-13-45")], "malformed_output"),
    "yaml-bad-tag": ([Call("deposit", "!!bool maybe")], "malformed_output"),
    "quotes-a-denial": (http_error(400, "tool_use_failed: insufficient_quota"), "malformed_output"),
    "steps": ([READ] * 9, "step_limit"),
    "tokens": (Reply("Paid.", tokens=(5000, 5000)), "token_limit"),
}
LIMITS = {"steps": {"steps": 4}, "tokens": {"tokens": 1000}}

SCRIPTS = {
    "plain": [Reply("Paying.", [PAY]), [FINISH]],
    "parallel": [[READ, paying(2), paying(3), call("balance", account="a")], [FINISH]],
    "lazy": ["I have paid."],
    **{name: [[bad], [PAY], [FINISH]] for name, bad in REFUSED.items()},
    **ODD_BUT_PASSING,
    **{name: [[PAY], reply] for name, (reply, _) in ENDINGS.items()},
}


def strict_provider(request):
    """Like real providers, it refuses a history that is malformed, whoever wrote it."""
    try:
        json.dumps(request.body, ensure_ascii=False).encode()
        for message in request.messages:
            for made in message.get("tool_calls") or []:
                name, arguments = made["function"]["name"], made["function"]["arguments"]
                assert 0 < len(name) <= 64 and name.replace("_", "").isalnum()
                json.dumps(dict(json.loads(arguments)), allow_nan=False)
    except (AssertionError, ValueError):
        return http_error(400, "Invalid messages.")
    return SCRIPTS[request.goal][request.turn]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    arrived, crowd = [], threading.Event()

    def respond(request):
        # Nobody is answered until 32 wait.
        arrived.append(request)
        if len(arrived) >= 32 or not crowd.wait(120):
            crowd.set()
        return strict_provider(request)

    flags = ("--parallel", 32, "--temperature", 0.5, "-M", f"api_key={KEY}")
    return evaluate(tmp_path_factory.mktemp("model"), respond, SCRIPTS, *flags, limits=LIMITS)


@pytest.fixture(scope="module")
def log(run):
    [file] = (run.folder / "logs").glob("*.eval")
    return read_eval_log(file)


def test_work_passes_and_a_claim_does_not(run):
    assert run.outcome("plain") == ("scored", "terminal_tool", True, 1)
    assert run.said("plain") == ["Paying."]
    assert run.outcome("lazy") == ("scored", "final_answer", False, 1)
    assert run.said("lazy") == ["I have paid."]


def test_the_model_gets_the_tools_the_temperature_and_the_key(run):
    request = run.server.asked("plain")[0]
    tools = {tool["function"]["name"]: tool["function"] for tool in request.body["tools"]}
    assert set(tools) == {"balance", "deposit", "finish"}
    assert tools["deposit"]["parameters"]["required"] == ["account", "amount"]
    assert not tools["deposit"].get("strict")
    assert request.body["temperature"] == 0.5
    assert request.headers["authorization"] == f"Bearer {KEY}"


def test_parallel_calls_run_in_order_and_each_is_answered(run):
    answers = [m for m in run.server.asked("parallel")[1].messages if m["role"] == "tool"]
    assert [m["tool_call_id"] for m in answers] == [c.id for c in SCRIPTS["parallel"][0]]
    assert [float(m["content"]) for m in answers] == [10, 12, 15, 15]


@pytest.mark.parametrize("name", REFUSED)
def test_a_malformed_call_is_traced_and_the_model_can_recover(run, name):
    assert run.outcome(name) == ("scored", "terminal_tool", True, 1)
    refused, *rest = run.trace(name)
    assert refused["error"] and refused["diff"] == []
    assert [line["tool"] for line in rest] == ["deposit", "finish"]
    assert refused["error"] in run.server.asked(name)[1].texts("tool")[0]


def test_the_trace_keeps_a_name_as_the_model_wrote_it(run):
    assert run.trace("name-with-spaces")[0]["tool"] == "pay the bill!"


@pytest.mark.parametrize("name", ODD_BUT_PASSING)
def test_odd_output_does_not_cost_the_score(run, name):
    assert (run[name]["passed"], run[name]["attempts"]) == (True, 1), run[name]["detail"]


@pytest.mark.parametrize("name", ENDINGS)
def test_the_agents_endings_are_scored_and_not_retried(run, name):
    assert run.outcome(name) == ("scored", ENDINGS[name][1], True, 1)
    if name != "server-cannot-parse":  # The SDK repeats a request that got a 500.
        assert len(run.server.asked(name)) == 2


def test_the_step_limit_is_exact(run):
    assert len(run.trace("steps")) == 4


def test_32_requests_are_in_flight_at_once(run):
    assert run.server.peak == 32


def test_tokens_and_the_providers_name_for_the_model_are_recorded(run):
    assert [run[name]["tokens"] for name in ("lazy", "plain", "tokens")] == [110, 220, 10_110]
    assert run["plain"]["cost_usd"] is None
    model = read(run.folder, "manifest")["models"]["agent"]
    assert (model["requested"], model["resolved"]) == ("openai-api/local/tiny", ["tiny-resolved"])


def test_the_key_is_in_no_file(run, log):
    files = [file for file in run.folder.rglob("*") if file.is_file()]
    assert [file for file in files if KEY.encode() in file.read_bytes()] == []
    assert KEY not in run.output + repr(log.eval) + repr(log.model_dump())


def test_inspects_log_holds_every_episode_with_our_scores(log):
    assert log.status == "success"
    passed = {s.metadata["task_id"]: s.scores["orchestrate"].value["passed"] for s in log.samples}
    assert passed == {name: name != "lazy" for name in SCRIPTS}


# Failures that come first, before the model pays and finishes.
PASSING = {
    "rate-limit": [http_error(429)] * 2,
    "dropped": [DROP],
    # The SDK makes three requests before Inspect sees a failure, and Inspect then waits 3 s.
    "slow-rate-limit": [replace(http_error(429), delay=1)] * 3,
    "not-json": [Reply(body=b"<html>")],
}
LASTING = {
    "outage": (http_error(503), "provider_outage", 2),
    "no-completion": (Reply(body={"model": "tiny", "choices": []}), "provider_outage", 2),
    "rejected": (http_error(400, "Unknown parameter."), "provider_rejected", 1),
}


@pytest.fixture(scope="module")
def troubled(tmp_path_factory):
    asked = collections.Counter()

    def respond(request):
        name = request.goal
        if request.turn == 0 and name not in PASSING:
            return [PAY]
        if name == "overrun":
            return Reply(calls=[PAY], delay=8)
        if name in LASTING:
            return LASTING[name][0]
        asked[name] += 1
        if asked[name] <= len(PASSING[name]):
            return PASSING[name][asked[name] - 1]
        return [PAY, FINISH]

    names = [*PASSING, *LASTING, "overrun"]
    limits = {name: {"seconds": 5} for name in ("slow-rate-limit", "overrun")}
    flags = ("--model-retries", 1, "--attempts", 2, "--runtime", "docker")
    folder = tmp_path_factory.mktemp("troubled")
    return evaluate(folder, respond, names, *flags, limits=limits, expect=3)


@pytest.mark.parametrize("name", PASSING)
def test_a_passing_fault_costs_the_agent_nothing(troubled, name):
    assert troubled.outcome(name)[:3] == ("scored", "terminal_tool", True)
    assert troubled[name]["tokens"] == 110


def test_waiting_on_retries_is_not_the_agents_time(troubled):
    assert troubled["slow-rate-limit"]["seconds"] > 5
    assert troubled.outcome("slow-rate-limit") == ("scored", "terminal_tool", True, 1)


def test_work_done_before_an_overrun_is_scored_and_work_after_it_is_not(troubled):
    assert troubled.outcome("overrun") == ("scored", "time_limit", True, 1)
    assert troubled.calls("overrun") == [("deposit", True)]


@pytest.mark.parametrize("name", LASTING)
def test_a_lasting_fault_is_an_error(troubled, name):
    _, stop, attempts = LASTING[name]
    assert troubled.outcome(name) == ("error", stop, None, attempts)


def test_a_retry_starts_afresh(troubled):
    assert {request.turn for request in troubled.server.asked("outage")} == {0, 1}
    assert troubled.calls("outage") == [("deposit", True)]


def test_errors_are_outside_the_pass_rate(troubled):
    summary = read(troubled.folder, "summary")
    assert (summary["scored"], summary["errors"], summary["pass_rate"]) == (5, 3, 1)


def test_a_refused_key_stops_the_run(tmp_path):
    names = [f"task-{n}" for n in range(20)]
    denied = http_error(401, "Incorrect API key.")
    run = evaluate(tmp_path, lambda _: denied, names, "--parallel", 1, expect=3)
    assert run.outcome("task-0") == ("error", "provider_denied", None, 1)
    assert len(results(run.folder)) < 20
    assert "Incorrect API key." in run.output


@pytest.mark.parametrize("model", ["openai/gpt-4o", "anthropic/claude-sonnet-4-5"])
def test_other_providers(tmp_path, model):
    names = ["plain", "name-with-spaces", "nan", "surrogate-escaped", "text-surrogate"]
    run = evaluate(tmp_path, lambda r: SCRIPTS[r.goal][r.turn], names, model=model)
    if model.startswith("anthropic/"):
        # Its SDK cannot read half a character in streamed arguments, which the model wrote.
        names.remove("surrogate-escaped")
        assert run.outcome("surrogate-escaped") == ("scored", "malformed_output", False, 1)
    assert {run.outcome(name) for name in names} == {("scored", "terminal_tool", True, 1)}
    assert run["plain"]["tokens"] == 220


def test_an_unusable_model_is_bad_input(tmp_path):
    flags = ("--model", "nobody/tiny", "--runtime", "process", "--out", tmp_path / "run")
    done = orchestrate("eval", write_pack(tmp_path / "pack"), *flags, expect=2)
    assert "nobody/tiny cannot be used" in done.stderr
    assert not (tmp_path / "run").exists()
