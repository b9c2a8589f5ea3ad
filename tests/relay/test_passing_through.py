"""Where a program and its provider speak the same API."""

import json
import threading
from dataclasses import replace

import pytest

from tests.support.cli import orchestrate, results
from tests.support.model_runs import Run
from tests.support.model_server import KEY, ModelServer, Reply, call, free_form_call, http_error
from tests.support.puppets import play, shown, write_puppets

WRITTEN = {
    "model": "what-the-program-likes",
    "max_tokens": 4000,
    "thinking": {"type": "enabled", "budget_tokens": 2000},
    "system": [{"type": "text", "text": "Be brief. ☃", "cache_control": {"type": "ephemeral"}}],
    "messages": [
        {"role": "user", "content": "untouched"},
        {
            "role": "assistant",
            "content": [{"type": "tool_use", "id": "t", "name": "f", "input": {}}],
        },
        {
            "role": "user",
            "content": [
                {
                    "type": "tool_result",
                    "tool_use_id": "t",
                    "content": [{"type": "tool_reference", "tool_name": "g"}],
                }
            ],
        },
    ],
    "tools": [{"name": "g", "input_schema": {"$ref": "#/x", "const": 1.0}, "defer_loading": True}],
    "next_years_field": {"deep": [1, None]},
}
HEADERS = {"anthropic-beta": "a,b", "anthropic-version": "2031-01-01", "user-agent": "own/1"}
HEADERS["x-stainless-raw-response"] = "true"  # Our own SDK would act on it.
OVERLOADED = b'event: error\ndata: {"type":"error","error":{"type":"overloaded_error"}}\n\n'
TOO_LONG = "prompt is too long: 250000 tokens > 200000 maximum"

ANTHROPIC = {
    "untouched": f"""
        body = {WRITTEN!r}
        body["tools"].append({{"type": "web_search_20250305", "name": "web_search"}})
        headers = {{**{HEADERS!r}, "x-api-key": "dummy", "x-portkey-custom-host": "elsewhere"}}
        reply = send(MESSAGES + "?beta=true", body, headers)
        show([json.load(reply), reply.getheader("request-id"), reply.getheader("set-cookie")])
    """,
    "streams": """
        reply = send(MESSAGES, asking(stream=True))
        while b"text_delta" not in reply.readline():
            pass
        post(MESSAGES, asking(goal="has-a-piece"))
        show(reply.read().count(b'"message_stop"'))
    """,
    "gathers": """
        with ThreadPoolExecutor(12) as threads:
            show(len(list(threads.map(lambda _: post(MESSAGES, asking()), range(12)))))
    """,
    "counts": 'show(post(MESSAGES + "/count_tokens?beta=true", asking()))',
    "overloaded": "show(send(MESSAGES, asking(stream=True)).read().decode())",
    "asks-again": """
        try:
            send(MESSAGES, asking(stream=True)).read()
        except http.client.IncompleteRead as cut:
            show(cut.partial.decode())
            post(MESSAGES, asking())
    """,
    "gives-up": "send(MESSAGES, asking(stream=True)).read()",
    "compacts": """
        reply = send(MESSAGES, asking(user("long")))
        show([reply.status, json.load(reply)])
        post(MESSAGES, asking())
    """,
    "overflows": 'send(MESSAGES, asking(user("long")))',
    "oversteps": """
        for line in send(MESSAGES, asking(stream=True)):
            if b'"message_stop"' in line:
                open("heard", "w")
    """,
    "spends": "[post(MESSAGES, asking()) for _ in range(9)]",
    "pesters": """
        post(MESSAGES, asking())
        while True:
            send(MESSAGES, asking(user("wrong")))
    """,
    "stalls": 'post(MESSAGES, asking()); send(MESSAGES, asking(user("wrong"))); time.sleep(500)',
    "throttled": "post(MESSAGES, asking())",
    "impatient": """
        threading.Thread(target=post, args=(MESSAGES, asking(user("down"))), daemon=True).start()
        post(MESSAGES, asking(goal="saw-it-down"), {"x-claude-code-agent-id": "helper"})
        sys.exit("It timed out.")
    """,
    "provokes": """
        post(MESSAGES, asking())
        show(send(MESSAGES, asking(), {"x-large": "a" * 40000}).status)
        show(send(MESSAGES, asking(user("missing"))).status)
    """,
    "hears-the-key": """
        post(MESSAGES, asking())
        for stream in (False, True):
            reply = send(MESSAGES, asking(user("quote"), stream=stream))
            show([reply.read().decode()[::-1], reply.getheader("x-seen")])
        show(post(RESPONSES, {"input": "quote"})["error"]["message"][::-1])
        post(MESSAGES, asking())
    """,
    "babbles": """
        deep = b'{"a":' * 500 + b"1" + b"}" * 500
        odd = {"messages": [1, {"role": [], "content": [{"text": 2}]}], "previous_response_id": []}
        bodies = [b"[]", b"{", deep, b'{"a": NaN}', b"\\xff"]
        show([send(MESSAGES, body).status for body in bodies])
        show([send(path, {}).status for path in ("/v1/files", "/v1/messages/../files")])
        send(MESSAGES, asking(*odd["messages"], previous_response_id=[])).read()
    """,
}


