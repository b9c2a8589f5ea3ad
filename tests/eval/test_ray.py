"""A run on a real Ray cluster that loses a node."""

import contextlib
import threading

import pytest
from inspect_ai.log import read_eval_log

from tests.support.cli import lines, orchestrate, read, results, start, trace, wait_for
from tests.support.engine import api, leftovers
from tests.support.model_server import KEY, ModelServer, call
from tests.support.packs import write_pack
from tests.support.ray_cluster import RayCluster

EPISODES = 30


def outcomes(run):
    return {
        name: (
            r["passed"],
            r["scores"],
            r["tokens"],
            [line["state_after_hash"] for line in trace(run, r)],
        )
        for name, r in results(run).items()
    }


@pytest.mark.slow
def test_a_lost_node_costs_no_episode_and_doubles_none(tmp_path):
    pack = write_pack(tmp_path / "pack", EPISODES)
    stalled, go_on, asked = set(), threading.Event(), []

    def respond(request):
        amount = int(request.texts("user")[0].split()[1])
        if request.turn == 0:
            asked.append(amount)
            return [call("deposit", account="a", amount=amount + (amount % 5 == 0))]
        # One episode of each node's batch is left half done.
        if amount in (3, EPISODES):
            stalled.add(amount)
            go_on.wait(300)
        return [call("finish")]

    run = tmp_path / "run"
    with ModelServer(respond) as server, contextlib.closing(RayCluster()) as cluster:
        victim, _ = cluster.start(workers=2)
        flags = [pack, *server.flags(), "--parallel", 16]
        # The driver needs no engine.
        env = {**server.env, **cluster.env, "DOCKER_HOST": f"unix://{tmp_path}/absent.sock"}
        driver = start("eval", *flags, "--ray", cluster.address, "--out", run, env=env)
        try:
            done = run / "results.jsonl"
            wait_for(
                lambda: (
                    driver.poll() is not None
                    or (len(stalled) == 2 and done.read_bytes().count(b"\n") == EPISODES - 2)
                ),
                400,
            )
            cluster.kill(victim)
            go_on.set()
            _, said = driver.communicate(timeout=400)
        finally:
            go_on.set()
            driver.kill()
        assert driver.returncode == 0, said
        assert len(asked) == EPISODES + 1
        for file in [*run.rglob("*"), *cluster.home.rglob("*.log"), *cluster.home.rglob("*.out")]:
            assert not file.is_file() or KEY.encode() not in file.read_bytes(), file
        orchestrate(
            "eval", *flags, "--runtime", "process", "--out", tmp_path / "alone", env=server.env
        )

    assert len(lines(run / "results.jsonl")) == EPISODES
    assert outcomes(run) == outcomes(tmp_path / "alone")
    assert read(run, "summary")["passed"] == 24
    assert len(list(run.glob("episodes/*/attempts.jsonl"))) == 1
    assert {read_eval_log(str(log)).status for log in run.glob("logs/*.eval")} == {"success"}
    assert api().inspect_image(read(run, "manifest")["image"])
    wait_for(lambda: not leftovers(read(run, "manifest")["run_id"]))
