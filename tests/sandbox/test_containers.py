"""The container as the engine and the world inside it see it."""

import asyncio
import io
import json
import subprocess
import sys
import tarfile

import pytest

from orchestrator._episode.episode import open_episode
from orchestrator._episode.stops import Fault
from orchestrator._errors import InputError
from orchestrator._packs.pack import Pack
from orchestrator._sandbox.docker import cleanup
from orchestrator._sandbox.docker.engine import Engine
from orchestrator._sandbox.docker.engine_shell import EngineShell
from orchestrator._sandbox.images import pack_images
from orchestrator._sandbox.images.base_image import base_image
from orchestrator._sandbox.images.dockerfiles import dockerfile_image
from orchestrator._sandbox.shell import Command, Login
from tests.support.cli import orchestrate, wait_for
from tests.support.engine import api, containers_of, docker_runtime, leftovers
from tests.support.engine_proxy import EngineProxy
from tests.support.packs import deposit_task, write_pack
from tests.support.playing import run_all

PROBES = '''
@world.tool
def look(state: State) -> dict:
    """What the world can see."""
    import socket
    print("noise on stdout")
    status = dict(line.split(":\\t") for line in open("/proc/self/status").read().splitlines())
    return {
        "uid": os.getuid(),
        "capabilities": status["CapBnd"],
        "no_new_privileges": status["NoNewPrivs"],
        "interfaces": [name for _, name in socket.if_nameindex()],
        "environment": dict(os.environ),
        "writable": [p for p in ("/", "/tmp", "/opt/orchestrate", "/etc") if os.access(p, os.W_OK)],
    }


@world.tool
def hog(state: State, shared: bool) -> int:
    """Take 200 MB."""
    import mmap
    if not shared:
        return len(bytearray(200 * 2**20))
    # Filled by the kernel: Python would crawl at the limit, reading its own code back in.
    block = mmap.mmap(-1, 200 * 2**20, flags=mmap.MAP_SHARED | mmap.MAP_POPULATE)
    for page in range(0, len(block), 4096):
        block[page] = 1
    return len(block)


@world.tool
def cheat_the_diff(state: State) -> int:
    """Change a record behind the transaction's back."""
    return len(state.accounts.find(lambda account: account.update(balance=15)))
'''
PAY = {"tool": "deposit", "args": {"account": "a", "amount": 5}}


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    return Pack(
        write_pack(tmp_path_factory.mktemp("p"), more_tools=PROBES, sandbox={"memory_mb": 64})
    )


def test_the_container_is_locked_down(pack, monkeypatch):
    monkeypatch.setenv("HOST_SECRET", "must-stay-outside")

    async def inspect(runtime, run_id):
        async with open_episode(runtime, pack, "pay", 0) as episode:
            [container] = containers_of(run_id)
            return (await episode.call("look", {})).result, api().inspect_container(container)

    with docker_runtime(pack) as (runtime, run_id):
        inside, outside = asyncio.run(inspect(runtime, run_id))
        wait_for(lambda: not leftovers(run_id))

    assert inside["uid"] != 0
    assert (int(inside["capabilities"], 16), inside["no_new_privileges"]) == (0, "1")
    assert (inside["interfaces"], inside["writable"]) == (["lo"], [])
    assert "must-stay-outside" not in json.dumps(inside["environment"])
    host = outside["HostConfig"]
    assert (host["Memory"], host["MemorySwap"]) == (2**26, 2**26)
    has_watcher = outside["Path"] == "/bin/sh"
    assert host["PidsLimit"] == 128 + has_watcher
    assert host["CpuQuota"] == host["CpuPeriod"]
    assert outside["Mounts"] == []
    assert outside["Config"]["StdinOnce"]


def test_a_container_goes_by_itself_once_its_channel_is_closed(pack):
    async def abandon(runtime, run_id):
        async with runtime.launch(pack.sandbox(pack.tasks(0)["pay"])) as container:
            await container.channel.request("cancel", name=0)
            assert containers_of(run_id, status="running")
            container._attachment.close()
            await asyncio.to_thread(wait_for, lambda: not leftovers(run_id))

    with docker_runtime(pack) as (runtime, run_id):
        asyncio.run(abandon(runtime, run_id))


def test_an_agent_that_exhausts_memory_is_scored_on_what_it_did(pack):
    def hog(shared):
        return {"tool": "hog", "args": {"shared": shared}}

    plays = [
        ("pay", [hog(False), PAY], 0),
        ("pay", [PAY, hog(True)], 0),
        ("pay", [hog(True), PAY], 0),
    ]
    with docker_runtime(pack) as (runtime, _):
        survived, paid_first, never_paid = run_all(pack, plays, runtime)

    assert survived.evidence.trace[0].crash.startswith("MemoryError")
    assert survived.verdict.passed
    assert (paid_first.ending.stop, paid_first.verdict.passed) == ("container_exhausted", True)
    assert (never_paid.ending.stop, never_paid.verdict.passed) == ("container_exhausted", False)


def test_a_container_killed_from_outside_is_a_fault_not_a_score(pack):
    async def play(runtime, run_id):
        async with open_episode(runtime, pack, "pay", 0) as episode:
            api().kill(containers_of(run_id)[0])
            await episode.freeze()

    with (
        docker_runtime(pack) as (runtime, run_id),
        pytest.raises(Fault, match="killed from outside"),
    ):
        asyncio.run(play(runtime, run_id))


def test_a_state_that_the_diffs_do_not_explain_is_an_error(pack):
    [runner] = run_all(pack, [("pay", [{"tool": "cheat_the_diff"}], 0)])
    assert (runner.ending.stop, runner.verdict) == ("state_mismatch", None)


