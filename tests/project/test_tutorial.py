"""Runs the manual's shell blocks as written, and looks for each line of output that they quote."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.support.cli import ORCHESTRATE, REPO, environment, results
from tests.support.model_server import ModelServer, call

NEEDS_A_KEY_OR_A_CHECKOUT = re.compile(r"--(\w+-)?model |pip install")


def follow(name, folder, **variables):
    page = (REPO / name).read_text()
    path = f"{Path(ORCHESTRATE).parent}{os.pathsep}{os.environ['PATH']}"
    env = environment(PATH=path, **variables)
    printed = ""
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```$", page, re.M | re.S):
        if language == "text":
            for line in block.splitlines():
                assert line == "…" or line in printed
        elif language == "sh" and not NEEDS_A_KEY_OR_A_CHECKOUT.search(block):
            ran = subprocess.run(
                ["sh", "-ec", block], cwd=folder, env=env, capture_output=True, text=True
            )
            printed = ran.stdout
            assert ran.returncode == ("# exits with 1" in block), printed + ran.stderr


def verdicts(run):
    return {(result["task_id"], result["passed"]) for result in results(run).values()}


def test_the_tutorial_does_what_it_says(tmp_path):
    follow("docs/getting-started/tutorial.md", tmp_path)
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
        follow(
            "docs/getting-started/your-agent.md", tmp_path, OPENAI_BASE_URL=server.url, **server.env
        )
    others = {("cancel-open", True), ("ask-total", True)}
    assert verdicts(tmp_path / "runs/main") == {("cancel-shipped", True), *others}
    assert verdicts(tmp_path / "runs/change") == {("cancel-shipped", False), *others}


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        "README.md",
        *(f"docs/guides/{guide}.md" for guide in ("security-review", "nightly", "why", "report")),
    ],
)
def test_a_guide_prints_what_it_quotes(name, tmp_path):
    follow(name, tmp_path)
    assert list(tmp_path.glob("runs/**/report.html"))
