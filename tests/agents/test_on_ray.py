"""Functions and services, on a real Ray cluster and from a suite."""

import contextlib
import subprocess
import sys

import yaml

from tests.support.agent_runs import named_pack, write_agent
from tests.support.cli import environment, orchestrate, results
from tests.support.ray_cluster import RayCluster
from tests.support.services import Service

AGENT = """
import pathlib
from parts.amounts import AMOUNT

def play(seat):
    seat.call("deposit", account=pathlib.Path(__file__).with_name("account.txt").read_text(), amount=AMOUNT)
"""
SCRIPT = """
import sys, threading, orchestrator

def paying(amount):
    return lambda seat: seat.call("deposit", account="a", amount=amount)

options = {"runtime": "process", "ray": sys.argv[1]}
print(orchestrator.evaluate("pack", agent=paying(5), out="closure", **options).passed)
try:
    orchestrator.evaluate("pack", agent=paying(threading.Lock()), out="lock", **options)
except orchestrator.InputError as error:
    print(error)
"""


def test_a_file_a_service_and_a_closure_play_on_a_node(tmp_path):
    named_pack(tmp_path, ["a", "b"])
    file = write_agent(tmp_path, AGENT)
    file.with_name("account.txt").write_text("a")
    file.with_name("parts").mkdir()
    (file.parent / "parts/__init__.py").touch()
    (file.parent / "parts/amounts.py").write_text("AMOUNT = 5")
    (tmp_path / "script.py").write_text(SCRIPT)

    def answer(turn):
        turn.call("deposit", account="a", amount=5)
        return {"message": "Paid."}

    with Service(answer) as service, contextlib.closing(RayCluster()) as cluster:
        cluster.start(workers=1)
        agents = [
            {"agent": "agent/bot.py@play", "label": "file"},
            {"agent": service.url, "label": "service"},
        ]
        suite = {"name": "s", "packs": ["pack"], "models": agents, "runtime": "process"}
        (tmp_path / "suite.yaml").write_text(yaml.safe_dump(suite))
        env = {**cluster.env, "ORCHESTRATE_AGENT_TOKEN": "token-of-the-service"}
        flags = "--ray", cluster.address, "--night", "n", "--out", tmp_path / "suite"
        orchestrate("suite", tmp_path / "suite.yaml", *flags, env=env)
        command = [sys.executable, "script.py", cluster.address]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment(**env), capture_output=True, text=True
        )

    for label in ("file", "service"):
        found = results(tmp_path / f"suite/n/bank--{label}")
        assert [result["passed"] for result in found.values()] == [True, True]
    sent = {headers["Authorization"] for _, headers in service.requests}
    assert sent == {"Bearer token-of-the-service"}
    assert done.stdout.startswith("2\nagent: the function cannot be sent"), done.stderr
