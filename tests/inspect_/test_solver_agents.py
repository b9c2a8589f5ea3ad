"""Inspect's own solvers and agents, and a user's, playing episodes."""

import pytest

from orchestrator._episode.job import Job, Models
from orchestrator._errors import InputError
from orchestrator._inspect.agents.loading import load_agent
from orchestrator._packs.pack import Pack
from tests.support.cli import orchestrate, results
from tests.support.model_runs import FINISH, PAY, READ, evaluate
from tests.support.model_server import Call, Reply, call, http_error
from tests.support.packs import write_pack

AGENTS = '''
import contextlib
import sys

import anyio
from inspect_ai.agent import agent
from inspect_ai.model import execute_tools, get_model
from inspect_ai.solver import solver


@solver
def moody():
    """Behaves as the task's goal says."""

    async def solve(state, generate):
        goal = state.input_text
        if goal == "gives-up-waiting":
            await generate(state, tool_calls="single")
            with anyio.move_on_after(0.5):
                await generate(state)
            return state
        while goal.startswith("insists"):
            with contextlib.suppress(Exception):
                await generate(state)
        try:
            state = await generate(state)
        except Exception:
            if goal.startswith("rewraps"):
                raise RuntimeError("Something failed.") from None
            if not goal.startswith("swallows"):
                raise
        if goal == "raises":
            raise TimeoutError("A bug.")
        if goal == "exits":
            sys.exit(1)
        if goal == "hangs":
            await anyio.sleep_forever()
        return state

    return solve


@agent
def looping(tools):
    async def execute(state):
        """Call tools until the model answers."""
        while True:
            state.output = await get_model().generate(state.messages, tools)
            state.messages.append(state.output.message)
            if not state.output.message.tool_calls:
                return state
            state.messages.extend((await execute_tools(state.messages, tools)).messages)

    return execute
'''

REFUSED = [
    call("withdraw"),
    Call("deposit", "{"),
    call("deposit", account="a"),
    Call("deposit", '{"account": "a", "amount": NaN}'),
    call("deposit", account="\ud800", amount=5),
    call("pay \ud800"),
]
TOO_LONG = http_error(400, "This exceeds the context window.")

# What the model does after it has paid. Its last reply repeats.
COMMON = {
    "finishes": ([[FINISH], [PAY]], "terminal_tool"),
    "refused": ([[READ, *REFUSED, READ], [FINISH]], "terminal_tool"),
    "loops-on-refusals": ([[call("withdraw")]], "step_limit"),
    "loops-on-tokens": ([Reply(calls=[READ], tokens=(400_000, 1))], "token_limit"),
    "too-long": ([TOO_LONG], "context_limit"),
    "unreadable": ([[Call("deposit", "2026-13-45")]], "malformed_output"),
}
MOODS = {
    "answers": (["Paid."], "final_answer"),
    "raises": (["Paid."], "agent_crash"),
    "exits": (["Paid."], "agent_crash"),
    "hangs": (["Paid."], "time_limit"),
    "gives-up-waiting": ([Reply("Paid.", delay=60)], "final_answer"),
    "swallows-context": ([TOO_LONG], "context_limit"),
    "swallows-unreadable": ([[Call("deposit", "2026-13-45")]], "malformed_output"),
    "rewraps-context": ([TOO_LONG], "context_limit"),
    "insists-context": ([TOO_LONG], "context_limit"),
    "insists-after-the-end": ([[FINISH], [PAY]], "terminal_tool"),
}
OUTAGES = {
    f"{mood}-outage": ([http_error(503)], "provider_outage")
    for mood in ("swallows", "rewraps", "insists")
}
CASES = COMMON | MOODS | OUTAGES | {"submits": ([[call("submit", answer="Paid.")]], "final_answer")}
LIMITS = {"loops-on-refusals": {"steps": 3}, "hangs": {"seconds": 6}}