def quoting_the_key(request):
    """As a gateway does, which has sent its status before it hears of the error."""
    error = {"type": "error", "error": {"message": f"Not for {KEY}.", "code": 400}}
    if not request.body.get("stream"):
        return Reply(body=error, headers={"x-seen": KEY})
    event = f"event: error\ndata: {json.dumps(error)}\n\n".encode()
    return Reply("Some words.", before_event=lambda number: event if number == 4 else None)


@pytest.fixture(scope="module")
def anthropic(tmp_path_factory):
    has_a_piece, gathered, tries = threading.Event(), threading.Barrier(12), {}
    is_down = threading.Event()

    def rest_waits(number):
        assert number < 4 or has_a_piece.wait(120)

    def respond(request):
        goal = request.body["messages"][0]["content"]
        goal = goal if isinstance(goal, str) else goal[0]["text"]
        tries[goal] = tries.get(goal, 0) + 1
        if b"long" in request.raw:
            return http_error(400, TOO_LONG)
        if b"wrong" in request.raw:
            return http_error(400, "That makes no sense.")
        if "x-large" in request.headers:
            return http_error(431)
        if b"missing" in request.raw:
            return http_error(404)
        if goal == "quote":
            return http_error(400, f"Not for {KEY}.")
        if b"quote" in request.raw:
            return quoting_the_key(request)
        if goal == "throttled" and tries[goal] == 1:
            return replace(http_error(429), headers={"Retry-After-Ms": "17000"})
        if goal == "impatient":
            is_down.set()
            return replace(http_error(503), delay=1)
        if goal == "saw-it-down":
            is_down.wait(120)
        if goal == "has-a-piece":
            has_a_piece.set()
        if goal == "gathers":
            gathered.wait(120)
        if goal == "overloaded" and tries[goal] == 1:
            return Reply("Lost.", before_event=lambda number: OVERLOADED if number == 1 else None)
        if goal == "gives-up" or (goal == "asks-again" and tries[goal] == 1):
            return Reply("Half of it.", [call("bash", command="rm -r x")], break_at=-2)
        return {
            "untouched": Reply(
                "Kept.",
                edit=lambda body: body.update(next_years_reply=7),
                headers={"request-id": "req_1", "set-cookie": "account=1"},
            ),
            "streams": Reply("One piece, and then some more.", before_event=rest_waits),
            "oversteps": [call("bash", command="true"), call("bash", command="false")],
        }.get(goal, "Done.")

    limits = {"oversteps": {"steps": 1}, "spends": {"tokens": 300}, "stalls": {"seconds": 3}}
    limits["throttled"] = {"seconds": 16}
    folder = tmp_path_factory.mktemp("anthropic")
    return play(folder, ANTHROPIC, respond, "anthropic/tiny", limits=limits, expect=3)


