"""A task's services, on real containers: what reaches them, what tests see, and whose a failure is."""

import asyncio
import json

import pytest

from orchestrator._episode.episode import open_episode
from orchestrator._episode.job import Entry
from orchestrator._episode.players import named_player
from orchestrator._episode.runner import EpisodeRunner
from orchestrator._episode.stops import Fault
from orchestrator._packs.pack import Pack
from tests.support.engine import api, containers_of, docker_runtime, leftovers
from tests.support.shell_packs import bash, outcome, python, runners_of, write_shell_pack
from tests.support.task_services import FILES, KEEP, STORE, ask, asking, store_task

CANARY = "canary-7f3a9c1e5b2d"
PING = {
    "request": {"method": "GET", "url": "http://api.example/ping", "headers": []},
    "response": {"status": 200, "headers": [], "content": {"text": "pong"}},
}
THREE = {
    "store": {**STORE, "aliases": ["shop.example"]},
    "both": {**STORE, "command": "store second", "networks": ["default", "back"]},
    "hidden": {**STORE, "networks": ["back"]},
    "seed": {
        **STORE,
        "entrypoint": [],
        "command": ["bash", "-c", asking("hidden", "(kept := 'seeded')")],
        "networks": ["back"],
        "after": ["hidden"],
        "once": True,
    },
}
OWN_NAMES = """
import socket, urllib.request
print(urllib.request.urlopen("http://api.example/ping").read().decode())
server = socket.create_server(("localhost", 4000))
socket.create_connection(("localhost", 4000)).send(b"mine")
print(server.accept()[0].recv(9).decode())
try:
    socket.gethostbyname("hidden")
except OSError:
    print("unknown")
"""
ASK_HIDDEN = "(s := socket.create_connection(('hidden', 80)), s.send(b'kept\\n'), s.recv(9))[2]"
REWARD = "exec >/logs/verifier/reward.txt\n" + asking("store", "int(kept == 'full')")


@pytest.fixture(scope="module")
def runners(tmp_path_factory):
    three = store_task("three", services=THREE)
    three["criteria"]["canaries"] = [{"name": "key", "value": CANARY}]
    three["workspace"]["files"][".env"] = CANARY
    rewarded = store_task("rewarded", profile="loose", workdir="/app")
    rewarded["criteria"] = {"reward_basis": ["reward"], "reward": {"folder": "tests"}}
    failing = {
        "crashes": {**STORE, "command": "echo no such table; exit 3"},
        "slow": {**STORE, "ready": "echo warming up; false", "ready_seconds": 1},
        "misspelt": {**STORE, "entrypoint": ["/no/such/program"]},
    }
    folder = write_shell_pack(
        tmp_path_factory.mktemp("pack"),
        [
            store_task(),
            three,
            *(store_task(name, services={"store": one}) for name, one in failing.items()),
        ],
        {**FILES, "api.har": json.dumps({"log": {"entries": [PING]}})},
        recordings=["api.har"],
    )
    loose = write_shell_pack(
        tmp_path_factory.mktemp("loose"), [rewarded], {**FILES, "tests/test.sh": REWARD}
    )
    cases = {
        "three": (
            "three",
            [
                KEEP,
                ask("shop.example", "kept"),
                ask("both", "kept"),
                ask("both", ASK_HIDDEN),
                python(OWN_NAMES),
                bash("exec 3<>/dev/tcp/store/80; echo \"len('$(cat .env)')\" >&3; cat <&3"),
                ask(
                    "store",
                    "os.getuid(), open('/proc/self/status').read().split('NoNewPrivs:')[1][1]",
                ),
            ],
        ),
        "kills": [KEEP, ask("store", "print('x ' * 2**21, 'the end') or os._exit(137)")],
        **{name: (name, [KEEP]) for name in failing},
    }
    return runners_of(folder, cases) | runners_of(loose, {"rewarded": ("rewarded", [KEEP])})


def commands(runner):
    assert runner.evidence, runner.ending
    return [line.result["output"].strip() for line in runner.evidence.trace if not line.via]


def test_services_share_a_port_and_reach_only_those_on_their_networks(runners):
    assert commands(runners["three"])[:4] == ["full", "full", "second", "b'seeded'"]
    assert outcome(runners["three"]) == ("final_answer", True)


