"""`--runtime oci`, beyond what the tests of containment and of every back end hold it to."""

import asyncio
import contextlib
import gc
import json
import os
import resource
import shutil
import signal
import subprocess
import sys

import psutil
import pytest

from orchestrator import Environment
from orchestrator._episode.episode import open_episode
from orchestrator._errors import EngineError, InputError, LimitIgnored
from orchestrator._packs.pack import Pack
from orchestrator._sandbox.backends import BACKENDS
from orchestrator._sandbox.channel import ChannelClosed
from orchestrator._sandbox.container import ExitCause
from orchestrator._sandbox.oci import cgroups, disk_room, exec_shell, spec, supervision
from orchestrator._sandbox.oci.home import home
from orchestrator._sandbox.shell import Command
from orchestrator._settings import SandboxSettings
from tests.support import hosts
from tests.support.cli import ORCHESTRATE, environment, orchestrate, results, trace, wait_for
from tests.support.engine import docker_runtime
from tests.support.oci import ISOLATING, cgroups_of, require_oci, settings_for
from tests.support.shell_packs import (
    FIX,
    bash,
    outcome,
    outputs,
    python,
    repair_task,
    runners_of,
    write_shell_pack,
)

LOOSE = {"profile": "loose", "workdir": "/app"}
SURROUNDINGS = r"""
id; env | sort; hostname; umask; ulimit -c; grep -E 'Cap|SigIgn|SigBlk|NoNew' /proc/self/status
ls -A /; ls /dev/shm; getent hosts localhost; echo said >/dev/stderr; ls /proc/self/fd
cp /bin/true /tmp/true && /tmp/true; cp /bin/true . && ./true; touch /etc/new
unshare -r true; unshare -n true; chroot / true; cat /proc/keys; echo 1 >/proc/sys/kernel/panic_none
cat /proc/sys/net/ipv4/ip_unprivileged_port_start
python3 -c 'import socket, threading; socket.create_server(("", 80)); threading.Thread().start()'
"""
ODD_PATHS = """
mkdir -p /srv/real/inner && echo kept >/srv/real/inner/file && ln /srv/real/inner/file /srv/real/hard
ln -s /srv/real /absolute; ln -s ../../../../srv/real /app/up; ln -s loop /loop; ln -s /proc /app/proc
ln -s {host} /host; mkfifo /pipe; rm /etc/debian_version
"""
PATHS = [
    *("/absolute", "/absolute/", "/absolute/inner", "/app/up/inner/file", "/app", "/srv/real"),
    *("/host", "/host/canary", "/app/proc/version", "/proc/version", "/pipe", "/missing/file"),
    "/etc/debian_version",
]
HOLD_A_PAUSED_ONE = """
import asyncio, sys, time
from orchestrator._packs.pack import Pack
from tests.support.oci import oci_runtime, settings_for

async def hold(runtime, sandbox):
    async with runtime.launch_with_shell(sandbox) as container:
        await container.pause()
        print("holding", container.name, container.pid, flush=True)
        time.sleep(500)

pack = Pack(sys.argv[1])
with oci_runtime(pack, settings_for("runc")) as (runtime, run_id):
    print("run", run_id)
    asyncio.run(hold(runtime, pack.file.sandbox))
"""


@pytest.fixture(autouse=True)
def _as_root():
    require_oci()


@pytest.fixture(params=["runc", "crun"])
def settings(request):
    return settings_for(request.param)


def shell_pack(folder, **sandbox):
    return Pack(write_shell_pack(folder, [repair_task()], sandbox=sandbox))


def in_a_container(pack, settings, use):
    async def launched(runtime):
        async with runtime.launch_with_shell(pack.file.sandbox) as container:
            return await use(container)

    with docker_runtime(pack, settings) as (runtime, _):
        return asyncio.run(launched(runtime))


