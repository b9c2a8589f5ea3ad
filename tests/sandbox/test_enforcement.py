"""A setting that the engine drops is an error. A proxy in front of the real engine drops them."""

import json

import pytest

from orchestrator._sandbox.confinement.enforcement import Comparison
from orchestrator._sandbox.confinement.inside_view import InsideView
from tests.support.cli import OCI_RUNTIME, orchestrate
from tests.support.engine import api
from tests.support.engine_proxy import EngineProxy
from tests.support.shell_packs import FIX, outcome, repair_task, runners_of, write_shell_pack

pytestmark = pytest.mark.containment
SANDBOX = {"memory_mb": 96, "cpus": 0.5, "processes": 24, "disk_mb": 16}
under_runc = pytest.mark.skipif(bool(OCI_RUNTIME), reason="other runtimes show other figures")


def dropping(*keys):
    def rewrite(config):
        for key in keys:
            config["HostConfig"].pop(key)

    return rewrite


def ending_behind(rewrite, folder, monkeypatch):
    with EngineProxy(rewrite=rewrite) as proxy:
        api()  # Cached, so it must not be made through the proxy.
        monkeypatch.setenv("DOCKER_HOST", proxy.env["DOCKER_HOST"])
        [runner] = runners_of(folder, {"fix": [FIX]}).values()
    assert runner.evidence is None
    assert runner.ending.stop == "limit_ignored"
    return runner.ending.detail


@under_runc
def test_each_dropped_setting_is_named_before_the_agent_acts(tmp_path, monkeypatch):
    def rewrite(config):
        dropping("CpuQuota", "PidsLimit", "ReadonlyRootfs", "CapDrop")(config)
        host = config["HostConfig"]
        host.update(Memory=200 * 2**20, MemorySwap=-1, SecurityOpt=["seccomp=unconfined"])
        host["Tmpfs"]["/tmp"] = "size=32m,nr_inodes=70000"
        host["Mounts"][0]["VolumeOptions"]["DriverConfig"]["Options"]["o"] = "size=8m,nr_inodes=99"

    folder = write_shell_pack(tmp_path, [repair_task()], sandbox=SANDBOX)
    said = ending_behind(rewrite, folder, monkeypatch)
    for fact in [
        "memory: asked for 96 MB, got 200 MB",
        "swap: asked for none, got some",
        "CPU: asked for 50% of a core, got no limit",
        "processes: asked for 2",
        "size of /tmp: asked for 16 MB, got 32 MB",
        "inodes of /tmp: asked for 50000, got 70000",
        "size of /workspace: asked for 16 MB, got 8 MB",
        "inodes of /workspace: asked for 50000, got 99",
        "owner of /workspace: asked for user 10001, got user 0",
        "root file system: asked for read-only, got writable",
        "capabilities: asked for KILL, NET_BIND_SERVICE, SETGID, SETUID, got ",
        "no-new-privileges: asked for on, got off",
        "seccomp: asked for a filter, got none",
        "cgroup controller",
    ]:
        assert fact in said


@pytest.mark.slow
def test_an_image_without_python_is_asked_too(tmp_path, monkeypatch):
    dockerfile = "FROM orchestrate-base:1\nRUN rm /usr/bin/python3* && mkdir /app\n"
    sandbox = {"profile": "loose", "dockerfile": "image/Dockerfile", "workdir": "/app"}
    task = repair_task(
        tests={"checks": [{"name": "sum", "run": "grep -c + calc.py", "stdout": "1"}]}
    )
    folder = write_shell_pack(tmp_path, [task], {"image/Dockerfile": dockerfile}, sandbox=sandbox)
    assert outcome(runners_of(folder, {"fix": [FIX]})["fix"]) == ("final_answer", True)
    said = ending_behind(dropping("Memory", "MemorySwap"), folder, monkeypatch)
    assert "memory: asked for" in said and "capabilities" not in said


def test_a_run_stops_with_nothing_scored_and_doctor_names_the_limit(tmp_path):
    with EngineProxy(rewrite=dropping("CpuQuota")) as proxy:
        ran = orchestrate(
            "eval", "intake", "--parallel", "1", "--out", tmp_path / "run", env=proxy.env, expect=3
        )
        report = json.loads(orchestrate("doctor", "--json", env=proxy.env, expect=3).stdout)
        one = ["--sample", "1", "--json"]
        audit = json.loads(orchestrate("validate", "intake", *one, env=proxy.env, expect=3).stdout)
    assert not audit["findings"] and "CPU: asked for" in audit["errors"][0]["message"]
    assert "CPU: asked for 100% of a core, got no limit" in " ".join(
        (ran.stdout + ran.stderr).split()
    )
    results = [json.loads(line) for line in (tmp_path / "run/results.jsonl").open()]
    assert {(one["status"], one["stop_reason"]) for one in results} == {("error", "limit_ignored")}
    assert len(results) < 5
    failed = [check["name"] for check in report["checks"] if not check["ok"]]
    assert failed == ["shell episode", "CPU"]