def respond(request):
    replies = [Reply("Paying.", [PAY]), *CASES[request.goal][0]]
    return replies[min(request.turn, len(replies) - 1)]


@pytest.fixture(scope="module")
def agents(tmp_path_factory):
    file = tmp_path_factory.mktemp("agents") / "mine.py"
    file.write_text(AGENTS)
    return file


@pytest.fixture(scope="module")
def runs(tmp_path_factory, agents):
    def play(agent, names, **options):
        flags = ("--agent", agent, "--model-retries", 0, "--attempts", 1)
        folder = tmp_path_factory.mktemp("solver")
        return evaluate(folder, respond, names, *flags, limits=LIMITS, **options)

    return {
        "solver": play(f"{agents}@moody", MOODS | OUTAGES | COMMON, expect=3),
        "agent": play(f"{agents}@looping", COMMON),
        "react": play("react", [*COMMON, "submits"]),
        "generate": play("generate", COMMON, model="openai/some-local-name"),
    }


KINDS = ["solver", "agent", "react", "generate"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", COMMON)
def test_every_kind_of_agent_plays_by_the_same_rules(runs, kind, name):
    assert runs[kind].outcome(name) == ("scored", COMMON[name][1], True, 1)


@pytest.mark.parametrize("kind", KINDS)
def test_calls_that_inspect_refuses_are_traced_in_order(runs, kind):
    assert runs[kind].calls("refused") == [
        ("deposit", True),
        ("balance", True),
        ("withdraw", False),
        *[("deposit", False)] * 4,
        ("pay \ufffd", False),
        ("balance", True),
        ("finish", True),
    ]
    assert runs[kind].calls("loops-on-refusals") == [("deposit", True), *[("withdraw", False)] * 2]


@pytest.mark.parametrize("name", MOODS)
def test_a_solvers_own_failure_is_scored(runs, name):
    assert runs["solver"].outcome(name) == ("scored", MOODS[name][1], True, 1)


@pytest.mark.parametrize("name", OUTAGES)
def test_an_outage_is_an_error_whatever_the_solver_makes_of_it(runs, name):
    assert runs["solver"].outcome(name) == ("error", "provider_outage", None, 1)


def test_what_the_agent_says_is_kept(runs):
    assert runs["solver"].said("answers") == ["Paying.", "Paid."]
    assert runs["react"].said("submits") == ["Paying.", "Paid."]


def test_a_solver_that_asks_for_a_missing_model_is_not_scored(tmp_path, agents):
    flags = ("--agent", f"{agents}@moody", "--runtime", "process", "--out", tmp_path / "run")
    done = orchestrate("eval", write_pack(tmp_path / "pack"), *flags, expect=3)
    assert "Add --model" in done.stderr
    assert [result["status"] for result in results(tmp_path / "run").values()] == ["error"]


def test_an_unknown_agent_is_bad_input(tmp_path):
    flags = ("--agent", "referense", "--runtime", "process", "--out", tmp_path / "run")
    done = orchestrate("eval", write_pack(tmp_path / "pack"), *flags, expect=2)
    assert "no such agent" in done.stderr and "reference" in done.stderr
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("spec", "source", "message"),
    [
        ("react", "", "needs a model"),
        ("nobody/nothing", "", "no such agent"),
        ("absent.py@x", "", "absent.py does not exist"),
        ("bad.py@mody", AGENTS, "moody"),
        ("bad.py", AGENTS, "as bad.py@NAME"),
        ("bad.py@x", "def (", "SyntaxError"),
        ("bad.py@x", "raise SystemExit(1)", "SystemExit"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_agent_is_explained(tmp_path, monkeypatch, spec, source, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)  # So that the path is restored afterwards.
    (tmp_path / "bad.py").write_text(source)
    no_model = Models(agent=None, users=[], judge=None)
    job = Job.model_construct(agent=spec, models=no_model)
    with pytest.raises(InputError, match=message):
        load_agent(job, Pack(str(write_pack(tmp_path / "pack"))))
