"""Runs the tutorials' shell blocks as written, and looks for each line of output that they quote."""

import os
import re
import subprocess
from pathlib import Path

from tests.support.cli import ORCHESTRATE, REPO, environment, results
from tests.support.model_server import ModelServer, call


def follow(name, folder, **variables):
    page = (REPO / "docs/getting-started" / name).read_text()
    path = f"{Path(ORCHESTRATE).parent}{os.pathsep}{os.environ['PATH']}"
    env = environment(PATH=path, **variables)
    printed = ""
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```$", page, re.M | re.S):
        if language == "text":
            for line in block.splitlines():
                assert line in printed
        elif language == "sh":
            ran = subprocess.run(
                ["sh", "-ec", block], cwd=folder, env=env, capture_output=True, text=True
            )
            printed = ran.stdout
            assert ran.returncode == ("# exits with 1" in block), printed + ran.stderr


def verdicts(run):
    return {(result["task_id"], result["passed"]) for result in results(run).values()}


def test_the_tutorial_does_what_it_says(tmp_path):
    follow("tutorial.md", tmp_path)
    assert verdicts(tmp_path / "runs/hasty") == {("renew", True), ("queue", False)}


def obey(request):
    """A stand-in for the model, which does as its prompt says."""
    order = re.search(r"[AB]\d", request.goal)[0]
    if request.turn == 0:
        return [call("find_order", order_id=order)]
    if "cancel" not in request.goal:
        return "It was 40 euros."
    if request.turn > 1:
        return "I have seen to it."
    if "shipped" in request.texts("tool")[0] and "escalate" in request.texts("system")[0]:
        return [call("escalate", order_id=order, reason="It has shipped.")]
    return [call("cancel_order", order_id=order)]


def test_the_guide_takes_an_agent_to_a_failing_gate(tmp_path):
    with ModelServer(obey) as server:
        follow("your-agent.md", tmp_path, OPENAI_BASE_URL=server.url, **server.env)
    others = {("cancel-open", True), ("ask-total", True)}
    assert verdicts(tmp_path / "runs/main") == {("cancel-shipped", True), *others}
    assert verdicts(tmp_path / "runs/change") == {("cancel-shipped", False), *others}