def test_the_flag_replaces_the_packs_runtime_and_needs_containers(tmp_path):
    folder = write_shell_pack(tmp_path / "pack", [repair_task()], sandbox={"oci_runtime": "absent"})
    wanted = OCI_RUNTIME or api().info()["DefaultRuntime"]
    asked = []
    with EngineProxy(rewrite=lambda config: asked.append(config["HostConfig"]["Runtime"])) as proxy:
        orchestrate("eval", folder, "--oci-runtime", wanted, cwd=tmp_path, env=proxy.env)
    assert asked == [wanted, wanted]  # The agent's container, and the hidden tests'.
    flags = ["--oci-runtime", "runsc", "--runtime", "process"]
    assert "Drop one" in orchestrate("validate", "intake", *flags, expect=2).stderr


# What other machines show, as the kernel's documents describe it.
HOST = {
    "Memory": 2**29,
    "CpuQuota": 100_000,
    "PidsLimit": 128,
    "ReadonlyRootfs": True,
    "NetworkMode": "none",
}
V2 = {
    "cgroup.controllers": "cpu memory pids\n",
    "memory.max": "536870912\n",
    "memory.swap.max": "0\n",
    "cpu.max": "100000 100000\n",
    "pids.max": "128\n",
}
ROUTES = "Iface\tDestination\tGateway\n"


def findings(cgroups, proc=None, host=None, info=None, recorded=None, under=""):
    files = {
        "/proc/version": "Linux version 6.8.0\n",
        "/proc/meminfo": "MemTotal: 8000000 kB\nSwapTotal: 1000000 kB\n",
        "/proc/1/cgroup": f"0::{under or '/'}\n",
        "/proc/net/route": ROUTES,
        "/sys/fs/cgroup/cgroup.controllers": "cpu\n",
        **{f"/sys/fs/cgroup{under}/{name}": text for name, text in cgroups.items() if text},
        **{f"/proc/{name}": text for name, text in (proc or {}).items()},
    }
    return Comparison({**HOST, **(host or {})}, info or {}, InsideView(files), recorded).findings()


def ignored(*args, **kwargs):
    return [finding.name for finding in findings(*args, **kwargs) if finding.is_ignored]


def not_offered(*args, **kwargs):
    assert not ignored(*args, **kwargs)
    return [finding.name for finding in findings(*args, **kwargs) if finding.is_lacking]


def test_cgroup_v2_is_read_in_either_namespace():
    for under in ("", "/system.slice/docker-1.scope"):
        assert ignored(V2, under=under) == []
        unlimited = {**V2, "memory.max": "max\n", "cpu.max": "max 100000\n", "pids.max": "2048\n"}
        assert ignored(unlimited, under=under) == ["memory", "CPU", "processes"]


def test_a_quota_that_systemd_rounds_up_is_kept():
    third = {"CpuQuota": 33_300}
    assert ignored({**V2, "cpu.max": "34000 100000\n"}, host=third) == []
    assert ignored({**V2, "cpu.max": "35000 100000\n"}, host=third) == ["CPU"]


@pytest.mark.parametrize("shown", [None, "max\n"])
def test_an_engine_that_cannot_limit_swap_is_not_refused(shown):
    cgroups, info = {**V2, "memory.swap.max": shown}, {"SwapLimit": False}
    assert not_offered(cgroups, info=info) == ["swap"]
    assert not_offered(cgroups, {"meminfo": "SwapTotal: 0 kB\n"}, info=info) == []
    assert ignored(cgroups, info={"SwapLimit": True}) == (["swap"] if shown else [])


def test_a_route_out_is_found():
    assert ignored(V2, {"net/route": f"{ROUTES}eth0\t00000000\t010011AC\n"}) == ["network"]


def test_an_engine_that_has_no_seccomp_and_says_so_is_not_refused():
    status = {"1/status": "Seccomp:\t0\n"}
    for profile in ("unconfined", "/etc/docker/allow-all.json"):
        info = {"SecurityOptions": [f"name=seccomp,profile={profile}"]}
        assert not_offered(V2, status, info=info) == ["seccomp"]
    info = {"SecurityOptions": ["name=seccomp,profile=builtin"]}
    assert ignored(V2, status, info=info) == ["seccomp"]


def test_a_runtime_that_was_not_used_is_found():
    info = {"DefaultRuntime": "runc", "Runtimes": {"runc": {}, "kata": {}, "runsc": {}}}
    assert ignored(V2, host={"Runtime": "runsc"}, info=info) == ["OCI runtime"]
    hidden = dict.fromkeys(V2, "max\n")
    kept = {**HOST, "MemorySwap": 2**29, "SecurityOpt": ["no-new-privileges"], "Runtime": "kata"}
    kata = {"host": {"Runtime": "kata"}, "info": info}
    assert ignored(hidden, **kata, recorded=kept) == []
    assert ignored(hidden, **kata, recorded={**kept, "PidsLimit": None}) == ["processes"]
    assert ignored(hidden, **kata, recorded={**kept, "Runtime": "oci"}) == ["OCI runtime"]