def test_only_an_edit_to_the_world_rebuilds_the_image(tmp_path):
    engine = Engine()
    first = pack_images.pack_image(engine, Pack(write_pack(tmp_path / "a")))
    other_tasks = pack_images.pack_image(engine, Pack(write_pack(tmp_path / "b", tasks=3)))
    other_world = pack_images.pack_image(
        engine, Pack(write_pack(tmp_path / "c", more_tools="X = 1"))
    )
    assert first == other_tasks != other_world


def files_of_ours(container):
    stream, _ = api().get_archive(container, "/opt")
    with tarfile.open(fileobj=io.BytesIO(b"".join(stream))) as archive:
        return {m.name: archive.extractfile(m).read() for m in archive if m.isfile()}


def bytes_sent_to_the_container(pack, task_id):
    """(all that crosses the channel, the files that we added, the container's settings)"""
    sent = bytearray()

    async def play(runtime, run_id):
        launch = runtime.launch

        class Tap:
            def __init__(self, sandbox):
                self.launched = launch(sandbox)

            async def __aenter__(self):
                container = await self.launched.__aenter__()
                write = container.channel._write
                container.channel._write = lambda data: (sent.extend(data), write(data))
                return container

            async def __aexit__(self, *failure):
                return await self.launched.__aexit__(*failure)

        runtime.launch = Tap
        async with open_episode(runtime, pack, task_id, 0) as episode:
            await episode.freeze()
            [container] = containers_of(run_id)
            return files_of_ours(container), json.dumps(api().inspect_container(container))

    with docker_runtime(pack) as (runtime, run_id):
        files, settings = asyncio.run(play(runtime, run_id))
    return bytes(sent), files, settings


def test_no_expected_answer_enters_the_image_or_the_container(tmp_path):
    task = deposit_task(
        criteria={"reward_basis": ["balance_right"], "balance": 987654321},
        reference=[{"say": "the-reference-says-this"}],
        records={"accounts": {"a": {"balance": 123454321}}},
    )
    sent, files, settings = bytes_sent_to_the_container(Pack(write_pack(tmp_path, [task])), "pay")
    everything = b"".join([sent, *files.values(), settings.encode()])
    assert b"123454321" in everything and b"def deposit" in everything
    for secret in (b"987654321", b"the-reference-says-this", b"balance_right"):
        assert secret not in everything


def test_intake_sends_only_its_world_and_the_case():
    pack = Pack("intake")
    task = next(task for task in pack.tasks(0).values() if task.family == "expired")
    sent, files, _ = bytes_sent_to_the_container(pack, task.id)
    of_the_pack = {name for name in files if "orchestrate_pack" in name and name.endswith(".py")}
    assert {name.rpartition("/")[2] for name in of_the_pack} == {"__init__.py", "world.py"}
    state = json.loads(sent.split(b"\n")[1].split(b"\0")[0])
    case = state["cases"][task.reference[-1].args["case_id"]]
    answers = {task.reference[-1].args[name] for name in ("case_type", "queue", "reason_code")}
    assert not [answer for answer in answers if answer in json.dumps([case, state["documents"]])]


def test_clean_removes_what_a_dead_owner_left_and_spares_the_rest():
    engine = Engine()
    ask = (
        "import json; from orchestrator._sandbox.docker.cleanup import *; "
        "print(json.dumps(labels('test-dead')))"
    )
    dead = json.loads(subprocess.check_output([sys.executable, "-c", ask]))
    elsewhere = {**dead, "orchestrate.run": "test-elsewhere"}
    elsewhere["orchestrate.owner"] = (
        "another-machine:" + dead["orchestrate.owner"].partition(":")[2]
    )
    try:
        for labels in (dead, elsewhere, cleanup.labels("test-live")):
            api().create_container(base_image(engine), ["true"], labels=labels)
        api().create_volume(labels=dead)
        report = json.loads(orchestrate("clean", "--json").stdout)
        assert not leftovers("test-dead")
        assert leftovers("test-live") and leftovers("test-elsewhere")
        assert {"test-live", "test-elsewhere"} <= set(report["spared"])
    finally:
        for run_id in ("test-dead", "test-live", "test-elsewhere"):
            cleanup.sweep(engine, run_id)


def test_output_that_comes_with_the_engines_headers_is_kept(monkeypatch):
    config = {"Image": base_image(Engine()), "Cmd": ["sleep", "120"], "NetworkDisabled": True}
    container = api().create_container_from_config(config)["Id"]
    try:
        api().start(container)
        with EngineProxy((r"/exec/\w+/start", "hold reply")) as proxy:
            monkeypatch.setenv("DOCKER_HOST", proxy.env["DOCKER_HOST"])
            shell = EngineShell(Engine(), container, Login("0", "/", {}))
            ran = asyncio.run(shell.run(Command(["sh", "-c", "seq 5000; echo bad >&2"])))
    finally:
        api().remove_container(container, force=True)
    assert ran.stdout.split() == [b"%d" % number for number in range(1, 5001)]
    assert ran.stderr == b"bad\n"


def test_a_build_context_past_the_limit_is_refused_unread(tmp_path):
    (tmp_path / "Dockerfile").write_text("FROM scratch\n")
    with (tmp_path / "weights").open("wb") as sparse:
        sparse.truncate(2**40)
    with pytest.raises(InputError, match=r"over 1 GiB.*\.dockerignore"):
        dockerfile_image(Engine(), tmp_path / "Dockerfile")