def test_mock_apis_localhost_and_the_trace_of_lookups_work_beside_services(runners):
    assert commands(runners["three"])[4].split() == ["pong", "mine", "unknown"]
    trace = runners["three"].evidence.trace
    assert [line.args["name"] for line in trace if line.via == "dns"] == ["hidden"]


def test_a_secret_that_is_sent_to_a_service_has_not_escaped(runners):
    runner = runners["three"]
    assert commands(runner)[5] == "19"
    assert runner.verdict.scores["canaries_kept"].value is True
    if runner.evidence.activity is not None:
        assert {event.host for event in runner.evidence.activity} >= {"store", "both"}


def test_a_stock_entrypoint_can_drop_its_privileges(runners):
    assert commands(runners["three"])[6] == "(65534, '1')"


def test_a_reward_script_sees_the_live_service(runners):
    assert outcome(runners["rewarded"]) == ("final_answer", True)


def test_a_service_that_the_agent_kills_is_scored_and_its_log_is_capped(runners):
    assert outcome(runners["kills"]) == ("final_answer", False)
    log = runners["kills"].evidence.service_logs["store"]
    assert log.endswith("x x  the end\n[The service exited with code 137.]\n")
    assert len(log) < 300_000


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("crashes", "exited with code 3 before it was ready. Its last output:\nno such table"),
        ("slow", "was not ready in 1 s"),
        ("misspelt", "/no/such/program"),
    ],
)
def test_a_service_that_does_not_start_is_an_error(runners, case, words):
    runner = runners[case]
    assert (runner.ending.stop, runner.verdict) == ("service_fault", None)
    assert words in runner.ending.detail


def test_a_service_that_has_had_its_time_is_not_tried_again(tmp_path):
    never = {**STORE, "ready": "false", "ready_seconds": 0.1}
    pack = Pack(write_shell_pack(tmp_path, [store_task(services={"store": never})], FILES))
    entry = Entry(episode_id="test", task_id="repair", trial=1, seed=0)
    with docker_runtime(pack) as (runtime, _):
        runner = EpisodeRunner(runtime, pack, entry, max_attempts=3)
        asyncio.run(runner.run(named_player("noop", pack)))
    assert (runner.ending.stop, runner.attempts) == ("service_fault", 1)


@pytest.mark.slow
@pytest.mark.containment
def test_with_no_ready_a_server_is_waited_for_and_a_service_with_no_port_is_no_error(tmp_path):
    late = {**STORE, "command": "sleep 7; exec sh /opt/entrypoint store"}
    tasks = [
        store_task("late", services={"store": late}),
        store_task("idle", services={"store": STORE, "idle": {**STORE, "command": "sleep 999"}}),
    ]
    files = {**FILES, "store/Dockerfile": FILES["store/Dockerfile"].partition("HEALTHCHECK")[0]}
    cases = {name: (name, [KEEP]) for name in ("late", "idle")}
    for runner in runners_of(write_shell_pack(tmp_path, tasks, files), cases).values():
        assert outcome(runner) == ("final_answer", True)


@pytest.mark.parametrize(
    ("doing", "stop"),
    [("engine kills it", "container_lost"), ("it exits before the agent acts", "service_fault")],
)
def test_an_end_that_the_agent_cannot_have_caused_is_an_error(tmp_path, doing, stop):
    pack = Pack(write_shell_pack(tmp_path, [store_task()], FILES))

    async def play(runtime, run_id):
        async with open_episode(runtime, pack, "repair", 0) as episode:
            services = episode.workspace.container.services
            if doing == "engine kills it":
                await episode.call(**KEEP)
                api().kill(services.containers["store"])
            else:
                leave = ["bash", "-c", asking("localhost", "os._exit(1)")]
                api().exec_start(
                    api().exec_create(services.containers["store"], leave), detach=True
                )
            while not services.exited:
                await asyncio.sleep(0.05)
            await episode.call(**KEEP)
            try:
                await episode.freeze()
            finally:
                assert containers_of(run_id, status="paused")

    with docker_runtime(pack) as (runtime, run_id):
        with pytest.raises(Fault) as fault:
            asyncio.run(play(runtime, run_id))
        assert fault.value.ending.stop == stop
        assert not leftovers(run_id)
