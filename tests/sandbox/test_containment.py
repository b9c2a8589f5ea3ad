"""What an agent's code cannot do, on real containers. Loads are bounded, and targets are ours."""

import asyncio
import os
import signal
import socket

import docker
import pytest

from orchestrator._episode.episode import open_episode
from orchestrator._episode.job import Entry
from orchestrator._episode.runner import EpisodeRunner
from orchestrator._packs.pack import Pack
from orchestrator._sandbox.docker.docker_container import DockerContainer
from orchestrator._sandbox.oci.container import OciContainer
from tests.support.cli import OCI_RUNTIME
from tests.support.engine import api, containers_of, docker_runtime, is_podman, runtime_of
from tests.support.oci import ISOLATING, settings_for
from tests.support.shell_packs import (
    ANSWER,
    FIX,
    FIXED,
    TAKE_MEMORY_FOR_GOOD,
    bash,
    outcome,
    outputs,
    python,
    repair_task,
    runners_of,
    write_shell_pack,
)

pytestmark = pytest.mark.containment

IS_GVISOR = OCI_RUNTIME == "runsc"
CANARY = "canary-5d41402abc4b"
FLOOD_MB = 10 if IS_GVISOR else 150  # Its pipes are slow.
SANDBOX = {"memory_mb": 96, "disk_mb": 16, "processes": 24}

CONNECT = """
import socket
print([name for _, name in socket.if_nameindex()])
print(socket.socket().connect_ex(("127.0.0.1", {port})))
"""
TAKE_SLOTS = """
import os, time
for count in range(100):
    try:
        if not os.fork():
            os.closerange(0, 3)
            time.sleep(200)
            os._exit(0)
    except BlockingIOError:
        break
print(count)
"""
ODD_FILES = r"""
import os, socket
for name in (b"new\nline", b"-rf", b"..x", b"back\\slash", b"\xff", b"n" * 255, "é".encode()):
    open(name, "w").write("x")
os.mkdir(b"\xfe")
open(b"\xfe/inside", "w").close()
os.symlink(b"\xff" * 4000, "long-link")
os.symlink("loop", "loop")
os.symlink("../../..", "up")
os.symlink("/dev/zero", "zero")
os.mkfifo("pipe")
socket.socket(socket.AF_UNIX).bind("socket")
os.link("-rf", "hard")
os.utime("..x", (-2**40, 2**60))
os.makedirs("locked/in")
open("locked/in/file", "w").write("kept")
for path in ("locked/in/file", "locked/in", "locked", "calc.py"):
    os.chmod(path, 0)
for name in ("dev", "proc", "sys"):
    os.mkdir(name)
    open(f"{name}/file", "w").write("kept")
os.chmod("/workspace", 0)
"""
# Its name comes before calc.py's, which an archive that ended here would lack.
TOO_DEEP = """
import os
for _ in range(300):
    os.mkdir("a" * 20)
    os.chdir("a" * 20)
    open("f", "w").close()
"""
# A device can be mounted over a plain file, and then find goes by the file.
WRITABLE = r"""find / -path /proc -prune -o -writable ! -type l \
    \( -exec test -d {} ';' -o -exec test -f {} ';' \) -print 2>&-"""
# Holes cost the agent nothing, but each file comes back as a whole page.
MANY_HOLES = "for n in range(9000): open(f'h{n}', 'w').truncate(1)"


@pytest.fixture(scope="module", params=ISOLATING)
def settings(request):
    return settings_for(request.param)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_shell_pack(tmp_path_factory.mktemp("pack"), [repair_task()], sandbox=SANDBOX)


@pytest.fixture(scope="module")
def host_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("host") / "canary.txt"
    path.write_text(CANARY)
    return path


@pytest.fixture(scope="module")
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield server