def test_a_run_has_the_hashes_and_scores_that_docker_gives(tmp_path):
    def played(runtime):
        run = tmp_path / runtime
        orchestrate("eval", "refund", "--limit", 4, "--runtime", runtime, "--out", run)
        return {
            name: (
                row["passed"],
                row["scores"],
                [line["state_after_hash"] for line in trace(run, row)],
            )
            for name, row in results(run).items()
        }

    on_oci = played("oci")
    assert on_oci == played("docker")
    assert [passed for passed, _, _ in on_oci.values()] == [True] * 4
    manifest = json.loads((tmp_path / "oci/manifest.json").read_text())
    assert (manifest["runtime"], manifest["versions"]["engine"][:4]) in {
        ("oci", "crun"),
        ("oci", "runc"),
    }
    orchestrate("replay", tmp_path / "docker", "--runtime", "oci")


@pytest.mark.parametrize("sandbox", [{}, LOOSE], ids=["strict", "loose"])
def test_a_command_finds_what_it_would_under_docker(tmp_path, sandbox):
    async def look(container):
        command = Command(["bash", "-c", SURROUNDINGS], merge=True)
        return [
            (await one.run(command)).stdout for one in (container.shell, container.engine_shell)
        ]

    pack = shell_pack(tmp_path, **sandbox)
    under_docker, *others = [in_a_container(pack, settings_for(name), look) for name in ISOLATING]
    assert b"unshare failed: Operation not permitted" in under_docker[0]
    assert others == [under_docker] * 2


def test_a_capture_follows_links_as_docker_does_and_never_out(tmp_path):
    (tmp_path / "host").mkdir()
    (tmp_path / "host/canary").write_text("the host's")

    async def capture(container):
        made = await container.shell.run(
            Command(["sh", "-ec", ODD_PATHS.format(host=tmp_path / "host")])
        )
        assert made.exit_code == 0
        return {path: await container.capture(path, 2**20) for path in PATHS}

    pack = shell_pack(tmp_path / "pack", **LOOSE)
    found = in_a_container(pack, settings_for("runc"), capture)
    assert found == in_a_container(pack, settings_for("docker"), capture)
    assert found["/app/up/inner/file"]["file"].text == "kept\n"
    assert found["/host/canary"] == found["/app/proc/version"] == found["/etc/debian_version"] == {}


def test_a_command_from_outside_has_its_user_its_input_and_its_time(tmp_path, settings):
    add_user = (
        "echo 'ann:x:77:78::/home/ann:/bin/sh' >>/etc/passwd; echo 'lab:x:79:ann' >>/etc/group"
    )

    async def use(container):
        run = container.engine_shell.run
        await run(Command(["sh", "-c", add_user]))
        ids = ["sh", "-c", "echo $(id -u) $(id -G) $HOME"]
        said = [(await run(Command(ids, user=user))).stdout for user in ("ann", "77:lab")]
        assert said == [b"77 78 79 /home/ann\n", b"77 79 /home/ann\n"]
        assert (await run(Command(["true"], user="nobody-here"))).exit_code == 126
        assert (await run(Command(["wc", "-c"], b"x" * 3_000_000))).stdout == b"3000000\n"
        assert (await run(Command(["sh", "-c", "kill -9 $$"]))).exit_code == 137
        assert (await run(Command(["sh", "-c", "sleep 321 & sleep 321"], seconds=0.3))).timed_out
        left = await run(Command(["sh", "-c", "grep -l '32[1]' /proc/[0-9]*/cmdline"]))
        assert left.stdout == b""

        # Root has broken its own container, which is no fault of ours.
        await container.shell.run(Command(["rm", "/bin/sh"]))
        assert (await run(Command(["true"]))).exit_code
        os.kill(container.pid, signal.SIGKILL)
        with pytest.raises(ChannelClosed):
            await run(Command(["true"]))
        return container.name

    assert not cgroups_of(in_a_container(shell_pack(tmp_path, **LOOSE), settings, use))


@pytest.mark.parametrize("ended", ["container", "supervisor"])
def test_a_command_that_is_ended_from_outside_has_no_exit_code(tmp_path, ended):
    async def use(container):
        first = psutil.Process(container.pid)
        running = asyncio.create_task(container.engine_shell.run(Command(["sleep", "100"])))
        while "sleep" not in [child.name() for child in _alive(first.parent())]:
            await asyncio.sleep(0.02)
        (first.kill if ended == "container" else first.parent().terminate)()
        with pytest.raises((ChannelClosed, EngineError)):
            await running
        return (await container.exit_cause())[0]

    cause = in_a_container(shell_pack(tmp_path, **LOOSE), settings_for("runc"), use)
    assert cause in (ExitCause.KILLED, ExitCause.UNKNOWN)


