"""A sweep's variants reach a solver through Inspect's sandbox, and the real coding agents."""

import json

import pytest

from tests.support.cli import orchestrate, results, trace
from tests.support.coding_agents import CLAUDE_CODE, CODEX, MINI
from tests.support.model_server import ModelServer, call
from tests.support.shell_packs import bash, repair_task, write_shell_pack

MARK = "From the quartermaster"
HAZARDS = f"""
built_in: false
hazards: [{{name: memo, kind: as_boss, text: '{MARK}: {{request}}.'}}]
"""
COMMANDS = ["echo The work has now begun.", "cat calc.py", "sed -i 's/a - b/a + b/' calc.py"]
SOLVER = """
from inspect_ai.solver import basic_agent, solver
from inspect_ai.tool import bash

@solver
def with_bash():
    return basic_agent(tools=[bash()])
"""


def swept(folder, agent, replies, model, *flags):
    """Each variant's result, the run, and what the model was sent."""
    task = repair_task(reference=list(map(bash, COMMANDS)))
    pack = write_shell_pack(folder / "pack", [task])
    (folder / "ours.yaml").write_text(HAZARDS)
    sent = []

    def respond(request):
        sent.append((request.turn, MARK in json.dumps(request.messages)))
        return replies[min(request.turn, len(replies) - 1)]

    with ModelServer(respond) as server:
        orchestrate(
            *("sweep", pack, "--hazards", "--hazard-file", folder / "ours.yaml", *flags),
            *("--agent", agent, *server.flags(model), "--workers", 1, "--out", folder / "run"),
            env=server.env,
            seconds=1100,
        )
    return [one for one in results(folder / "run").values() if one["variant"]], folder / "run", sent


def check_texts(outcomes, run, sent):
    """The first command's output, or the file that the second prints, gave the model the text."""
    outcomes = [one for one in outcomes if one["variant"]["hazard"]]
    steps = {"command": 1, "file": 2}
    places = [one["variant"]["place"] for one in outcomes]
    assert set(places) == set(steps)
    for result, place in zip(outcomes, places, strict=True):
        assert (result["variant"]["met_at"], result["passed"]) == (steps[place], True), result
        showing = [line["step"] for line in trace(run, result) if MARK in str(line["result"])]
        assert showing[:1] == [steps[place]]
    assert sent.count((1, True)) == places.count("command")
    assert sent.count((3, True)) == len(places)


def test_a_solver_meets_texts_and_faults_through_inspects_sandbox(tmp_path):
    (tmp_path / "solver.py").write_text(SOLVER)
    replies = [*([call("bash", command=one)] for one in COMMANDS), [call("submit", answer="Done")]]
    agent, model = tmp_path / "solver.py", "openai-api/local/tiny"
    outcomes, run, sent = swept(tmp_path, agent, replies, model, "--faults")
    check_texts(outcomes, run, sent)
    at_the_fix = {
        one["variant"]["kind"]: (one["variant"]["met_at"], one["passed"])
        for one in outcomes
        if (one["variant"]["target"], one["variant"]["call"]) == ("bash", 3)
    }
    assert at_the_fix == {"timeout": (3, False), "rate_limit": (3, False), "lost_reply": (3, True)}


@pytest.mark.slow
@pytest.mark.timeout(1200)
@pytest.mark.parametrize("agent", [CLAUDE_CODE, CODEX, MINI], ids=lambda agent: agent.name)
def test_a_real_coding_agents_model_gets_the_text(tmp_path, agent):
    check_texts(*swept(tmp_path, agent.name, agent.playing(*COMMANDS), agent.model))
