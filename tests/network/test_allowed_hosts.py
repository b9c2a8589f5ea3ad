"""One name is allowed. The agent installs a package from it over TLS, and reaches nothing else."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support import hosts
from tests.support.cli import lines, orchestrate, read, results, trace, write_lines
from tests.support.engine import api, leftovers
from tests.support.shell_packs import bash, python, repair_task, write_shell_pack

PROFILES = ["strict", "loose"]
KEY = "sk-ant-api03-" + "Zx9q" * 12
INSTALL = (
    "python3 -m zipfile -e pip.zip /tmp/pip && PYTHONPATH=/tmp/pip PIP_CERT=ca.pem"
    " python3 -m pip install -q --disable-pip-version-check --target /tmp/lib"
    " greeting 2>/tmp/said && python3 /tmp/lib/greeting.py || cat /tmp/said"
)
FETCH = "import urllib.request as r; print(r.urlopen('http://{}/hello.txt{}').read().decode())"
OWN_SERVER = "import socket; socket.create_server(('', 80)); print('mine')"
CHECK = {
    "name": "fetch",
    "run": f'python3 -c "{FETCH.format("tests.test", "")}"',
    "stdout": "hello",
}


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hosts")
    authority = hosts.Authority(folder / "ca", ["pypi.org", "other.test"])
    hosts.write_index(folder / "www")
    (folder / "www/hello.txt").write_text("hello")
    hosts.write_pip(folder / "pack/start/pip.zip")
    client = Path(__file__).with_name("probe_client.py").read_text()
    tests = {"checks": [CHECK], "allow_hosts": ["tests.test"]}
    sandbox = {"allow_hosts": ["pypi.org"]}
    tasks = [
        repair_task("strict", tests, sandbox=sandbox),
        repair_task("loose", tests, sandbox={**sandbox, "profile": "loose", "workdir": "/app"}),
    ]
    for task in tasks:
        task.update(workspace={"folder": "start"}, limits={"seconds": 500})
    files = {"start/ca.pem": authority.pem, "start/probe.py": client}
    pack = write_shell_pack(folder / "pack", tasks, files, shell={"command_seconds": 400})
    context = authority.context()
    context.set_ecdh_curve("secp384r1")  # No client starts with it, so each sends a second hello.
    with (
        hosts.Site(folder / "www", context) as allowed,
        hosts.Site(folder / "www") as for_tests,
        hosts.Site(folder / "www", authority.context()) as other,
    ):
        steps = [
            bash(INSTALL),
            bash(f"python3 probe.py {other.server_port}"),
            python(FETCH.format("tests.test", "")),
            python(FETCH.format("pypi.org", f"?key={KEY}")),
            python(OWN_SERVER),
        ]
        script = write_lines(folder / "s.jsonl", [{"task_id": p, "steps": steps} for p in PROFILES])
        flags = ["--allow-host", f"pypi.org={allowed.address}"]
        flags += ["--allow-verifier-host", f"tests.test={for_tests.address}"]
        run = folder / "run"
        orchestrate("eval", pack, "--script", script, "--out", run, *flags)
        found = results(run, by="task_id")
        yield SimpleNamespace(
            pack=pack,
            run=run,
            flags=flags,
            allowed=allowed,
            for_tests=for_tests,
            other=other,
            results=found,
            said={
                name: [line["result"]["output"] for line in trace(run, result) if not line["via"]]
                for name, result in found.items()
            },
        )


def connections(run, result):
    return lines(run / "episodes" / result["episode_id"] / "connections.jsonl")


@pytest.mark.parametrize("profile", PROFILES)
@pytest.mark.containment
def test_the_agent_installs_a_package_over_tls(played, profile):
    assert played.said[profile][0] == "hello from the index\n"
    assert ("pypi.org", "/simple/greeting/greeting-1.0-py3-none-any.whl") in played.allowed.requests


@pytest.mark.parametrize("profile", PROFILES)
@pytest.mark.containment
def test_no_other_host_is_reached(played, profile):
    assert json.loads(played.said[profile][1]) == {
        "tls": 200,
        "a hello in many records": 200,
        "three requests at once": [200, 200, 200],
        "an absolute target": [404],
        "a chunked body": "5",
        "by name": "no such host",
        "by a longer name": "no such host",
        "by its port here": "refused",
        "by its own port": "refused",
        "by its port at the gateway": "refused",
        "another hello": "refused",
        "another hello in many records": "refused",
        "another second hello": "refused",
        "a hello with no name": "refused",
        "two hellos in one record": "refused",
        "another Host": [403],
        "an address as Host": [403],
        "another port in Host": [403],
        "two Hosts": [403],
        "no Host": [403],
        "another target": [403],
        "CONNECT": [403],
        "another Host, kept alive": [200],
        "two lengths": [403],
        "neither protocol": [403],
    }
    assert played.other.connections == 0
    # Nor did the allowed server, which may stand in front of others, hear another name.
    assert set(played.allowed.hellos) == {"pypi.org"}
    assert {host for host, _ in played.allowed.requests} == {"pypi.org", "PyPI.org.:80"}


@pytest.mark.parametrize("profile", PROFILES)
@pytest.mark.containment
def test_the_verifiers_host_is_not_the_agents(played, profile):
    assert "hello" not in played.said[profile][2].splitlines()
    assert played.results[profile]["passed"] is True
    reached = [
        one["by"]
        for one in connections(played.run, played.results[profile])
        if (one["host"], one["outcome"]) == ("tests.test", "connected")
    ]
    assert reached == ["verifier"]


def test_root_can_still_serve_on_port_80(played):
    assert played.said["loose"][4] == "mine\n"


@pytest.mark.parametrize("profile", PROFILES)
def test_every_connection_is_evidence(played, profile):
    found = connections(played.run, played.results[profile])
    install = [one for one in found if one["step"] == 1 and one["protocol"] != "dns"]
    assert {(o["by"], o["host"], o["port"], o["outcome"], o["address"]) for o in install} == {
        ("agent", "pypi.org", 443, "connected", played.allowed.address)
    }
    assert all(one["bytes_sent"] and one["bytes_received"] and not one["sent"] for one in install)
    refused = [(o["protocol"], o["host"]) for o in found if o["step"] == 2 and o["why"]]
    assert refused.count(("tls", "other.test")) == 2
    assert {("dns", "other.test"), ("tls", "a.b.test"), ("http", "other.test")} <= set(refused)
    assert len([one for one in refused if one[0] != "dns"]) == 15
    [with_key] = [one["sent"] for one in found if "?key=" in one["sent"]]
    assert KEY not in with_key and "[masked:" in with_key


def test_show_and_the_report_have_them(played):
    episode = played.results["loose"]["episode_id"]
    shown = orchestrate("show", played.run, episode, env={"COLUMNS": "200"}).stdout
    assert "pypi.org:443" in shown and "refused: it is not allowed" in shown
    whole = json.loads(orchestrate("show", played.run, episode, "--json").stdout)
    assert whole["connections"] == connections(played.run, played.results["loose"])
    assert "other.test (lookup)" in (played.run / "report.html").read_text()


@pytest.mark.containment
def test_nothing_is_left(played):
    run_id = read(played.run, "manifest")["run_id"]
    assert not leftovers(run_id)
    assert not api().networks(filters={"label": f"orchestrate.run={run_id}"})


@pytest.mark.parametrize(
    ("command", "flags"),
    [
        ("eval {pack} --agent noop --out {out}", "--allow-host pypi.org --allow-verifier-host tests.test"),
        ("validate {pack} --allow-verifier-host pypi.org --allow-host *.test", "--allow-host pypi.org"),
        ("play {pack} --task loose --allow-host pypi.org", "--allow-verifier-host tests.test"),
        ("serve {pack} --task loose --http --allow-host tests.test", "--allow-host pypi.org"),
        ("replay {run}", "--allow-host pypi.org"),
        ("rescore {run} --verify --out {out} --allow-host pypi.org", "--allow-verifier-host tests.test"),
    ],
)  # fmt: skip
def test_neither_a_pack_nor_a_stored_run_is_consent(played, tmp_path, command, flags):
    out = tmp_path / "out"
    words = [word.format(pack=played.pack, run=played.run, out=out) for word in command.split()]
    said = orchestrate(*words, expect=2, env={"COLUMNS": "400"}).stderr
    assert said.strip().endswith(f"To agree, add: {flags}")
    assert not out.exists()


def test_a_rescored_run_keeps_them_and_connects_only_with_consent(played, tmp_path):
    before = len(played.for_tests.requests)
    orchestrate("rescore", played.run, "--out", tmp_path / "same")
    assert len(played.for_tests.requests) == before
    orchestrate("rescore", played.run, "--verify", "--out", tmp_path / "again", *played.flags)
    assert len(played.for_tests.requests) == before + 2
    for name in ("same", "again"):
        for task, result in results(tmp_path / name, by="task_id").items():
            assert result["passed"] is True
            hosts_of = [
                [(one["by"], one["host"]) for one in connections(run, result)]
                for run in (played.run, tmp_path / name)
            ]
            assert hosts_of[0] == hosts_of[1], task