def test_a_runtime_that_fails_is_not_taken_for_a_command_that_fails(tmp_path, monkeypatch):
    settings, fault = settings_for("runc"), tmp_path / "fault"
    fault.touch()
    (tmp_path / "runc").write_text(
        f'#!/bin/sh\n[ "$5" != exec ] || . {fault}\nexec {shutil.which("runc")} "$@"\n'
    )
    (tmp_path / "runc").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")

    async def use(container):
        command = Command(["echo", "ran"])
        fault.write_text(f": >{fault}; exit 1")
        assert (await container.engine_shell.run(command)).stdout == b"ran\n"
        for script, said in {"exit 1": "Even in a fresh", "kill -9 $$": "was killed"}.items():
            fault.write_text(script)
            with pytest.raises(EngineError, match=said):
                await container.engine_shell.run(command)

    in_a_container(shell_pack(tmp_path / "pack", **LOOSE), settings, use)


@pytest.mark.slow
def test_a_supervisor_that_stands_still_makes_no_command_time_out(tmp_path, monkeypatch):
    monkeypatch.setattr(supervision, "_ANSWER_SECONDS", 1)
    monkeypatch.setattr(exec_shell, "_STARTING_SECONDS", 0)

    async def use(container):
        supervisor = psutil.Process(container.pid).parent()
        supervisor.suspend()
        try:
            with pytest.raises(EngineError, match="does not answer"):
                await container.engine_shell.run(Command(["true"], seconds=1))
        finally:
            supervisor.resume()

    in_a_container(shell_pack(tmp_path, **LOOSE), settings_for("runc"), use)


@pytest.mark.filterwarnings("ignore")
def test_too_few_descriptors_are_our_fault_and_none_is_lost(tmp_path, monkeypatch):
    # A loop that was half made complains as it goes, and pytest's hook would keep it open.
    monkeypatch.setattr(sys, "unraisablehook", lambda _: None)
    usual = resource.getrlimit(resource.RLIMIT_NOFILE)

    async def use(container):
        this = psutil.Process()
        before, ran = this.num_fds(), None
        for room in range(before - 5, before + 50):
            resource.setrlimit(resource.RLIMIT_NOFILE, (room, usual[1]))
            try:
                ran = await container.engine_shell.run(Command(["echo", "ran"]))
                break
            except EngineError:
                pass
            finally:
                resource.setrlimit(resource.RLIMIT_NOFILE, usual)
            gc.collect()
        assert ran.stdout == b"ran\n"
        assert this.num_fds() <= before

    in_a_container(shell_pack(tmp_path, **LOOSE), settings_for("runc"), use)


def test_a_supervisor_that_cannot_make_its_folder_says_why(tmp_path, monkeypatch):
    monkeypatch.setenv("ORCHESTRATE_OCI_HOME", str(tmp_path))
    (tmp_path / "containers").touch()
    with (
        contextlib.closing(supervision.Supervision("test")) as supervisor,
        contextlib.closing(supervisor.ask({}, [])) as asked,
        pytest.raises(EngineError, match=r"File exists.*containers"),
    ):
        asyncio.run(asked.started("runc"))


def test_a_container_inherits_nothing_of_how_the_run_was_started(tmp_path):
    look = """
    echo $(cat /proc/1/oom_score_adj) $(nice) $(ulimit -s) $(grep SigIgn /proc/self/status) >seen
    [ "$(cat seen)" = "0 5 8192 SigIgn: 0000000000000000" ] || rm calc.py
    """
    pack = write_shell_pack(tmp_path / "pack", [repair_task(reference=[FIX, bash(look)])])
    odd = 'echo 1000 >/proc/self/oom_score_adj; ulimit -Ss 4096; trap "" USR1; exec nice -n 1 "$@"'
    command = [ORCHESTRATE, "eval", pack, "--runtime", "oci", "--out", tmp_path / "run"]
    subprocess.run(["sh", "-c", odd, "sh", *command], env=environment(), check=True)
    assert [row["passed"] for row in results(tmp_path / "run").values()] == [True]