def test_the_provider_gets_what_the_program_wrote(anthropic):
    [request] = [one for one in anthropic.server.requests if b"next_years_field" in one.raw]
    assert request.body == {**WRITTEN, "model": "tiny"}
    assert request.query == "beta=true"
    of_the_connection = {"host", "content-length", "accept-encoding", "connection"}
    keys = {name for name, value in request.headers.items() if KEY in value}
    rest = {k: v for k, v in request.headers.items() if k not in of_the_connection | keys}
    assert (len(keys), rest) == (1, {**HEADERS, "content-type": "application/json"})


def test_the_program_gets_what_the_provider_wrote(anthropic):
    [[body, request_id, cookie]] = shown(anthropic, "untouched")
    assert (body["next_years_reply"], request_id, cookie) == (7, "req_1", None)
    assert anthropic.said("untouched") == ["Kept."]


def test_what_is_removed_is_recorded(anthropic):
    recorded = json.dumps(anthropic["untouched"])
    assert "web_search" in recorded
    assert "the header x-portkey-custom-host" in recorded


def test_a_piece_arrives_while_the_provider_still_writes(anthropic):
    assert shown(anthropic, "streams") == [1]
    assert "One piece, and then some more." in anthropic.said("streams")


def test_requests_wait_on_the_provider_side_by_side(anthropic):
    assert shown(anthropic, "gathers") == [12]
    assert anthropic["gathers"]["tokens"] == 12 * 110


def test_counting_tokens_asks_the_provider_and_costs_nothing(anthropic):
    assert shown(anthropic, "counts") == [{"input_tokens": 1}]
    assert anthropic["counts"]["tokens"] == 0


def test_a_broken_stream_gives_the_program_no_call_to_make(anthropic):
    [heard] = shown(anthropic, "asks-again")
    assert "text_delta" in heard
    assert heard.count('"content_block_stop"') == 1  # Of the text alone.
    assert anthropic.said("asks-again") == ["Done."]
    assert anthropic.calls("asks-again") == [("program:exit", True)]


def test_a_key_that_the_provider_quotes_does_not_reach_the_program(anthropic):
    """It prints them backwards, or the run folder's own masking would hide the key."""
    (whole, header), (streamed, _), translated = shown(anthropic, "hears-the-key")
    assert header is None
    for backwards in (whole, streamed, translated):
        assert "Not for [masked:" in backwards[::-1] and KEY not in backwards[::-1]


def test_a_refusal_that_a_program_can_provoke_is_no_outage(anthropic):
    assert shown(anthropic, "provokes") == [431, 404]


def test_nonsense_gets_an_error_and_ends_nothing(anthropic):
    assert shown(anthropic, "babbles") == [[400] * 5, [404, 404]]


def test_an_overflow_reaches_the_program_in_the_providers_words(anthropic):
    [[status, body]] = shown(anthropic, "compacts")
    assert (status, body["error"]["message"]) == (400, TOO_LONG)


@pytest.mark.parametrize(
    ("task", "outcome"),
    [
        ("overloaded", ("scored", "final_answer")),
        ("asks-again", ("scored", "final_answer")),
        ("gives-up", ("error", "provider_outage")),
        ("compacts", ("scored", "final_answer")),
        ("overflows", ("scored", "context_limit")),
        ("oversteps", ("scored", "step_limit")),
        ("spends", ("scored", "token_limit")),
        ("pesters", ("scored", "malformed_output")),
        ("stalls", ("scored", "time_limit")),
        ("throttled", ("scored", "final_answer")),
        ("impatient", ("error", "provider_outage")),
    ],
)
def test_whose_failure_it_is(anthropic, task, outcome):
    assert anthropic.outcome(task)[:2] == outcome, anthropic[task]["detail"]


