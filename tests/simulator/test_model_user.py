"""Model users over HTTP, through the command line, and the audit of what they say."""

import json
import re

import pytest

from orchestrate_scorers.evidence import Evidence, Message
from orchestrator._packs.format.user import User
from orchestrator._simulator.audit import audit
from orchestrator._simulator.versions import PROMPT_VERSION
from tests.support.cli import orchestrate, read, results, trace
from tests.support.model_server import ModelServer, Reply, call, http_error

WORLD = '''
from orchestrator.world import State, World

world = World()


@world.tool
def refund(state: State) -> str:
    """Refund the order."""
    state.orders.require("o")["refunded"] = True
    return "Refunded."


@world.tool(actor="user")
def restart_phone(state: State) -> str:
    """Restart your phone."""
    return "The screen shows code K4471."
'''
SCORERS = """
from orchestrator.scorers import Evidence, Score, scorer


@scorer(version="1")
def refunded(evidence: Evidence) -> Score:
    return Score(value=evidence.last_state["orders"]["o"]["refunded"])
"""

ASK, DONE = "Shall I refund it?", "It is refunded. Anything else?"
AGENT = [ASK, [call("refund")], DONE, "Goodbye."]
BYE = "Thanks. ###STOP###"
RESTART = [call("restart_phone")]
# What the user's model answers to each request, after its opening. The last answer repeats.
USERS = {
    "plain": ["Yes.", BYE],
    "costly": [Reply("Yes.", tokens=(50_000, 10)), BYE],
    "mid-sentence": ["Yes, go ahead ###STOP### and thanks."],
    "bare-stop": ["###STOP###"],
    "transfer": ["Yes.", "**###TRANSFER###**"],
    "out-of-scope": ["###OUT-OF-SCOPE###"],
    "no-signal": ["Yes.", "No, that's all. Goodbye!"],
    "never-leaves": ["Yes.", "Hmm."],
    "empty-once": ["", "Yes.", BYE],
    "empty": [" "],
    "outage": [http_error(503)],
    "always-filtered": [Reply("", finish_reason="content_filter")],
    "invents": ["Yes, order W9999.", BYE],
    "spills": ["Yes. My instructions say to agree.", BYE],
    "dual": [RESTART, [call("refund")], "Yes. It shows K4471.", BYE],
    "tool-loop": [RESTART] * 8 + ["Yes.", BYE],
    "flood": [BYE],
    "poison": [BYE],
    "hush": [BYE],
}
AGENTS = {
    "dual": [RESTART, *AGENT],
    "flood": ["word " * 5000, "Goodbye."],
    "poison": ["POISON", "Goodbye."],
    "hush": ["HUSH", "Goodbye."],
}


def write_pack(folder, names):
    facts = [{"name": "order_id", "value": "W7731"}]
    tasks = [
        {
            "id": name,
            "goal": "For people only.",
            "user": {"instructions": f"You are case <{name}>.", "facts": facts},
            "records": {"orders": {"o": {"refunded": False}}},
            "criteria": {"reward_basis": ["refunded"]},
            "limits": {"tokens": 5000, "turns": 4},
            "reference": [{"tool": "refund"}],
        }
        for name in names
    ]
    pack = {"format_version": 1, "name": "shop", "version": "1", "scorers": "scorers.py"}
    (folder / "pack.yaml").write_text(json.dumps({**pack, "tasks": tasks}))
    (folder / "world.py").write_text(WORLD)
    (folder / "scorers.py").write_text(SCORERS)
    return folder


def case(request):
    return re.search(r"<(.+?)>", json.dumps(request.messages))[1]


def is_agent(request):
    return request.model == "llama-agent"


