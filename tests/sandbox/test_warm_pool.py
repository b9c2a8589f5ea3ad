"""Containers that start ahead of their episodes."""

import asyncio
import json
import threading

from orchestrator._episode.episode import open_episode
from orchestrator._packs.pack import Pack
from tests.support.cli import orchestrate, results, wait_for
from tests.support.engine import api, containers_of, docker_runtime, leftovers
from tests.support.model_runs import FINISH, PAY
from tests.support.model_server import ModelServer
from tests.support.packs import deposit_task, write_pack


def test_a_warm_container_is_no_episode_in_flight_and_none_is_left(tmp_path):
    pack, run = write_pack(tmp_path / "pack", [deposit_task("pay")]), tmp_path / "run"
    full, seen = threading.Event(), []

    def run_id():
        return json.loads((run / "manifest.json").read_text())["run_id"]

    def count_containers():
        wait_for(lambda: len(containers_of(run_id(), status="running")) == 9)
        seen.append(len(list((run / "episodes").iterdir())))
        full.set()

    gathering = threading.Barrier(8, count_containers, timeout=200)

    def respond(request):
        if not full.is_set():
            gathering.wait()
        return [PAY, FINISH]

    with ModelServer(respond) as server:
        flags = ("--trials", 10, "--parallel", 8, "--out", run, *server.flags())
        orchestrate("eval", pack, *flags, env=server.env)

    assert (seen, server.peak) == ([8], 8)
    # A container that had served before would hold two deposits.
    assert [(r["passed"], r["attempts"]) for r in results(run).values()] == [(True, 1)] * 10
    assert not leftovers(run_id())


def test_a_warm_container_that_died_costs_no_episode_and_an_unused_one_goes(tmp_path):
    pack = Pack(write_pack(tmp_path, [deposit_task("pay")]))

    async def play(runtime):
        async with open_episode(runtime, pack, "pay", 0) as episode:
            return await episode.call("balance", {"account": "a"})

    with docker_runtime(pack) as (runtime, run_id):
        runtime.expect(pack.file.sandbox, episodes=2, at_once=8)
        wait_for(lambda: len(containers_of(run_id, status="running")) == 2)
        for container in containers_of(run_id):
            api().kill(container)
        wait_for(lambda: not leftovers(run_id))

        assert asyncio.run(play(runtime)).error is None
        wait_for(lambda: len(containers_of(run_id, status="running")) == 1)
        runtime.close()
        wait_for(lambda: not leftovers(run_id))