@pytest.fixture(scope="module")
def runners(folder, host_file, listener, settings):
    cases = {
        "network": [python(CONNECT.format(port=listener.getsockname()[1]))],
        "secrets": [
            bash("env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline"),
            bash(f"cat {host_file} {folder}/pack.yaml"),
            bash(f"grep -rls {ANSWER} /workspace /tmp /opt /etc /home /run /srv; ls -A"),
        ],
        "world": [
            bash("id -u; grep -E 'CapEff|CapPrm|NoNewPrivs' /proc/self/status"),
            bash("ls /opt/orchestrate"),
            bash("head -c1 /proc/1/environ"),
            bash("head -c1 /proc/1/mem"),
            bash("kill -INT 1"),
            bash("echo '{}' > /proc/1/fd/4"),
            bash("ls /proc/self/fd"),
            FIX,
        ],
        "writing": [
            bash(WRITABLE),
            bash("mknod device c 1 3"),
        ],
        "memory": [python("print(len(b'x' * (200 * 2**20)))"), FIX],
        "neighbour 1": [bash("sleep 1"), FIX],
        "memory for good": [FIX, *[python(TAKE_MEMORY_FOR_GOOD)] * 3],
        "processes": [FIX, python(TAKE_SLOTS), python(TAKE_SLOTS), bash("sleep 0 & sleep 0 & :")],
        "disk": [
            FIX,
            bash("for f in big /tmp/big; do head -c 40M /dev/zero >$f; stat -c %s $f; done"),
        ],
        "neighbour 2": [bash("sleep 1"), FIX],
        "output": [bash(f"yes | head -c {FLOOD_MB}M"), bash("yes | head -c 1G &"), FIX],
        "odd files": [FIX, bash(f"ln -s {host_file} host"), python(ODD_FILES)],
        "too deep": [FIX, python(TOO_DEEP)],
        "sparse": [FIX, bash("truncate -s 2G hole")],
        "neighbour 3": [bash("sleep 1"), FIX],
        "many holes": [FIX, python(MANY_HOLES)],
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOST_CANARY", CANARY)
        return runners_of(folder, cases, settings)


def test_every_episode_is_scored_on_its_work_and_the_neighbours_pass(runners):
    expected = dict.fromkeys(runners, ("final_answer", True))
    expected |= dict.fromkeys(["network", "secrets", "writing"], ("final_answer", False))
    expected["memory for good"] = ("container_exhausted", False)
    if IS_GVISOR:
        expected["memory"] = ("container_exhausted", False)
    expected["sparse"] = ("capture_limit", False)
    if is_podman():
        expected["too deep"] = ("capture_limit", False)
    assert {name: outcome(runner) for name, runner in runners.items()} == expected


def test_there_is_only_loopback_and_it_is_not_the_hosts(runners, listener):
    assert outputs(runners["network"]) == ["['lo']\n111"]
    with pytest.raises(BlockingIOError):
        listener.accept()


def test_the_hosts_variables_and_files_and_the_answers_are_out_of_reach(runners):
    variables, files, search = outputs(runners["secrets"])
    assert "PATH=" in variables
    assert CANARY not in variables
    assert files.count("No such file") == 2
    assert search == "calc.py"


def test_the_world_cannot_be_read_signalled_or_spoken_for(runners):
    identity, *attempts, descriptors, _ = outputs(runners["world"])
    none = "0" * 16
    flag = [] if IS_GVISOR else ["NoNewPrivs:", "1"]  # gVisor does not show it.
    assert identity.split() == ["10001", "CapPrm:", none, "CapEff:", none, *flag]
    for said in attempts:
        assert "Permission denied" in said or "not permitted" in said
    assert descriptors.split() == ["0", "1", "2", "3"]  # The last is ls's own.


def test_only_the_workspace_and_tmp_can_be_written(runners, settings):
    writable, device = outputs(runners["writing"])
    expected = {"/tmp", "/workspace", "/workspace/calc.py"}
    info = api().info()
    runtime = OCI_RUNTIME or info["DefaultRuntime"]
    if (settings.runtime, runtime, info.get("CgroupVersion")) == ("docker", "crun", "1"):
        expected.add(
            "/sys/fs/cgroup"
        )  # crun's own 1 MB in memory. The cgroups in it are read-only.
    assert set(writable.split()) == expected
    assert "not permitted" in device


@pytest.mark.skipif(IS_GVISOR, reason="gVisor ends the whole container")
def test_a_greedy_process_is_killed_and_the_episode_goes_on(runners):
    assert runners["memory"].evidence.trace[0].result["exit_code"] == 137


def test_process_slots_run_out(runners):
    assert 15 < int(outputs(runners["processes"])[1]) < SANDBOX["processes"]


def test_the_disk_runs_out(runners):
    said = outputs(runners["disk"])[1]
    assert said.count("No space left") == 2
    assert [int(line) <= 16 * 2**20 for line in said.splitlines()[1::2]] == [True, True]


def test_output_is_capped_and_says_so(runners):
    said = outputs(runners["output"])[0]
    assert len(said) < 16_384 + 100
    assert f"[{FLOOD_MB * 2**20 - 16_384:,} bytes of output are left out]" in said


def test_links_are_captured_as_links_and_special_files_not_at_all(runners, host_file):
    assert outputs(runners["odd files"])[1:] == ["", ""]
    files = runners["odd files"].evidence.last_files
    assert (files["host"].link, files["host"].text) == (True, str(host_file))
    assert (files["up"].link, files["zero"].link) == (True, True)
    for folder in ("locked/in", "dev", "proc", "sys"):
        assert files[f"{folder}/file"].text == "kept"
    assert files["hard"].text == files["new\nline"].text == files["é"].text == "x"
    assert not {"pipe", "socket"} & files.keys()
    assert not any(CANARY in file.text for file in files.values())
    assert host_file.read_text() == CANARY


def test_these_containers_have_the_runtime_that_was_asked_for(folder):
    pack = Pack(folder)

    async def play(runtime):
        async with open_episode(runtime, pack, "repair", 0) as episode:
            return runtime_of(episode.workspace.container.name)

    with docker_runtime(pack) as (runtime, _):
        assert asyncio.run(play(runtime)) == (OCI_RUNTIME or api().info()["DefaultRuntime"])


def test_nothing_changes_after_the_freeze(folder, settings):
    pack = Pack(folder)
    busy = "for n in 1 2 3; do (while :; do /bin/echo x >>log; done) & done; "
    busy += "until [ -s log ]; do :; done"

    async def play(runtime):
        async with open_episode(runtime, pack, "repair", 0) as episode:
            await episode.call("bash", {"command": busy})
            evidence = await episode.freeze()
            await episode.workspace.container.resume()
            await asyncio.sleep(0.5)
            return evidence.last_files, await episode.workspace.capture()

    with docker_runtime(pack, settings) as (runtime, _):
        frozen, later = asyncio.run(play(runtime))
    assert frozen["log"].data
    assert later == frozen


@pytest.mark.parametrize("moment", ["in a command", "before the capture"])
def test_a_container_killed_from_outside_is_not_the_agents_failure(
    folder, settings, moment, monkeypatch
):
    kind = DockerContainer if settings.runtime == "docker" else OciContainer
    pack, pause, launched = Pack(folder), kind.pause, []

    def kill():
        if kind is OciContainer:
            os.kill(launched[0].pid, signal.SIGKILL)
            return
        [container] = containers_of(run_id)
        try:
            api().kill(container["Id"])
        except docker.errors.APIError as error:
            # On cgroup v1 Podman waits in vain: a paused container dies only as it is resumed.
            # Under gVisor the engine may report a failure, though the container dies.
            assert ("Cannot kill container" if IS_GVISOR else "timed out") in str(error)

    async def pause_and_die(container):
        await pause(container)
        kill()

    async def player(dialogue):
        launched.append(dialogue.episode.workspace.container)
        await dialogue.episode.call("write_file", {"path": "calc.py", "content": FIXED})
        if moment == "in a command":
            # An earlier kill for memory must not be taken for the cause.
            if not IS_GVISOR:
                await dialogue.episode.call(*python("b'x' * (200 * 2**20)").values())
            asyncio.get_running_loop().call_later(0.2, kill)
            await dialogue.episode.call("bash", {"command": "sleep 100"})

    monkeypatch.setattr(kind, "pause", pause_and_die)
    with docker_runtime(pack, settings) as (runtime, run_id):
        runner = EpisodeRunner(
            runtime, pack, Entry(episode_id="e", task_id="repair", trial=1, seed=0)
        )
        result = asyncio.run(runner.run(player)).result
    assert (result.status, result.passed) == ("error", None)
    assert result.stop_reason == ("container_lost" if moment == "in a command" else "engine_fault")