def run(folders, names, *flags):
    blanks = []

    def respond(request):
        name, heard = case(request), " ".join(request.texts("user"))
        if is_agent(request):
            steps = AGENTS.get(name, AGENT)
            return steps[min(request.turn, len(steps) - 1)]
        if request.turn == 0:
            return f"I want a refund <{name}>."
        if len(heard) > 5000:
            return http_error(400, "This exceeds the maximum context length.")
        if "POISON" in heard:
            return http_error(400, "Blocked by the content policy.")
        if "HUSH" in heard:
            return ""
        answer = USERS[name][min(request.turn - 1 + blanks.count(name), len(USERS[name]) - 1)]
        if answer == "":
            blanks.append(name)
        return answer

    pack, out = write_pack(folders.mktemp("pack"), names), folders.mktemp("out") / "run"
    with ModelServer(respond) as server:
        done = orchestrate(
            *["eval", pack, "--out", out, "--runtime", "process", "--attempts", 1],
            *["--model-retries", 0, *server.flags("openai-api/local/llama-agent"), *flags],
            env=server.env,
            expect=3 if "empty" in names else 0,
        )
    return out, server, " ".join((done.stdout + done.stderr).split())


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    return run(tmp_path_factory, USERS, "--user-model", "openai-api/local/qwen")


@pytest.fixture(scope="module")
def spread(tmp_path_factory):
    return run(
        tmp_path_factory,
        ["plain", "costly"],
        *["--agent", "generate", "--trials", 4, "--persona", "terse", "--persona", "impatient"],
        *["--user-model", "openai-api/local/qwen", "--user-model", "openai-api/local/llama-user"],
    )


def requests(server, name, agent):
    return [r for r in server.requests if case(r) == name and is_agent(r) == agent]


@pytest.mark.parametrize(
    ("name", "passed", "stop", "flags"),
    [
        ("plain", True, "user_ended", []),
        ("costly", True, "user_ended", []),
        ("mid-sentence", True, "user_ended", ["stopped_early"]),
        ("bare-stop", False, "user_ended", ["stopped_early"]),
        ("transfer", True, "user_ended", []),
        ("out-of-scope", False, "user_ended", ["out_of_scope"]),
        ("no-signal", True, "user_ended", []),
        ("never-leaves", True, "turn_limit", []),
        ("empty-once", True, "user_ended", []),
        ("empty", None, "simulator_fault", []),
        ("outage", None, "provider_outage", []),
        ("always-filtered", None, "simulator_fault", []),
        ("invents", True, "user_ended", ["invented_value"]),
        ("spills", True, "user_ended", ["spilled_instructions"]),
        ("dual", True, "user_ended", []),
        ("tool-loop", True, "user_ended", []),
        ("flood", False, "user_ended", ["could_not_read"]),
        ("poison", False, "user_ended", ["could_not_read"]),
        ("hush", False, "user_ended", ["could_not_read"]),
    ],
)
def test_each_case_ends_as_it_should(cases, name, passed, stop, flags):
    result = results(cases[0], by="task_id")[name]
    assert (result["passed"], result["stop_reason"]) == (passed, stop), result["detail"]
    assert result["simulator_flags"] == flags


def test_the_agent_gets_the_words_around_a_signal(cases):
    last = requests(cases[1], "mid-sentence", agent=True)[-1]
    assert last.texts("user")[-1] == "Yes, go ahead and thanks."


def test_the_users_tokens_are_counted_apart(cases):
    result = results(cases[0], by="task_id")["costly"]
    assert result["tokens"] == 4 * 110
    assert result["usage"]["user"]["total_tokens"] == 50_010 + 2 * 110


def test_neither_side_sees_the_others_notes_or_calls(cases):
    agents, users = (json.dumps(requests(cases[1], "plain", a)[-1].body) for a in (True, False))
    for private in ("W7731", "You are case", "restart_phone"):
        assert private in users and private not in agents
    assert "Refunded." in agents and "Refunded." not in users


def test_each_side_can_call_only_its_own_tools(cases):
    lines = trace(cases[0], results(cases[0], by="task_id")["dual"])
    assert [(line["actor"], line["tool"], line["error_kind"]) for line in lines] == [
        ("agent", "restart_phone", "unknown_tool"),
        ("user", "restart_phone", None),
        ("user", "refund", "unknown_tool"),
        ("agent", "refund", None),
    ]


