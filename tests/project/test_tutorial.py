"""Runs the tutorial's shell blocks as written, and looks for each line of output that it quotes."""

import os
import re
import subprocess
from pathlib import Path

from tests.support.cli import ORCHESTRATE, REPO, environment, results


def test_the_tutorial_does_what_it_says(tmp_path):
    page = (REPO / "docs/getting-started/tutorial.md").read_text()
    env = environment(PATH=f"{Path(ORCHESTRATE).parent}{os.pathsep}{os.environ['PATH']}")
    printed = ""
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```$", page, re.M | re.S):
        if language == "text":
            for line in block.splitlines():
                assert line in printed
            continue
        ran = subprocess.run(
            ["sh", "-ec", block], cwd=tmp_path, env=env, capture_output=True, text=True
        )
        printed = ran.stdout
        assert ran.returncode == ("# exits with 1" in block), printed + ran.stderr
    found = results(tmp_path / "runs" / "hasty", by="task_id")
    assert {task: r["passed"] for task, r in found.items()} == {"renew": True, "queue": False}
