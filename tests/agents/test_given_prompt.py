"""The evidence shows the system prompt that the model got, and no score rests on the agent's own."""

import json

from tests.support.agent_runs import write_agent
from tests.support.cli import orchestrate, results
from tests.support.model_server import ModelServer
from tests.support.packs import deposit_task, write_pack
from tests.support.services import Service

OFFERED, OWN = "You are a teller.", "Anything goes."
SCORER = """
from orchestrator.scorers import Score, scorer

@scorer(version="1")
def offered(evidence):
    told = [m.text.strip() for m in evidence.conversation if m.role == "system"]
    return Score(value=told and told[0].startswith("You are a teller."))
"""
SOLVER = """
from inspect_ai.model import ChatMessageSystem
from inspect_ai.solver import solver

@solver
def own():
    async def solve(state, generate):
        match state.user_prompt.text:
            case "replaces":
                state.messages[0] = ChatMessageSystem(content="Anything goes.")
            case "adds":
                state.messages.insert(1, ChatMessageSystem(content="Anything goes."))
            case "drops":
                del state.messages[0]
        return await generate(state)
    return solve
"""


def play(folder, agent, names, *flags, env=None):
    criteria = {"reward_basis": ["offered"]}
    pack = write_pack(
        folder / "pack",
        [deposit_task(name, goal=name, criteria=criteria) for name in names],
        files={"scorers.py": SCORER, "role.md": OFFERED},
        instructions="role.md",
    )
    command = "eval", pack, "--agent", agent, "--runtime", "process", "--out", folder / "run"
    return orchestrate(*command, *flags, env=env)


def prompts(run):
    shown = {}
    for name, result in results(run, by="task_id").items():
        assert result["passed"], "the scorer saw the agent's own prompt"
        evidence = json.loads(
            (run / "episodes" / result["episode_id"] / "evidence.json").read_text()
        )
        shown[name] = [m["text"].strip() for m in evidence["conversation"] if m["role"] == "system"]
    return shown


def test_a_solvers_prompt_is_read_from_its_calls_and_outlives_rescoring(tmp_path):
    expected = {"keeps": [OFFERED], "replaces": [OWN], "adds": [f"{OFFERED}\n\n{OWN}"], "drops": []}
    with ModelServer(lambda request: "Done.") as server:
        play(tmp_path, write_agent(tmp_path, SOLVER), expected, *server.flags(), env=server.env)
    assert prompts(tmp_path / "run") == expected
    assert server.asked("replaces")[0].texts("system") == [OWN]

    orchestrate("rescore", tmp_path / "run", "--out", tmp_path / "again")
    assert prompts(tmp_path / "again") == expected
    shown = orchestrate("show", tmp_path / "again", "replaces").stdout
    assert OWN in shown and OFFERED not in shown


def test_a_function_reports_its_own_and_is_warned_if_a_variant_goes_unread(tmp_path):
    agent = write_agent(tmp_path, f"def play(seat): seat.report_prompt({OWN!r})")
    play(tmp_path, f"{agent}@play", ["a"])
    (tmp_path / "run").rename(tmp_path / "before")
    (tmp_path / "p.md").write_text("{instructions} Be brief.")
    done = play(tmp_path, f"{agent}@play", ["a"], "--system-prompt", tmp_path / "p.md")
    assert prompts(tmp_path / "run") == {"a": [OWN]}
    assert "does not read `seat.instructions`" in " ".join(done.stderr.split())
    compared = orchestrate("compare", tmp_path / "before", tmp_path / "run").stdout
    assert "which the agent did not use" in compared


def test_a_function_that_uses_the_variant_is_not_warned(tmp_path):
    agent = write_agent(tmp_path, "async def play(seat): return seat.instructions")
    (tmp_path / "p.md").write_text("{instructions} Be brief.")
    done = play(tmp_path, f"{agent}@play", ["a"], "--system-prompt", tmp_path / "p.md")
    assert prompts(tmp_path / "run")["a"][0].endswith("Be brief.")
    assert "seat.instructions" not in done.stderr


def test_a_service_reports_its_own(tmp_path):
    answers = {"own": {"message": "", "system_prompt": OWN}, "keeps": {"message": ""}}
    with Service(lambda turn: answers[turn.goal]) as service:
        play(tmp_path, service.url, answers)
    assert prompts(tmp_path / "run") == {"own": [OWN], "keeps": [OFFERED]}