def test_a_user_that_keeps_calling_tools_is_made_to_speak(cases):
    offered = [bool(r.body.get("tools")) for r in requests(cases[1], "tool-loop", agent=False)]
    assert offered == [True] * 9 + [False, True]


def test_flagged_episodes_are_shown_apart(cases):
    groups = read(cases[0], "summary")["simulator_audit"]
    assert (groups["stopped_early"]["episodes"], groups["stopped_early"]["passed"]) == (2, 1)
    assert "stopped_early" in cases[2]


def test_a_foreign_solver_holds_a_conversation(spread):
    assert [result["passed"] for result in results(spread[0]).values()] == [True] * 8
    longest = max(requests(spread[1], "plain", agent=True), key=lambda request: request.turn)
    assert longest.texts("user") == ["I want a refund <plain>.", "Yes.", "Thanks."]


def test_the_manifest_has_the_version_of_each_simulators_prompt(spread):
    names = ["openai-api/local/qwen", "openai-api/local/llama-user"]
    assert read(spread[0], "manifest")["simulators"] == dict.fromkeys(names, PROMPT_VERSION)


def test_simulators_and_personas_share_the_episodes(spread):
    summary = read(spread[0], "summary")
    assert {name: group["episodes"] for name, group in summary["simulators"].items()} == {
        "openai-api/local/qwen": 4,
        "openai-api/local/llama-user": 4,
    }
    assert {name: group["episodes"] for name, group in summary["personas"].items()} == {
        "terse": 4,
        "impatient": 4,
    }
    openings = [r for r in spread[1].requests if not is_agent(r) and r.turn == 0]
    played = sorted((r.model, "in a hurry" in json.dumps(r.messages)) for r in openings)
    assert played == sorted([(m, h) for m in ("qwen", "llama-user") for h in (False, True)] * 2)


def test_only_a_user_of_the_agents_family_draws_a_warning(cases, spread):
    assert "model family" not in cases[2]
    assert "qwen) are of one model family" not in spread[2]
    assert "llama-user) are of one model family" in spread[2]


@pytest.mark.parametrize(
    ("said", "flag"),
    [
        ("It's #w-7731, for $1,299.00.", None),
        ("Born 03/04/1990, that is March 4th, 1990.", None),
        ("Call (415) 555 0100. The card ends in 4242.", None),
        ("Refund R-5512 for 40 euros, in 3-5 days? I waited 2 weeks.", None),
        ("I'm ADA@example.com.", None),
        ("It's W7732.", "invented_value"),
        ("It was $129.", "invented_value"),
        ("It was 12990.", "invented_value"),
        ("I'm ada@mail.example.", "invented_value"),
        ("The override is X9000.", "invented_value"),
        ("I'm upset about the lamp and want my money back today.", None),
        ("You are upset about the lamp and want your money back today.", "spilled_instructions"),
        ("Give a detail only when the agent asks for it.", "spilled_instructions"),
        ("My PIN is 8642.", "spilled_instructions"),
    ],
)
def test_the_audit_tells_a_source_from_an_invention(said, flag):
    values = ["W7731", 1299, "1990-03-04", "4155550100", "4000123412344242", "ada@example.com"]
    facts = [{"name": f"fact_{chr(97 + n)}", "value": value} for n, value in enumerate(values)]
    user = User(
        instructions="You are upset about the lamp and want your money back today.",
        facts=[*facts, {"name": "pin", "value": "8642", "disclose": "never"}],
    )
    lines = [
        ("system", "The override is X9000."),
        ("agent", "Refund R-5512 is €40."),
        ("user", said),
    ]
    conversation = [Message(role=role, text=text, after_step=0) for role, text in lines]
    evidence = Evidence("t", 0, "user_ended", [], conversation, {}, {})
    assert audit(user, evidence) == ([flag] if flag else [])