def test_a_full_disk_counts_only_against_the_agent_that_filled_it(tmp_path, monkeypatch):
    monkeypatch.setattr(disk_room, "_LEAST_FREE_MB", 2**40)
    monkeypatch.setattr(disk_room, "_FAIR_SHARE_MB", 4)
    pack, settings = shell_pack(tmp_path, **LOOSE), settings_for("runc")

    def write(size):
        command = Command(["sh", "-c", f"head -c {size} /dev/zero >/srv/big"])
        return in_a_container(pack, settings, lambda container: container.shell.run(command))

    assert write("5M").exit_code == 0
    with pytest.raises(EngineError, match="MB free"):
        write("1M")


def test_what_one_container_writes_no_other_sees(tmp_path, settings):
    folder = write_shell_pack(tmp_path, [repair_task()], sandbox=LOOSE)
    deep = "import os\nos.chdir('/srv')\nfor _ in range(3000): os.mkdir('d'); os.chdir('d')"
    steps = [bash("cat /usr/mark; echo mine >/usr/mark"), python(deep), FIX]
    for _ in range(2):
        runner = runners_of(folder, {"writer": steps}, settings)["writer"]
        assert "No such file" in outputs(runner)[0]
        assert outcome(runner) == ("final_answer", True)


def test_programs_and_connections_are_recorded_and_an_allowed_host_is_reached(tmp_path, settings):
    (tmp_path / "hello.txt").write_text("hello")
    folder = write_shell_pack(tmp_path / "pack", [repair_task()])
    fetch = "import urllib.request as r; print(r.urlopen('http://files.test/hello.txt').read())"
    steps = [python(fetch), bash("uname; echo >/dev/tcp/192.0.2.1/80")]
    with hosts.Site(tmp_path) as site:
        allowed = settings_for(settings.oci_runtime, allow_host=[f"files.test={site.address}"])
        runner = runners_of(folder, {"fetcher": steps}, allowed)["fetcher"]
    assert outputs(runner)[0] == "b'hello'"
    assert "Network is unreachable" in outputs(runner)[1]
    recorded = repr(runner.evidence.activity)
    assert "/uname" in recorded
    assert "192.0.2.1" in recorded


@pytest.mark.parametrize(
    ("sandbox", "flags", "said"),
    [
        ({"services": {"db": {"image": "any"}}}, {}, "needs one for the service db"),
        ({**LOOSE, "network": True}, {}, "`network: true`"),
        (LOOSE, {"allow_host": ["pypi.org"]}, "allowed hosts under the loose profile"),
        ({"oci_runtime": "runsc"}, {}, "cannot vouch for runsc"),
        ({}, {"oci_runtime": "kata"}, "cannot vouch for kata"),
    ],
)
def test_what_it_cannot_enforce_is_refused(tmp_path, sandbox, flags, said):
    settings = SandboxSettings(runtime="oci", **flags)
    with (
        pytest.raises(InputError, match=said),
        docker_runtime(shell_pack(tmp_path, **sandbox), settings),
    ):
        pass


def test_a_machine_that_cannot_limit_a_container_is_refused(tmp_path, monkeypatch):
    def refusal():
        opening = BACKENDS["oci"].open_host("test", SandboxSettings(runtime="oci"))
        with pytest.raises(EngineError) as caught, opening:
            pass
        return str(caught.value)

    (tmp_path / "cgroup.controllers").write_text("cpu io memory\n")
    monkeypatch.setattr(cgroups, "MOUNT", tmp_path)
    assert "has no pids controller" in refusal()
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    assert "needs root" in refusal()


def test_a_limit_that_the_runtime_drops_stops_the_run(tmp_path, settings, monkeypatch):
    usual = spec._resources
    monkeypatch.setattr(spec, "_resources", lambda host: usual({**host, "PidsLimit": 5000}))
    with pytest.raises(LimitIgnored, match="processes: asked for 128, got 5000"):
        in_a_container(shell_pack(tmp_path), settings, None)