def test_a_limit_withholds_the_reply(anthropic):
    diff = anthropic.folder / "episodes" / anthropic["oversteps"]["episode_id"] / "workspace.diff"
    assert not diff.exists() or "heard" not in diff.read_text()
    assert anthropic["spends"]["tokens"] == 330


OPENAI = {
    "free-form": """
        tools = [{"type": "custom", "name": "exec", "format": {"type": "grammar"}}]
        body = {"model": "x", "input": [user(NAME)], "tools": tools, "stream": True}
        body["reasoning"] = {"effort": "low", "context": "all_turns"}
        body["prompt_cache_key"] = os.urandom(8).hex()
        *_, end = (line for line in send(RESPONSES, body) if line.startswith(b"data:"))
        [made] = json.loads(end[5:])["response"]["output"]
        result = {"type": "custom_tool_call_output", "call_id": made["call_id"], "output": "42"}
        send(RESPONSES, {**body, "input": [user(NAME), made, result]}).read()
    """,
    "uncounted": """
        text = send(CHAT, asking(user("word " * 4000), stream=True)).read()
        show(text.count(b"[DONE]"))
    """,
    "old-habits": 'show(post(CHAT, asking(max_tokens=50))["choices"][0]["message"]["content"])',
}


@pytest.fixture(scope="module")
def openai(tmp_path_factory):
    """The same run twice, with the cache."""

    def respond(request):
        if "max_tokens" in request.body:
            return http_error(400, "Unsupported parameter: 'max_tokens'.", "unsupported_parameter")
        if request.goal == "free-form" and b"call_output" not in request.raw:
            return [free_form_call("exec", "6 * 7")]
        return "Done."

    folder = tmp_path_factory.mktemp("openai")
    pack, agent = write_puppets(folder, OPENAI)
    asked = []
    with ModelServer(respond) as server:
        for out in ("run", "again"):
            orchestrate(
                *("eval", pack, "--agent", agent, "--out", folder / out, "--cache"),
                *(*server.flags("openai/gpt-5"), "--reasoning-effort", "high"),
                env={**server.env, "XDG_CACHE_HOME": str(folder / "cache")},
            )
            asked.append(list(server.requests))
    return Run(folder / "run", server, ""), asked, results(folder / "again", by="task_id")


def test_a_free_form_call_is_traced_with_its_result(openai):
    run, _, _ = openai
    line, _ = run.trace("free-form")
    assert (line["tool"], line["args"]) == ("program:exec", {"input": "6 * 7"})
    assert line["result"] == {"output": "42"}


def test_the_runs_setting_replaces_the_programs_and_no_other(openai):
    run, _, _ = openai
    body = run.server.asked("free-form")[0].body
    assert body["reasoning"] == {"effort": "high", "context": "all_turns"}
    assert body["tools"] == [{"type": "custom", "name": "exec", "format": {"type": "grammar"}}]


def test_a_reply_with_no_usage_is_charged_for_the_whole_request(openai):
    run, _, _ = openai
    assert shown(run, "uncounted") == [1]
    assert run["uncounted"]["usage"]["agent"]["estimated_replies"] == 1
    assert 5000 < run["uncounted"]["tokens"] < 5100  # 20,000 bytes, at four a token.


def test_a_request_that_is_refused_as_written_is_translated(openai):
    run, _, _ = openai
    assert shown(run, "old-habits") == ["Done."]
    assert "so it was translated" in json.dumps(run["old-habits"])


def test_the_cache_answers_a_second_run(openai):
    run, (first, both), again = openai
    assert [request.goal for request in both[len(first) :]] == ["old-habits"]  # The refused one.
    assert again["free-form"]["usage"]["agent"]["cached_replies"] == 2
    assert again["free-form"]["tokens"] == run["free-form"]["tokens"] == 220