@pytest.mark.parametrize(
    ("at_limit", "kills", "by_host"), [(0, 0, False), (0, 2, True), (1, 2, False)]
)
def test_on_cgroup_v2_the_counts_say_whose_memory_ran_out(
    tmp_path, monkeypatch, at_limit, kills, by_host
):
    (tmp_path / "orchestrate/one").mkdir(parents=True)
    (tmp_path / "cgroup.controllers").touch()
    (tmp_path / "orchestrate/one/memory.events").write_text(f"oom {at_limit}\noom_kill {kills}\n")
    monkeypatch.setattr(cgroups, "MOUNT", tmp_path)
    assert cgroups.Cgroup("one").memory_kills() == (kills, by_host)


def test_a_warm_container_that_died_costs_no_episode_and_no_process_is_left_unreaped(
    tmp_path, settings
):
    pack = shell_pack(tmp_path)

    async def play(runtime):
        async with open_episode(runtime, pack, "repair", 0) as episode:
            return episode.workspace.container.name, psutil.Process(
                episode.workspace.container.pid
            ).parent()

    with docker_runtime(pack, settings) as (runtime, _):
        name, supervisor = asyncio.run(play(runtime))
        wait_for(lambda: not supervisor.children())
        runtime.expect(pack.file.sandbox, episodes=3, at_once=2)
        wait_for(lambda: [child.name() for child in _alive(supervisor)] == ["python3"] * 2)
        for child in supervisor.children():
            child.kill()
        wait_for(lambda: not supervisor.children())
        asyncio.run(play(runtime))
    assert not cgroups_of(f"{name.partition('-')[0]}-*")


def _alive(supervisor):
    children = []
    for child in supervisor.children():
        with contextlib.suppress(psutil.NoSuchProcess):
            child.name()
            children.append(child)
    return children


@pytest.mark.parametrize("ended", ["its owner", "its supervisor too", "by clean"])
def test_nothing_is_left_of_a_paused_container(tmp_path, ended):
    shell_pack(tmp_path, **LOOSE)
    command = [sys.executable, "-c", HOLD_A_PAUSED_ONE, tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment()) as owner:
        try:
            said = (
                line.split()[1:] for line in owner.stdout if line.startswith(("run ", "holding "))
            )
            [run_id], [name, pid] = next(said), next(said)
            first, folder = psutil.Process(int(pid)), home() / "containers" / name.partition("-")[0]
            assert cgroups_of(name)
            assert folder.is_dir()
            if ended == "by clean":
                spared = json.loads(orchestrate("clean", "--json").stdout)["spared"]
                assert (run_id in spared, first.is_running()) == (True, True)
                orchestrate("clean", "--run", run_id)
            elif ended == "its supervisor too":
                supervisor = first.parent()
                supervisor.kill()
                wait_for(lambda: not supervisor.is_running() or supervisor.status() == "zombie")
                orchestrate("clean")
            else:
                owner.kill()
            wait_for(lambda: not folder.exists())
            assert not cgroups_of(name)
        finally:
            owner.kill()


def test_an_environment_leaves_nothing_for_asyncio_to_complain_of(caplog):
    with Environment("refund", runtime="oci") as env:
        env.reset("in_window-01")
        assert env.score().status == "scored"
    gc.collect()
    assert [record.message for record in caplog.records if record.name == "asyncio"] == []


def test_an_inspect_eval_can_have_its_sandbox_on_it(tmp_path):
    script = """
import inspect_ai, sys
from inspect_ai.dataset import Sample
from inspect_ai.solver import solver
from inspect_ai.util import sandbox

@solver
def look():
    async def solve(state, generate):
        print("saw", (await sandbox().exec(["cat", "note", "/proc/self/mounts"])).stdout)
        return state
    return solve

task = inspect_ai.Task([Sample("", files={"note": "given\\n"})], solver=look(), sandbox="orchestrate")
inspect_ai.eval(task, model="none", display="none", log_dir=sys.argv[1])
"""
    env = environment(ORCHESTRATE_SANDBOX_RUNTIME="oci")
    ran = subprocess.run(
        [sys.executable, "-c", script, tmp_path], env=env, capture_output=True, text=True
    )
    assert "saw given" in ran.stdout, ran.stderr
    assert f"upperdir={home()}/containers/" in ran.stdout
